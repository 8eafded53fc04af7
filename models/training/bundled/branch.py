"""Trains one sequence's CNN and ViT, with the tumours' outlines supervising both of their maps."""

from collections.abc import Collection, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.extractors import ResNetExtractor
from models.h_cnn_vit import BUNDLED, Extracted, HCnnVit
from models.mri_preparation import CEILING
from models.training.augment import chance, restack, uniform, vary_scanner, warp
from models.training.bundled.banks import Bank
from models.training.bundled.pretrained import RESNET, start_from
from models.training.loop import drill
from study.series import Role

_BATCH = 4
_EVIDENCE_AT_EVEN_ODDS = 3.0
"""Evidence is a voxel's logit plus this, so that Grad-CAM's ReLU cuts at a chance of 5%."""


class _Learner(nn.Module):
    def __init__(self, role: Role) -> None:
        super().__init__()
        network = HCnnVit(BUNDLED)
        self.paths, self.local = network.paths(role), network.fusion.local(role)
        self.token_head = nn.Linear(BUNDLED.vit_width, 1)
        assert isinstance(self.paths.cnn, ResNetExtractor)
        start_from(self.paths.cnn.trunk, RESNET)
        for entry in (self.paths.to_cnn, self.paths.to_vit):
            # The three taps arrive as ImageNet's three colours, in about their range.
            entry.load_state_dict(
                {"weight": 4 * torch.eye(3)[..., None, None], "bias": torch.full((3,), -1.6)}
            )

    def loss(self, volumes: Tensor, tumours: Tensor) -> Tensor:
        extracted: Extracted = self.paths(volumes[:, None])
        with torch.autocast(volumes.device.type, enabled=False):
            assert self.local.evidence is not None
            evidence = self.local.evidence(extracted.features.movedim(1, -1))[..., 0]
            has_tumour = tumours.flatten(1).amax(1) > 0.5
            token_logit = self.token_head(extracted.token)[:, 0]
            return (
                outline_loss(evidence - _EVIDENCE_AT_EVEN_ODDS, tumours)
                + 0.3 * _attention_loss(extracted.attention, tumours, has_tumour)
                + 0.1 * functional.binary_cross_entropy_with_logits(token_logit, has_tumour.float())
            )


def _on_grid_of(heat: Tensor, tumours: Tensor) -> Tensor:
    factors = [fine // coarse for fine, coarse in zip(tumours.shape, heat.shape, strict=True)]
    return functional.avg_pool3d(tumours[:, None], factors[1:])[:, 0]


def outline_loss(logits: Tensor, tumours: Tensor, voxel_weight: float = 10) -> Tensor:
    """Cover each tumour, peak inside one, and have no peak away from them."""
    has_tumour = tumours.flatten(1).amax(1) > 0.5
    target = _on_grid_of(logits, tumours)
    near = functional.max_pool3d(target[:, None], (5, 3, 3), 1, (2, 1, 1)).flatten(1) > 0.05
    logits, target = logits.flatten(1), target.flatten(1)
    chances = logits.sigmoid()
    dice = 1 - (2 * (chances * target).sum(1) + 1) / (chances.sum(1) + target.sum(1) + 1)
    core = target >= 0.5 * target.amax(1, keepdim=True)
    inside = logits.masked_fill(~core, -30).topk(4).values
    outside = logits.masked_fill(near, -30).topk(16).values
    return (
        voxel_weight * functional.binary_cross_entropy_with_logits(logits, target)
        + (has_tumour * (dice + 0.3 * functional.softplus(-inside).mean(1))).mean()
        + 0.3 * functional.softplus(outside).mean()
    )


def _attention_loss(attention: Tensor, tumours: Tensor, has_tumour: Tensor) -> Tensor:
    """The class token attends to tumour or, where there is none, to itself."""
    target = _on_grid_of(attention, tumours).flatten(1)
    target = target / target.sum(1, keepdim=True).clamp(min=1e-6)
    attention = attention.flatten(1)
    on_tumour = -(target * (attention + 1e-8).log()).sum(1)
    on_itself = -(1 - attention.sum(1)).clamp(min=1e-5).log()
    return on_tumour.where(has_tumour, on_itself).mean()


def _random_slab(images: Tensor) -> Tensor:
    """Stretch a part of each stack over all slices. A slab that misses the tumour is a negative
    from the same scanner and patient, so the scanner cannot stand in for the tumour."""
    count = images.shape[2]
    cases = images[:, 0, 0, 0, :1]
    length = uniform(cases, 0.12, 0.5).where(chance(cases, 0.3), uniform(cases, 0.6, 1.25))
    steps = torch.arange(count, device=images.device)
    first = count * uniform(cases, 0, 1) * (1 - length)
    return restack(images, first + (steps + 0.5) * length - 0.5)


def _draw(images: Tensor, shares: Tensor, role: Role) -> tuple[Tensor, Tensor]:
    with torch.autocast(images.device.type, enabled=False):
        drawn = _random_slab(images[shares.multinomial(_BATCH, replacement=True)] / 255)
        moved = warp(drawn.flatten(1, 2), 30, (0.75, 1.35), 0.2, 0.04, mirror=True)
        volumes, tumours = moved.reshape(drawn.shape).unbind(1)
        return on_another_scanner(CEILING * volumes, role), tumours


def on_another_scanner(volumes: Tensor, role: Role) -> Tensor:
    """ADC is a measurement, which scanners nearly agree on."""
    return vary_scanner(volumes, 0.35 if role is Role.ADC else 1.0)


def train_branch(
    bank: Bank, role: Role, held_out: Collection[int], steps: int, device: torch.device
) -> dict[str, Tensor]:
    """The weights of the `paths`, and the `evidence` direction."""
    torch.manual_seed(0)
    learner = _Learner(role).to(device)
    images, shares = bank.images.to(device), bank.shares(role, held_out).to(device)
    rates = {"trunk": 4e-4, "evidence": 4e-3, "": 1.2e-3}
    drill(
        learner,
        lambda: learner.loss(*_draw(images, shares, role)),
        rates,
        steps,
        device,
        average=True,
    )
    assert learner.local.evidence is not None
    paths = {f"paths.{name}": value for name, value in learner.paths.state_dict().items()}
    return paths | {"evidence": learner.local.evidence.weight.detach()}


@torch.no_grad()
def sample_branch(
    trained: Mapping[str, Tensor],
    bank: Bank,
    role: Role,
    held_out: Collection[int],
    batches: int,
    device: torch.device,
) -> dict[str, Tensor]:
    """What trained paths draw from fresh batches, for the gates and head to learn from."""
    torch.manual_seed(0)
    learner = _Learner(role)
    learner.paths.load_state_dict(paths_in(trained))
    assert learner.local.evidence is not None
    learner.local.evidence.weight.copy_(trained["evidence"])
    learner.to(device).eval()
    images, shares = bank.images.to(device), bank.shares(role, held_out).to(device)
    seen: dict[str, list[Tensor]] = {"pooled": [], "tokens": [], "tumour": []}
    for _ in range(batches):
        volumes, tumours = _draw(images, shares, role)
        features, token, _ = learner.paths(volumes[:, None])
        seen["pooled"].append(learner.local.pool(features))
        seen["tokens"].append(token)
        seen["tumour"].append(tumours.flatten(1).amax(1))
    return {name: torch.cat(parts) for name, parts in seen.items()}


def paths_in(trained: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix("paths."): v for k, v in trained.items() if k.startswith("paths.")}
