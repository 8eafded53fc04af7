"""InceptionV3 up to Mixed_6e, with the tensor names of its ImageNet weights.

torchvision has these layers, but importing it loads torch's compiler, which takes twice as long
as a prediction.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = 768

_Kernel = int | tuple[int, int]
_ROW, _COLUMN = (1, 7), (7, 1)


def _unit(
    inputs: int, outputs: int, kernel: _Kernel, stride: int = 1, *, padded: bool = True
) -> nn.Sequential:
    rows, columns = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (rows // 2, columns // 2) if padded else 0
    return nn.Sequential(
        OrderedDict(
            conv=nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
            bn=nn.BatchNorm2d(outputs, eps=0.001),
            relu=nn.ReLU(inplace=True),
        )
    )


class _Mixed(nn.Module):
    """Chains of convolutions side by side, then a pooled branch. Without `pooled` channels, the
    block halves the map."""

    def __init__(
        self, inputs: int, chains: Mapping[str, Sequence[tuple[int, _Kernel]]], pooled: int = 0
    ) -> None:
        super().__init__()
        self.chains: list[list[str]] = []
        for chain, layers in chains.items():
            names, width = [], inputs
            for place, (outputs, kernel) in enumerate(layers, 1):
                names.append(f"branch{chain}" + (f"_{place}" if len(layers) > 1 else ""))
                stride = 2 if not pooled and place == len(layers) else 1
                self.add_module(
                    names[-1], _unit(width, outputs, kernel, stride, padded=stride == 1)
                )
                width = outputs
            self.chains.append(names)
        self.branch_pool = _unit(inputs, pooled, 1) if pooled else None

    def forward(self, given: Tensor) -> Tensor:
        branches = []
        for names in self.chains:
            branches.append(given)
            for name in names:
                branches[-1] = self.get_submodule(name)(branches[-1])
        if self.branch_pool is None:
            return torch.cat([*branches, functional.max_pool2d(given, 3, 2)], 1)
        return torch.cat([*branches, self.branch_pool(functional.avg_pool2d(given, 3, 1, 1))], 1)


def _mixed_5(inputs: int, pooled: int) -> _Mixed:
    chains = {"1x1": [(64, 1)], "5x5": [(48, 1), (64, 5)], "3x3dbl": [(64, 1), (96, 3), (96, 3)]}
    return _Mixed(inputs, chains, pooled)


def _mixed_6(inner: int) -> _Mixed:
    chains: dict[str, list[tuple[int, _Kernel]]] = {
        "1x1": [(192, 1)],
        "7x7": [(inner, 1), (inner, _ROW), (192, _COLUMN)],
        "7x7dbl": [(inner, 1), (inner, _COLUMN), (inner, _ROW), (inner, _COLUMN), (192, _ROW)],
    }
    return _Mixed(CHANNELS, chains, 192)


def inception() -> nn.Sequential:
    layers = OrderedDict(
        Conv2d_1a_3x3=_unit(3, 32, 3, 2, padded=False),
        Conv2d_2a_3x3=_unit(32, 32, 3, padded=False),
        Conv2d_2b_3x3=_unit(32, 64, 3),
        maxpool1=nn.MaxPool2d(3, stride=2),
        Conv2d_3b_1x1=_unit(64, 80, 1),
        Conv2d_4a_3x3=_unit(80, 192, 3, padded=False),
        maxpool2=nn.MaxPool2d(3, stride=2),
        Mixed_5b=_mixed_5(192, 32),
        Mixed_5c=_mixed_5(256, 64),
        Mixed_5d=_mixed_5(288, 64),
        Mixed_6a=_Mixed(288, {"3x3": [(384, 3)], "3x3dbl": [(64, 1), (96, 3), (96, 3)]}),
        Mixed_6b=_mixed_6(128),
        Mixed_6c=_mixed_6(160),
        Mixed_6d=_mixed_6(160),
        Mixed_6e=_mixed_6(192),
    )
    return nn.Sequential(layers)
