"""Labelled cases, and what is asked of them. Loads no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from models.card import Network
from study.clinical import ClinicalRecord
from study.errors import InputError


@dataclass(frozen=True)
class Question:
    """What a network answers for each case."""

    network: Network
    unit: str
    """What its cases are, in the plural."""
    finding: str
    classes: tuple[str, ...]
    positive: tuple[int, ...]
    """The classes that show the finding."""
    patients_to_calibrate: int
    """The fewest, both with the finding and without, that earn a probability."""


RECURRENCE = Question(
    "h-cnn-vit", "studies", "recurrence", ("no recurrence", "recurrence"), (1,), 30
)
TISSUE = Question("bchtnet", "frames", "cancer", ("HGC", "LGC", "NST", "NTL"), (0, 1), 10)
QUESTIONS = {"mri": RECURRENCE, "cystoscopy": TISSUE}


@dataclass(frozen=True, kw_only=True)
class Case:
    row: int
    name: str
    """The study or file as the table gives it."""
    path: Path
    key: str
    """The same for the same images, wherever they lie."""
    patient: str
    label: int
    frame: int = 0
    record: ClinicalRecord = field(default_factory=ClinicalRecord)


@dataclass(frozen=True)
class Cohort:
    question: Question
    table: Path
    cases: Sequence[Case]
    notes: tuple[str, ...] = ()

    @property
    def patients(self) -> list[str]:
        return [case.patient for case in self.cases]

    @property
    def labels(self) -> list[int]:
        return [case.label for case in self.cases]

    @property
    def has_finding(self) -> list[bool]:
        return [case.label in self.question.positive for case in self.cases]

    @property
    def size(self) -> str:
        return f"{len(self.cases)} {self.question.unit} of {len(set(self.patients))} patients"

    def patients_with(self, finding: bool) -> int:
        return len(
            {p for p, has in zip(self.patients, self.has_finding, strict=True) if has == finding}
        )

    def require(self, patients: int, purpose: str) -> None:
        """Refuse a cohort with fewer patients than this, with the finding or without."""
        ill, well = self.patients_with(True), self.patients_with(False)
        if min(ill, well) < patients:
            raise InputError(
                self.table,
                f"{purpose} needs at least {patients} patients with {self.question.finding} and "
                f"{patients} without; the usable rows have {ill} and {well}",
            )


class TableFaults(InputError):
    """Everything that is wrong with a table's rows."""

    def __init__(self, table: Path, faults: Sequence[tuple[int, str]]) -> None:
        self.lines = [f"row {row}: {cause}" for row, cause in sorted(faults, key=lambda f: f[0])]
        more = f" (and {len(faults) - 1} more faults, listed above)" if len(faults) > 1 else ""
        super().__init__(table, self.lines[0] + more)
