"""The clinical attributes as numbers, and the MLP that encodes them."""

import math
from typing import get_args

import torch
from torch import Tensor, nn

from study.clinical import ClinicalRecord, Stage

ATTRIBUTES = ("age", "sex", "hospitalizations", "tumor_size_cm", "multiple", "t_stage", "grade")

# The middle and half the width of each attribute's range in the H-CNN-ViT cohort.
_CENTRES = (60.5, 0.5, 21.5, 4.3, 0.5, 2.5, 0.5)
_SPREADS = (22.5, 0.5, 20.5, 4.0, 0.5, 2.5, 0.5)

FEATURES = (*ATTRIBUTES, "over_65", "at_least_3_cm")
"""The last two serve cohorts that record age and size only by these thresholds."""


def attribute_values(record: ClinicalRecord) -> list[float]:
    """The record in the order of `ATTRIBUTES`, with NaN for unknown."""
    values = (
        record.age,
        record.sex and record.sex == "male",
        record.hospitalizations,
        record.tumor_size_cm,
        record.has_multiple_tumors,
        record.t_stage and get_args(Stage).index(record.t_stage),
        record.is_high_grade,
    )
    return [math.nan if value is None else float(value) for value in values]


class ClinicalEncoder(nn.Module):
    """Sees each feature beside a flag that it is known, so that unknown stands for no value."""

    used: Tensor
    """1 for each of `FEATURES` that training saw. The others never reach the MLP."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("used", torch.ones(len(FEATURES)))
        self.layers = nn.Sequential(
            nn.Linear(2 * len(FEATURES), 64),
            nn.LeakyReLU(),
            nn.Dropout(dropout),
            nn.Linear(64, width),
        )

    def known(self, attributes: Tensor) -> Tensor:
        """Which features each record supplies."""
        known = ~attributes.isnan()
        return torch.cat([known, known[:, :1], known[:, 3:4]], 1) & (self.used > 0)

    def forward(self, attributes: Tensor) -> Tensor:
        scaled = (attributes - attributes.new_tensor(_CENTRES)) / attributes.new_tensor(_SPREADS)
        thresholds = torch.stack([attributes[:, 0] > 65, attributes[:, 3] >= 3], 1) * 2.0 - 1
        known = self.known(attributes)
        features = torch.cat([scaled, thresholds], 1).where(known, 0)
        encoded: Tensor = self.layers(torch.cat([features, known], 1))
        return encoded
