"""What training needs to know about each network."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import atanh
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor
from torch.utils.data import Dataset

from models.bchtnet import Bchtnet
from models.card import Calibration
from models.h_cnn_vit import HCnnVit
from models.heat import scale_for
from models.training.cohort.cases import Case, Cohort
from models.weights import Guard
from study.progress import Progress

Batch = Mapping[str, Tensor]
Net = TypeVar("Net", HCnnVit, Bchtnet)

_DIM = 0.2


@dataclass(frozen=True)
class Inputs(Dataset[Batch]):
    """Prepared cases, each in a file of its own, since a cohort may not fit in memory."""

    folder: Path
    cases: Sequence[Case]

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> Batch:
        tensors: Batch = torch.load(self.folder / f"{self.cases[index].row}.pt", weights_only=True)
        return tensors

    def store(self, case: Case, **tensors: Tensor) -> None:
        with (self.folder / f"{case.row}.pt").open("wb") as file:
            torch.save({"label": torch.tensor(case.label), **tensors}, file)

    def where(self, chosen: Iterable[object]) -> "Inputs":
        return Inputs(self.folder, [c for c, keep in zip(self.cases, chosen, strict=True) if keep])


class Task(Protocol, Generic[Net]):
    """Logits have a column for each class of the cohort's question."""

    def prepare(self, cohort: Cohort, inputs: Inputs, progress: Progress) -> Cohort:
        """Store the cases that prediction would admit, and note the others."""

    def network(self) -> Net:
        """A network as it is before training."""

    def logits(self, network: Net, batch: Batch) -> Tensor: ...

    def training_loss(self, network: Net, batch: Batch) -> Tensor: ...

    def is_complete(self, case: Case) -> bool:
        """Whether prediction would give this case a probability."""

    def calibrate(self, logits: Tensor, labels: Tensor, patients: int) -> Calibration: ...

    def probabilities(self, logits: Tensor, calibration: Calibration) -> Tensor: ...

    def finish(self, network: Net, cohort: Cohort, inputs: Inputs) -> tuple[Guard, dict[str, Any]]:
        """The trained network's guard, and the fields of its card that are the task's own."""


def heatmap_scale(peaks: Tensor, has_finding: Tensor) -> float:
    """Bright for a typical finding, unless that would light up a typical case without one."""
    bright = scale_for(peaks[has_finding] if has_finding.any() else peaks)
    return max(bright, float(peaks[~has_finding].nanmedian().nan_to_num()) / atanh(_DIM))
