"""Real and simulated scans, prepared once for all the trainings of an image branch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from models.h_cnn_vit import BUNDLED
from models.mri_preparation import CEILING, Preparation
from study.errors import InputError
from study.series import Role
from study.simulation import Label, SimulatedStudy, implant, simulate
from study.volume import Volume

TUMOUR_FREE, SIMULATED, IMPLANTED = "tumour-free", "simulated", "implanted"
OTHER_BODY_PART = "other body part"
MEASURED_FOLDS = (0, 1)
"""Of five. Each is held out of one training."""
NO_FOLD = -1


@dataclass(frozen=True)
class Scan:
    name: str
    source: str
    """A hospital with tumours, or one of the kinds above."""
    volumes: Mapping[Role, Volume]
    labels: Mapping[Role, Volume]
    """Real outlines number their tumours; simulated ones hold a `Label`."""
    b_value: int | None = None
    fold: int = NO_FOLD

    def tumour(self, role: Role) -> Volume:
        grid = self.volumes[role].grid
        labels = self.labels[role].values if role in self.labels else np.zeros(grid.shape)
        inside = labels == Label.TUMOUR if self.source in (SIMULATED, IMPLANTED) else labels > 0
        return Volume(inside.astype(np.float32), grid)


def simulated_scan(seed: int, *, t2: bool, host: Scan | None = None) -> Scan:
    """Odd seeds hold tumour. With a `host`, the lesions are put into its real ADC and DWI."""
    rng = np.random.default_rng(seed)
    tumours, mimics = seed % 2 * int(rng.choice([1, 1, 2, 3])), int(rng.integers(3))
    if host is None:
        made: SimulatedStudy = simulate(seed, tumours=tumours, mimics=mimics, t2=t2)
        return Scan(f"seed {seed}", SIMULATED, made.volumes, made.labels, made.b_value)
    adc, dwi = host.volumes[Role.ADC], host.volumes[Role.DWI]
    made = implant(adc, dwi, host.b_value or 800, seed, tumours=tumours, mimics=mimics)
    return Scan(host.name, IMPLANTED, made.volumes, made.labels, made.b_value, host.fold)


def implanted_scans(real: Sequence[Scan], seeds: range) -> Iterator[Scan]:
    for host in real:
        if host.source == TUMOUR_FREE:
            with suppress(InputError):  # A bladder that is nearly empty has no wall to put them on.
                yield from (simulated_scan(seed, t2=False, host=host) for seed in seeds)


def training_scans(real: Sequence[Scan], role: Role, made: int) -> Iterator[Scan]:
    """The real scans that have this sequence, and about `made` more."""
    yield from (scan for scan in real if role in scan.volumes)
    if role is Role.T2:
        yield from (simulated_scan(seed, t2=True) for seed in range(made // 4))
        return
    yield from (simulated_scan(seed, t2=False) for seed in range(made // 2))
    yield from implanted_scans(real, range(made // 16))


@dataclass(frozen=True)
class Bank:
    images: Tensor
    """Scans x (prepared volume, tumour) x slices x rows x columns, in 8 bits."""
    sources: list[str]
    folds: list[int]

    @classmethod
    def of(cls, scans: Iterator[Scan], role: Role) -> "Bank":
        images, sources, folds = [], [], []
        for scan in scans:
            volume = scan.volumes[role]
            preparation = Preparation(volume.grid, BUNDLED)
            image = preparation.prepare(volume.values, role) / CEILING
            tumour = preparation.resample(scan.tumour(role).values).clamp(0, 1)
            images.append((255 * torch.stack([image, tumour])).round().byte())
            sources.append(scan.source)
            folds.append(scan.fold)
        return cls(torch.stack(images), sources, folds)

    def shares(self, role: Role, held_out: Collection[int]) -> Tensor:
        """How often to draw each scan. Real tumours lead on T2, real anatomy elsewhere."""
        made = {TUMOUR_FREE: 0.12, SIMULATED: 0.1} if role is Role.T2 else _DIFFUSION_SHARES
        kinds = np.array([source if source in made else "tumour" for source in self.sources])
        kept = np.array([fold not in held_out for fold in self.folds])
        rest = 1 - sum(made.values())
        return torch.tensor(
            [
                made.get(kind, rest) / (kept & (kinds == kind)).sum() if keep else 0.0
                for kind, keep in zip(kinds, kept, strict=True)
            ]
        )


_DIFFUSION_SHARES = {TUMOUR_FREE: 0.1, SIMULATED: 0.45, IMPLANTED: 0.45}
