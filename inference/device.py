"""Where the networks run, and in what precision."""

from itertools import pairwise

import torch
from torch import nn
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


def streamline(module: nn.Module, precision: torch.dtype) -> None:
    """Fold batch norms into their convolutions, and keep weights as the fast kernels want them."""
    for parent in list(module.modules()):
        for (name, first), (norm_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                parent.add_module(name, fuse_conv_bn_eval(first, second))
                parent.add_module(norm_name, nn.Identity())
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    module.to(precision)
