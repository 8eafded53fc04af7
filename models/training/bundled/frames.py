"""Trains BCHTNet on prepared frames, taught by DINOv2."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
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


def _questions(labels: Tensor) -> tuple[Tensor, Tensor]:
    """The answer to each of `QUESTIONS`, and whether it is asked of the frame at all."""
    cancer = labels < 2
    answers = torch.stack([cancer, labels == 0, labels == 3], 1)
    return answers, torch.stack([torch.ones_like(cancer), cancer, ~cancer], 1)


class _Teacher(nn.Module):
    """Frozen DINOv2 with a linear probe. With few patients, the probe's graded answers carry
    over to new ones better than the labels do."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.dino = dinov2()
        self.probe = nn.Linear(2 * _TEACHER_WIDTH, 3).requires_grad_(False)
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406])[:, None, None])
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225])[:, None, None])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The patches' tokens, on Inception's grid, and a summary of each frame."""
        view = functional.interpolate(images, _TEACHER_PATCH * BUNDLED.grid, mode="bilinear")
        tokens = self.dino.forward_features((view - self.mean) / self.deviation)  # type: ignore[operator]
        return tokens[:, 1:], torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)

    def fit_probe(self, summaries: Tensor, labels: Tensor) -> None:
        spread, centre = torch.std_mean(summaries, 0)
        standard = ((summaries - centre) / spread).cpu()
        answers, asked = _questions(labels.cpu())
        for question, (answer, cases) in enumerate(zip(answers.T, asked.T, strict=True)):
            model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=300)
            model.fit(standard[cases].numpy(), answer[cases].numpy())
            weight = spread.new_tensor(model.coef_[0]) / spread
            self.probe.weight[question] = weight
            self.probe.bias[question] = float(model.intercept_[0]) - weight @ centre


class _Learner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = Bchtnet(BUNDLED)
        start_from(self.network.inception, INCEPTION)
        self.network.inception.to(memory_format=torch.channels_last)
        # Statistics of a few dozen frames from a handful of patients would mislead the batch norms.
        self.network.inception.eval()
        self.network.inception[:7].requires_grad_(False)
        self.to_patches = nn.Linear(INCEPTION_CHANNELS, _TEACHER_WIDTH)
        self.to_summary = nn.Linear(INCEPTION_CHANNELS, 2 * _TEACHER_WIDTH)

    def loss(self, images: Tensor, labels: Tensor, blended: Tensor, teacher: _Teacher) -> Tensor:
        patches, summary = teacher(images)
        features = self.network.extract(images)
        tokens = features.flatten(2).mT
        unlike = (
            2
            - functional.cosine_similarity(self.to_patches(tokens), patches, -1).mean()
            - functional.cosine_similarity(self.to_summary(tokens.mean(1)), summary, -1).mean()
        )

        encoded = self.network.encode(features)
        odds = log_odds(self.network.classify(encoded).float())
        answers, asked = _questions(labels)
        wrong = functional.binary_cross_entropy_with_logits(odds, answers.float(), reduction="none")
        apart = functional.smooth_l1_loss(odds, teacher.probe(summary).float(), reduction="none")
        cancer, grade, lesion = ((0.3 * wrong + 0.3 * apart) * asked).mean(0)

        # Every place that is known to be benign must say so itself, which keeps the map local.
        places = self.network.classifier(encoded.permute(0, 2, 3, 1)).float()
        local = log_odds(places.flatten(0, 2))[:, 0].reshape(places.shape[:3])
        benign = functional.adaptive_avg_pool2d(blended, BUNDLED.grid)[:, 0]
        benign = benign.clamp(min=0.05).where(answers[:, :1, None], 1)
        misplaced = (benign * functional.softplus(local)).mean()
        total: Tensor = 4 * unlike + cancer + 0.2 * grade + 0.5 * lesion + 0.3 * misplaced
        return total


def _shares(frames: Frames, training: Tensor) -> Tensor:
    """Half cancer, a fifth benign lesions; a patient is drawn by the root of their frames."""
    groups = 4 * frames.patients + frames.labels
    _, group, sizes = groups.unique(return_inverse=True, return_counts=True)  # type: ignore[no-untyped-call]
    shares: Tensor = sizes[group] ** -0.5 * training
    totals = frames.labels.bincount(shares)
    return shares * (torch.tensor([0.25, 0.25, 0.3, 0.2]) / totals)[frames.labels]


def _blend_mask(images: Tensor) -> Tensor:
    """A soft-edged side of some frames, up to a third of them."""
    steps = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    angle = uniform(images, 0, 2 * torch.pi)
    along = steps * angle.cos() + steps[:, None] * angle.sin()
    return ((along - uniform(images, 0.25, 0.6)) * 12).sigmoid() * chance(images, 0.3)


def train_frames(frames: Frames, training: Tensor, steps: int, device: torch.device) -> Bchtnet:
    torch.manual_seed(0)
    learner, teacher = _Learner().to(device), _Teacher().to(device)
    pixels, labels = frames.pixels.to(device), frames.labels.to(device)
    shares = _shares(frames, training).to(device)

    def draw() -> tuple[Tensor, Tensor, Tensor]:
        drawn = shares.multinomial(_BATCH, replacement=True)
        benign = (shares * (labels == 2)).multinomial(_BATCH, replacement=True)
        with torch.autocast(device.type, enabled=False):
            images = move_scope(pixels[drawn] / 255)
            blended = _blend_mask(images)
            return vary_tower(images.lerp(pixels[benign] / 255, blended)), labels[drawn], blended

    with torch.autocast(device.type, enabled=device.type == "cuda"):
        batches = (draw() for _ in range(max(1, steps // 12)))
        summaries, answers = zip(*((teacher(x)[1], y) for x, y, _ in batches), strict=True)
    teacher.fit_probe(torch.cat(summaries).float(), torch.cat(answers))

    rates = {"inception": 2e-4, "to_": 2e-3, "": 4e-4}
    drill(learner, lambda: learner.loss(*draw(), teacher), rates, steps, device, average=True)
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
