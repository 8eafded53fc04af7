"""The CNNs of a dual-path block.

Each turns (batch * slices) x 3 x rows x columns into its last convolution's features, with
`channels` of them for each of a slice's `taps`.
"""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import densenet121, resnet18

ExtractorName = Literal["plain", "resnet18", "densenet121"]

_LEAK = 0.01
_NECK = 48


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(_LEAK, inplace=True),
    )


class ResNetExtractor(nn.Module):
    """ResNet18 up to `layer3`, a look at the neighbouring slices, and a way back to stride 4.

    At stride 16 a cell is wider than a small tumour.
    """

    def __init__(self, outputs: int, slices: int) -> None:
        super().__init__()
        self.slices = slices
        self.trunk = resnet18()
        del self.trunk.layer4, self.trunk.fc
        self.laterals = nn.ModuleList(_convolution(width, _NECK, 1) for width in (64, 128, 256))
        self.across_slices = nn.Sequential(
            nn.Conv3d(_NECK, _NECK, 3, padding=1),
            nn.LeakyReLU(_LEAK),
            nn.Conv3d(_NECK, _NECK, 3, padding=2, dilation=2),
        )
        self.middle = _convolution(_NECK, _NECK, 3)
        self.last = _convolution(_NECK, outputs, 3)

    def forward(self, slices: Tensor) -> Tensor:
        trunk = self.trunk
        fine = trunk.layer1(trunk.relu(trunk.maxpool(trunk.bn1(trunk.conv1(slices)))))
        middle = trunk.layer2(fine)
        coarse = self.laterals[2](trunk.layer3(middle))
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
        return nn.Sequential(densenet121().features, nn.ReLU(), _convolution(1024, outputs, 1))
    # Pooling keeps a cell centred on its pixels; a strided convolution would shift the map.
    return nn.Sequential(
        _convolution(3, 32, 3),
        nn.MaxPool2d(2),
        _convolution(32, 64, 3),
        nn.MaxPool2d(4),
        _convolution(64, outputs, 3),
    )
