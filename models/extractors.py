"""The CNNs of a dual-path block.

Each turns (batch * slices) x 3 x rows x columns into its last convolution's features, with
`channels` of them for each of a slice's `taps`.
"""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional

ExtractorName = Literal["plain", "resnet18", "densenet121"]

_LEAK = 0.01
_NECK = 48


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(_LEAK, inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, given: Tensor) -> Tensor:
        change: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(given)).relu_()))
        return change.add_(self.downsample(given)).relu_()


class ResNetTrunk(nn.Module):
    """ResNet18 up to `layer3`, with the tensor names of its ImageNet weights.

    Not torchvision's, for the reason in `models.inception`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Residual(inputs, outputs), _Residual(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256))
        )

    def forward(self, slices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features at strides 4, 8 and 16."""
        fine = self.layer1(functional.max_pool2d(self.bn1(self.conv1(slices)), 3, 2, 1).relu())
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)


class ResNetExtractor(nn.Module):
    """ResNet18 up to `layer3`, a look at the neighbouring slices, and a way back to stride 4.

    At stride 16 a cell is wider than a small tumour.
    """

    def __init__(self, outputs: int, slices: int) -> None:
        super().__init__()
        self.slices = slices
        self.trunk = ResNetTrunk()
        self.laterals = nn.ModuleList(_convolution(width, _NECK, 1) for width in (64, 128, 256))
        self.across_slices = nn.Sequential(
            nn.Conv3d(_NECK, _NECK, 3, padding=1),
            nn.LeakyReLU(_LEAK),
            nn.Conv3d(_NECK, _NECK, 3, padding=2, dilation=2),
        )
        self.middle = _convolution(_NECK, _NECK, 3)
        self.last = _convolution(_NECK, outputs, 3)

    def forward(self, slices: Tensor) -> Tensor:
        fine, middle, coarse = self.trunk(slices)
        coarse = self.laterals[2](coarse)
        stack = coarse.unflatten(0, (-1, self.slices)).transpose(1, 2)
        coarse = coarse + self.across_slices(stack).transpose(1, 2).flatten(0, 1)
        middle = self.middle(_joined(self.laterals[1](middle), coarse))
        features: Tensor = self.last(_joined(self.laterals[0](fine), middle))
        return features


def _joined(fine: Tensor, coarse: Tensor) -> Tensor:
    return fine + functional.interpolate(coarse, fine.shape[2:], mode="nearest")


def build_extractor(name: ExtractorName, outputs: int, slices: int) -> nn.Module:
    if name == "resnet18":
        return ResNetExtractor(outputs, slices)
    if name == "densenet121":
        from torchvision.models import densenet121

        return nn.Sequential(densenet121().features, nn.ReLU(), _convolution(1024, outputs, 1))
    # Pooling keeps a cell centred on its pixels; a strided convolution would shift the map.
    return nn.Sequential(
        _convolution(3, 32, 3),
        nn.MaxPool2d(2),
        _convolution(32, 64, 3),
        nn.MaxPool2d(4),
        _convolution(64, outputs, 3),
    )
