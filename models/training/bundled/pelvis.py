"""Trains the detector that keeps MRI of other body parts from H-CNN-ViT."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from models.familiarity import PELVIS_VIEW, PelvisDetector
from models.mri_preparation import CEILING, Preparation
from models.training.augment import blur, chance, uniform, vary_scanner, warp
from models.training.bundled.banks import Scan
from models.training.loop import drill
from study.series import SEQUENCES, Role
from study.volume import Volume

_BATCH = 16


def glance(volume: Volume, role: Role) -> Tensor:
    return Preparation(volume.grid, PELVIS_VIEW).prepare(volume.values, role)


def pelvis_glances(scans: Iterable[Scan]) -> dict[Role, Tensor]:
    glances: dict[Role, list[Tensor]] = {role: [] for role in SEQUENCES}
    for scan in scans:
        for role, volume in scan.volumes.items():
            glances[role].append(glance(volume, role))
    return {role: torch.stack(seen) for role, seen in glances.items()}


def other_glances(scans: Iterable[Scan]) -> Tensor:
    return torch.stack([glance(v, role) for scan in scans for role, v in scan.volumes.items()])


def _pick(glances: Tensor, count: int) -> Tensor:
    """Two slices of each of some volumes."""
    slices = torch.randint(glances.shape[1], (count, 2))
    return glances[torch.randint(len(glances), (count, 1)), slices]


def _made_up(tissue: Tensor) -> Tensor:
    """Heads, limbs and noise: real tissue or texture inside an oval that no pelvis would fit."""
    texture = blur(torch.randn_like(tissue), uniform(tissue, 0.1, 4))
    texture = 0.45 + uniform(tissue, 0.02, 0.35) * texture / texture.std((1, 2, 3), keepdim=True)
    is_texture = chance(tissue, 0.4)
    filling = texture.where(is_texture, warp(tissue, 180, (0.7, 1.5), 0.2))
    steps = torch.linspace(-1, 1, tissue.shape[-1])
    across = uniform(tissue, 0.35, 0.68)
    radius = torch.hypot(steps / across, steps[:, None] / (across * uniform(tissue, 0.95, 1.35)))
    scalp = uniform(tissue, -0.5, 1).clamp(min=0) * (-(((radius - 1.08) / 0.05) ** 2)).exp()
    oval = filling * ((1 - radius) * 40).sigmoid() + scalp
    return texture.where(is_texture & chance(tissue, 0.3), oval)


def _vary(glances: Tensor) -> Tensor:
    """Other positions, fields of view and backgrounds, alike for both classes."""
    glances = warp(glances, 20, (0.85, 1.2), 0.15, 0.04, mirror=True)
    floor = uniform(glances, 0, 0.2) * chance(glances, 0.4) * torch.rand_like(glances)
    steps = torch.linspace(-1, 1, glances.shape[-1]).abs()
    field = (steps < uniform(glances, 0.6, 1.4)) & (steps[:, None] < uniform(glances, 0.6, 1.4))
    return vary_scanner(((glances + floor) * field).clamp(0, CEILING))


def train_detector(pelvises: Mapping[Role, Tensor], others: Tensor, steps: int) -> PelvisDetector:
    torch.manual_seed(0)
    detector = PelvisDetector()
    truth = (torch.arange(2 * _BATCH) < _BATCH).float()

    def loss() -> Tensor:
        total = torch.zeros(())
        for role in SEQUENCES:
            made_up = _made_up(_pick(pelvises[Role.T2], _BATCH // 2))
            batch = torch.cat([_pick(pelvises[role], _BATCH), _pick(others, _BATCH // 2), made_up])
            logits = detector(_vary(batch), role)
            total = total + functional.binary_cross_entropy_with_logits(logits, truth)
        return total

    drill(detector, loss, {"": 3e-3}, steps, torch.device("cpu"), average=True)
    return detector
