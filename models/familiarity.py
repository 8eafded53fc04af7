"""Tells input that a network was made for from input that it was not."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.h_cnn_vit import MriConfig
from study.series import SEQUENCES, Role

PELVIS_VIEW = MriConfig(slices=6, size=64, field_of_view_mm=256.0)
"""How a series is prepared for `PelvisDetector`."""

_SHRINKAGE = 0.1


class PelvisDetector(nn.Module):
    """A glance at a few coarse slices. It shares nothing with H-CNN-ViT, so serves any weights."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in ((1, 16), (16, 32), (32, 48), (48, 64)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.GroupNorm(4, outputs), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(64, 1 + len(SEQUENCES), 3, padding=1))

    def forward(self, volumes: Tensor, role: Role) -> Tensor:
        """The logit that each of batch x slices x rows x columns shows a pelvis."""
        logits: Tensor = self.layers(volumes.flatten(0, 1)[:, None]).mean((2, 3))
        logits = logits[:, 0] + logits[:, 1 + SEQUENCES.index(role)]
        return logits.reshape(volumes.shape[:2]).mean(1)


def describe_frames(features: Tensor) -> Tensor:
    """Inception's feature maps as unit vectors, whatever a frame's contrast."""
    return functional.normalize(features.mean((2, 3), dtype=torch.float32).clamp(min=0).sqrt())


def fit_frame_guard(descriptions: Tensor) -> dict[str, Tensor]:
    """The mean and whitening of the training frames. The caller adds `limit`, a `strangeness`."""
    variances, axes = torch.linalg.eigh(descriptions.T.cov())
    spread = (variances.clamp(min=0) + _SHRINKAGE * variances.mean()).sqrt()
    return {"mean": descriptions.mean(0), "whitening": (axes / spread).half()}


def strangeness(descriptions: Tensor, guard: Mapping[str, Tensor]) -> Tensor:
    """The Mahalanobis distance from the training frames, for each dimension."""
    return ((descriptions - guard["mean"]) @ guard["whitening"].float()).square().mean(1).sqrt()


def strangeness_limit(held_out: Tensor) -> Tensor:
    """From the strangeness of patients whom their guard never saw: nearly all of them pass."""
    return held_out.quantile(0.99)
