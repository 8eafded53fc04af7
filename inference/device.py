"""Where the networks run, and in what precision."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from study.errors import InputError

CPU = torch.device("cpu")


def choose_device(wanted: str) -> torch.device:
    """From `auto`, `cuda` or `cpu`."""
    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if wanted == "cuda":
        raise InputError("--device cuda", "torch finds no CUDA GPU; `vesica doctor` says why")
    return CPU


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def fastest_precision(device: torch.device) -> torch.dtype:
    """Sixteen bits only where the hardware multiplies them: elsewhere they are slower."""
    if device.type == "cuda":
        return (
            torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
        )
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class _Pointwise(nn.Module):
    """A linear layer run as a 1 x 1 convolution. torch gives float32 convolutions to oneDNN and
    matrix products to MKL, which is slower on AMD's processors."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, tokens: Tensor) -> Tensor:
        picture = tokens.reshape(1, 1, -1, tokens.shape[-1]).permute(0, 3, 1, 2)
        mapped = functional.conv2d(picture, self.weight[..., None, None], self.bias)
        return mapped.permute(0, 2, 3, 1).reshape(*tokens.shape[:-1], -1)


def streamline(module: nn.Module, device: torch.device, precision: torch.dtype) -> None:
    """Fold batch norms into their convolutions, and keep weights as the fast kernels want them."""
    has_mkl = torch.backends.mkl.is_available()  # type: ignore[no-untyped-call]
    on_onednn = device == CPU and precision is torch.float32 and has_mkl
    for parent in list(module.modules()):
        for (name, first), (norm_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                parent.add_module(name, fuse_conv_bn_eval(first, second))
                parent.add_module(norm_name, nn.Identity())
        for name, child in list(parent.named_children()):
            if on_onednn and isinstance(child, nn.Linear):
                parent.add_module(name, _Pointwise(child))
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    module.to(precision)
