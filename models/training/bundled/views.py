"""The cystoscopy frames, and what ImageNet's Inception sees in them and in varied copies."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.bchtnet import BUNDLED, Bchtnet
from models.inception import CHANNELS
from models.training.augment import move_scope, vary_tower
from models.training.folds import patient_folds
from study.progress import Progress

_BATCH = 16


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

    @property
    def shares(self) -> Tensor:
        """A patient's frames of one class are near copies, so count by the root of their number."""
        groups = 4 * self.patients + self.labels
        shares: Tensor = groups.bincount()[groups] ** -0.5
        return shares


@dataclass(frozen=True)
class Views:
    """Inception never learns from the frames, so one pass over them serves every fold."""

    features: Tensor
    """Views x channels x rows x columns, in 16 bits. The frames as they are come first."""
    sources: Tensor
    """The frame that each view shows."""

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        frames: Frames,
        inception: nn.Sequential,
        varied: int,
        device: torch.device,
        progress: Progress,
    ) -> "Views":
        torch.manual_seed(0)
        network = Bchtnet(BUNDLED)
        network.inception = inception.to(memory_format=torch.channels_last)
        network.to(device).eval()
        count = len(frames.labels)
        sources = torch.cat([torch.arange(count), frames.shares.multinomial(varied, True)])
        shape = (len(sources), CHANNELS, BUNDLED.grid, BUNDLED.grid)
        features = torch.empty(shape, dtype=torch.half, memory_format=torch.channels_last)
        for batch in torch.split(torch.arange(len(sources)), _BATCH):
            progress("Looking at the frames", int(batch[0]), len(sources))
            images = frames.pixels[sources[batch]].to(device) / 255
            is_plain = (batch < count).to(device)[:, None, None, None]
            if not is_plain.all():
                images = images.where(is_plain, vary_tower(move_scope(images)))
            features[batch] = network.extract(images).half().cpu()
        return cls(features, sources)
