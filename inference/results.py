"""What the networks said, as plain data. Loads no torch."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from models.card import Card
from study.clinical import ClinicalRecord
from study.series import Frame, Role, Series
from study.volume import Point, Values, Volume

CLINICAL = "clinical"
"""The branch beside the three sequences, whose branches are named by their role."""

FAINT = 0.25
"""Below this strength a heatmap is not drawn, and holds no evidence."""


class MapKind(StrEnum):
    GRAD_CAM = "gradcam"
    ATTENTION = "attention"


@dataclass(frozen=True, eq=False)
class Heatmap:
    volume: Volume
    """Strength from 0 to 1 on the card's fixed scale, on the series' own grid."""
    peak: Point
    strength: float


@dataclass(frozen=True, eq=False)
class SequenceResult:
    series: Series
    path_gates: Mapping[str, float]
    """The local gate's weights of `cnn` and `vit`."""
    heatmaps: Mapping[MapKind, Heatmap]


@dataclass(frozen=True, eq=False, kw_only=True)
class MriResult:
    card: Card
    record: ClinicalRecord
    withheld: str | None = None
    """Why there is no number."""
    score: float | None = None
    probability: float | None = None
    missing: tuple[str, ...] = ()
    """Absent inputs: sequences by role, attributes by their names in the record."""
    refused: Mapping[Role, str] = field(default_factory=dict)
    """Why a chosen series was kept from the network."""
    outside_training: tuple[str, ...] = ()
    """Attributes whose value lies outside what the weights were trained on."""
    gates: Mapping[str, float] = field(default_factory=dict)
    """The global gate's weight of each branch that was present."""
    contributions: Mapping[str, float] = field(default_factory=dict)
    """Each branch's Shapley value; with `baseline` they add up to the score."""
    baseline: float | None = None
    sequences: Mapping[Role, SequenceResult] = field(default_factory=dict)

    @property
    def default_map(self) -> MapKind:
        return MapKind(self.card.default_map)


MriScorer = Callable[[ClinicalRecord], MriResult]
"""A study whose images have been read. Scoring a record takes milliseconds, in any thread."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameResult:
    card: Card
    frame: Frame
    withheld: str | None = None
    cancer: float | None = None
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """Of HGC, LGC, NST and NTL."""
    field_of_view: tuple[int, int, int, int] | None = None
    """Left, top, right and bottom of the scope's picture in the frame, in pixels."""
    heatmap: Values | None = None
    """Coarse Grad-CAM of cancer on the card's scale, to be stretched over `field_of_view`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction:
    study_key: str
    device: str
    mri: MriResult | None = None
    frames: tuple[FrameResult, ...] = ()


def gate_range(inputs: int) -> tuple[float, float]:
    """The lowest and highest weight that a softmax over sigmoids can give one of its inputs."""
    return 1 / (1 + (inputs - 1) * math.e), math.e / (math.e + inputs - 1)
