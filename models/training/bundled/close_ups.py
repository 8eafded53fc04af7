"""Trains the CNN of ADC or DWI further, on close-ups, which a CPU can afford."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import torch
from scipy import ndimage
from torch import Tensor, nn

from models.extractors import ResNetExtractor
from models.h_cnn_vit import BUNDLED, HCnnVit
from models.mri_preparation import CEILING
from models.training.augment import chance, restack, uniform, warp
from models.training.bundled.banks import Bank
from models.training.bundled.branch import on_another_scanner, outline_loss
from models.training.loop import drill
from study.series import Role

_BATCH = 6
_SLICES = 5
_SIDE = 192
_ON_A_TUMOUR = 0.55


class _Learner(nn.Module):
    def __init__(self, role: Role, trained: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.paths = HCnnVit(replace(BUNDLED, slices=_SLICES)).paths(role)
        del self.paths.vit, self.paths.to_vit
        self.evidence = nn.Parameter(torch.empty(1, BUNDLED.cnn_channels))
        self.load_state_dict({name: trained[name] for name in self.state_dict()})
        # The batch norms keep the statistics of whole scans.
        self.eval()
        assert isinstance(self.paths.cnn, ResNetExtractor)
        trunk = self.paths.cnn.trunk
        for early in (self.paths.to_cnn, trunk.conv1, trunk.bn1, trunk.layer1):
            early.requires_grad_(False)

    def forward(self, volumes: Tensor) -> Tensor:
        features = self.paths.convolve(self.paths.slices_of(volumes[:, None]))
        with torch.autocast(volumes.device.type, enabled=False):
            return features.movedim(1, -1) @ self.evidence[0]


def _tumour_centres(outlines: Tensor) -> Tensor:
    """Level, row and column of each tumour; the middle of a scan that has none."""
    numbered, count = ndimage.label(outlines[:, ::2, ::2].numpy() > 100)
    if not count:
        return torch.tensor([outlines.shape]) / 2
    boxes = ndimage.find_objects(numbered)
    doubled = torch.tensor([[axis.start + axis.stop for axis in box] for box in boxes])
    return doubled * torch.tensor([0.5, 1, 1])


def _draw(images: Tensor, centres: Tensor, role: Role) -> tuple[Tensor, Tensor]:
    levels, size = _SLICES * BUNDLED.taps, images.shape[-1]
    level = centres[:, :1]
    on_tumour = chance(level, _ON_A_TUMOUR)
    stride = uniform(level, 0.15, 0.6).where(chance(level, 0.15), uniform(level, 0.6, 1.4))
    # Other levels at a tumour's place show the same bladder, and prostate or bowel, without it.
    middle = (level + 5 * stride * uniform(level, -1, 1)).where(
        on_tumour, uniform(level, 2, images.shape[2] - 2)
    )
    steps = (torch.arange(levels, device=images.device) - (levels - 1) / 2) * stride
    stacks = restack(images, middle - 0.5 + steps.where(chance(level, 0.85), -steps))
    place = 2 * centres[:, [2, 1]] / size - 1
    place = place + uniform(place, -0.25, 0.25, 2) * ~on_tumour
    # Most tumours lie on the back wall; an occasional free turn shows them on every wall.
    degrees = torch.where(chance(level, 0.2), 180.0, 30.0)[..., None]
    moved = warp(
        stacks.flatten(1, 2), degrees, (0.6, 1.3), 0.25, 0.025,
        mirror=True, centres=place, side=_SIDE,
    )  # fmt: skip
    volumes, tumours = CEILING / 255 * moved[:, :levels], moved[:, levels:] / 255
    return on_another_scanner(volumes, role), tumours


def train_on_close_ups(
    trained: Mapping[str, Tensor],
    bank: Bank,
    role: Role,
    held_out: Collection[int],
    steps: int,
    device: torch.device,
) -> dict[str, Tensor]:
    """From and to what `train_branch` gives."""
    torch.manual_seed(0)
    learner = _Learner(role, trained).to(device)
    centres = [_tumour_centres(outlines) for outlines in bank.images[:, 1]]
    counts = torch.tensor([len(own) for own in centres])
    scans, places = torch.repeat_interleave(counts), torch.cat(centres)
    shares = (bank.shares(role, held_out) / counts.sqrt())[scans]

    def loss() -> Tensor:
        drawn = shares.multinomial(_BATCH, replacement=True)
        with torch.autocast(device.type, enabled=False):
            images = bank.images[scans[drawn]].to(device)
            volumes, tumours = _draw(images, places[drawn].to(device), role)
        # Evidence is the plain logit: having met no real tumour, these must be surer than T2.
        return outline_loss(learner(volumes), tumours, 3)

    drill(learner, loss, {"trunk": 1.5e-4, "evidence": 2e-3, "": 5e-4}, steps, device, average=True)
    return {**trained, **learner.state_dict()}
