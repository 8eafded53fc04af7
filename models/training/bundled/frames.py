"""Trains BCHTNet on prepared frames, taught by DINOv2."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.bchtnet import BUNDLED, INCEPTION_CHANNELS, Bchtnet, log_odds
from models.familiarity import describe_frames, fit_frame_guard, strangeness
from models.heat import frame_maps
from models.training.augment import chance, move_scope, uniform, vary_tower
from models.training.bundled.pretrained import INCEPTION, dinov2, start_from
from models.training.folds import patient_folds
from models.training.loop import drill

_BATCH = 48
_TEACHER_WIDTH, _TEACHER_PATCH = 384, 14
_SMOOTHING = 0.05


@dataclass(frozen=True)
class Frames:
    pixels: Tensor
    """Frames x RGB x rows x columns, prepared, in 8 bits."""
    labels: Tensor
    patients: Tensor

    def folds(self, *, by_patient: bool = True) -> NDArray[np.int_]:
        """Folds by frame put each patient on both sides, as the paper's did."""
        groups = (
            self.patients if by_patient else np.random.default_rng(0).permutation(len(self.labels))
        )
        return patient_folds(groups.tolist(), self.labels.tolist())


class _Learner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = Bchtnet(BUNDLED)
        start_from(self.network.inception, INCEPTION)
        self.network.inception.to(memory_format=torch.channels_last)
        # A few dozen frames from a handful of patients would mislead the batch norms.
        self.network.inception.eval()
        self.network.inception[:7].requires_grad_(False)
        self.to_patches = nn.Linear(INCEPTION_CHANNELS, _TEACHER_WIDTH)
        self.to_summary = nn.Linear(INCEPTION_CHANNELS, _TEACHER_WIDTH)

    def class_loss(self, features: Tensor, labels: Tensor, blended: Tensor) -> Tensor:
        encoded = self.network.encode(features)
        cancer = labels < 2
        answers = torch.stack([cancer, labels == 0, labels == 3], 1).float()
        weights = torch.stack([torch.ones_like(cancer), 0.2 * cancer, 0.5 * ~cancer], 1)
        loss = functional.binary_cross_entropy_with_logits(
            log_odds(self.network.classify(encoded).float()),
            answers * (1 - 2 * _SMOOTHING) + _SMOOTHING,
            weights,
            reduction="sum",
        ) / len(labels)
        # Every place that is known to be benign must say so itself, which keeps the map local.
        places = self.network.classifier(encoded.permute(0, 2, 3, 1)).float()
        odds = log_odds(places.flatten(0, 2))[:, 0].reshape(places.shape[:3])
        benign = functional.adaptive_avg_pool2d(blended, BUNDLED.grid)[:, 0]
        benign = benign.clamp(min=0.05).where(cancer[:, None, None], 1)
        return loss + 0.5 * (benign * functional.softplus(odds)).mean()

    def distillation_loss(self, features: Tensor, taught: Tensor) -> Tensor:
        tokens = features.flatten(2).mT
        patches = functional.cosine_similarity(self.to_patches(tokens), taught[:, 1:], -1)
        summary = functional.cosine_similarity(self.to_summary(tokens.mean(1)), taught[:, 0], -1)
        return 2 - patches.mean() - summary.mean()


def _shares(frames: Frames, training: Tensor) -> Tensor:
    """Cancer and no cancer are drawn alike, and a patient by the root of their frames' number."""
    groups = 4 * frames.patients + frames.labels
    shares: Tensor = groups.bincount()[groups] ** -0.5 * training
    cancer = frames.labels < 2
    return shares / torch.where(cancer, shares[cancer].sum(), shares[~cancer].sum())


def _blend_mask(images: Tensor) -> Tensor:
    """A soft-edged side of some frames, up to a third of them."""
    steps = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    angle = uniform(images, 0, 2 * torch.pi)
    along = steps * angle.cos() + steps[:, None] * angle.sin()
    return ((along - uniform(images, 0.25, 0.6)) * 12).sigmoid() * chance(images, 0.3)


def train_frames(frames: Frames, training: Tensor, steps: int, device: torch.device) -> Bchtnet:
    torch.manual_seed(0)
    learner, teacher = _Learner().to(device), dinov2().to(device)
    pixels, labels = frames.pixels.to(device), frames.labels.to(device)
    shares = _shares(frames, training).to(device)
    imagenet = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], device=device)
    mean, deviation = imagenet[..., None, None]

    def loss() -> Tensor:
        drawn = shares.multinomial(_BATCH, replacement=True)
        with torch.autocast(device.type, enabled=False):
            images = pixels[drawn] / 255
            blended = _blend_mask(images)
            benign = pixels[(shares * (labels == 2)).multinomial(_BATCH, replacement=True)] / 255
            images = vary_tower(move_scope(images).lerp(benign, blended))
        features = learner.network.extract(images)
        # At this size the teacher's patches lie on Inception's grid.
        view = functional.interpolate(images, _TEACHER_PATCH * BUNDLED.grid, mode="bilinear")
        taught = teacher.forward_features((view - mean) / deviation)  # type: ignore[operator]
        own = learner.class_loss(features, labels[drawn], blended)
        return own + 4 * learner.distillation_loss(features, taught)

    rates = {"inception": 2e-4, "to_": 2e-3, "": 4e-4}
    drill(learner, loss, rates, steps, device, average=True)
    return learner.network


@torch.no_grad()
def examine(network: Bchtnet, frames: Frames, training: Tensor) -> dict[str, Tensor]:
    """For every frame: logits as it is and under three flips, its map's peak and its strangeness.

    The guard that the strangeness refers to is returned too, fitted on the training frames.
    """
    device = network.position.device
    logits, peaks, descriptions = [], [], []
    for batch in torch.split(frames.pixels, 64):
        images = batch.to(device) / 255
        features = network.extract(images)
        encoded = network.encode(features)
        flipped = (network(images.flip(axes)) for axes in ((2,), (3,), (2, 3)))
        logits.append(torch.stack([network.classify(encoded), *flipped], 1).cpu())
        peaks.append(frame_maps(network, encoded).amax((1, 2)).cpu())
        descriptions.append(describe_frames(features).cpu())
    guard = fit_frame_guard(torch.cat(descriptions)[training])
    return guard | {
        "logits": torch.cat(logits),
        "peaks": torch.cat(peaks),
        "strangeness": strangeness(torch.cat(descriptions), guard),
    }
