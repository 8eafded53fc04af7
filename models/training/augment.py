"""Random changes to prepared batches, made on the batch's own device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from models.frame_preparation import outline
from models.mri_preparation import CEILING


def uniform(like: Tensor, low: float, high: float, *shape: int) -> Tensor:
    """A draw for each case of a batch, shaped to broadcast over it unless `shape` is given."""
    size = (len(like), *(shape or (1,) * (like.ndim - 1)))
    return torch.empty(size, device=like.device).uniform_(low, high)


def chance(like: Tensor, probability: float) -> Tensor:
    return uniform(like, 0, 1) < probability


def _smooth_noise(like: Tensor, channels: int, cells: int) -> Tensor:
    coarse = uniform(like, -1, 1, channels, cells, cells)
    return functional.interpolate(coarse, like.shape[-2:], mode="bilinear", align_corners=True)


def warp(
    images: Tensor,
    degrees: float | Tensor,
    zoom: tuple[float, float] = (1, 1),
    shift: float = 0,
    bend: float = 0,
    *,
    mirror: bool = False,
    centres: Tensor | None = None,
    side: int | None = None,
) -> Tensor:
    """Move all channels of each of batch x channels x rows x columns alike.

    With `side`, only a square of that many pixels is made, around `centres`: batch x (x, y), from
    -1 to 1.
    """
    whole = images.shape[-1]
    side = side or whole
    angle = uniform(images, -1, 1, 1, 1) * degrees * math.pi / 180
    scale = uniform(images, math.log(zoom[0]), math.log(zoom[1]), 1, 1).exp()
    steps = (2 * torch.arange(side, device=images.device) + 1 - side) / whole
    x, y = steps[None, None] / scale, steps[None, :, None] / scale
    if mirror:
        x = x * uniform(images, -1, 1, 1, 1).sign()
    grid = torch.stack([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], 1)
    grid = grid + uniform(images, -shift, shift, 2, 1, 1) + bend * _smooth_noise(grid, 2, 5)
    if centres is not None:
        grid = grid + centres[..., None, None]
    return functional.grid_sample(images, grid.permute(0, 2, 3, 1), align_corners=False)


def restack(images: Tensor, wanted: Tensor) -> Tensor:
    """Batch x channels x slices x rows x columns, at each case's `wanted` places among slices."""
    wanted = wanted.clamp(0, images.shape[2] - 1)
    cases = torch.arange(len(images), device=images.device)[:, None]
    below, above = (images[cases, :, at.long()].float() for at in (wanted, wanted.ceil()))
    return below.lerp_(above, wanted.frac()[..., None, None, None]).transpose(1, 2)


def blur(images: Tensor, sigma: Tensor) -> Tensor:
    """Gaussian, with a width in pixels for each case."""
    steps = torch.arange(images.shape[-1], device=images.device)
    distance = (steps[:, None] - steps) / sigma.clamp(min=0.05)
    kernel = (-0.5 * distance**2).masked_fill(distance.abs() > 4, -math.inf).softmax(-1)
    return kernel @ images @ kernel.mT


def vary_scanner(volumes: Tensor, strength: float = 1.0) -> Tensor:
    """Another coil, contrast, resolution and noise, for batch x slices x rows x columns."""
    volumes = blur(volumes, uniform(volumes, 0, 1.4) * chance(volumes, 0.5))
    shading = 0.35 * _smooth_noise(volumes, 1, 4) * chance(volumes, 0.7) + uniform(
        volumes, -0.25, 0.2
    )
    gamma = (strength * uniform(volumes, -0.4, 0.4)).exp()
    volumes = volumes.clamp(min=0) ** gamma * (strength * shading).exp()
    noise = torch.randn_like(volumes) * uniform(volumes, 0, 0.05) * chance(volumes, 0.5)
    return (volumes + noise * (volumes > 0)).clamp(0, CEILING)


def mixup(*batches: Tensor, alpha: float = 0.2) -> list[Tensor]:
    """Blend each case with the next, alike in every batch given."""
    own = float(torch.distributions.Beta(alpha, alpha).sample())
    return [batch.lerp(batch.roll(1, 0), min(own, 1 - own)) for batch in batches]


def move_scope(frames: Tensor) -> Tensor:
    """Any turn, a mirror and a closer view, for prepared frames of 0 to 1."""
    return warp(frames, 180, (1.0, 1.5), 0.04, 0.03, mirror=True)


def vary_tower(frames: Tensor) -> Tensor:
    """Another light, white balance, focus and sensor, for prepared frames of 0 to 1."""
    soft = blur(frames, uniform(frames, 0.5, 2.5))
    frames = frames.lerp(soft, uniform(frames, -1.0, 1.5).clamp(max=1) * chance(frames, 0.7))
    grey = frames.mean(1, keepdim=True)
    frames = grey + (frames - grey) * (1 + uniform(frames, -0.6, 0.5))
    # NBI shows the same tissue in green, where white light shows it in red.
    frames = frames[:, [1, 0, 2]].where(chance(frames, 0.2), frames)
    light = uniform(frames, -0.2, 0.2, 3, 1, 1) + uniform(frames, -0.4, 0.3)
    light = light + 0.25 * _smooth_noise(frames, 1, 3)
    gamma = uniform(frames, -0.35, 0.35).exp()
    frames = frames.clamp(min=0) ** gamma * light.exp()
    frames = frames + torch.randn_like(frames) * uniform(frames, 0, 0.012)
    inside = torch.from_numpy(outline(frames.shape[-1])).to(frames.device, non_blocking=True)
    return frames.clamp(0, 1) * inside
