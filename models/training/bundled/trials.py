"""The EORTC trial patients, as the clinical branch can see them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from models.attributes import FEATURES, attribute_values
from study.clinical import ClinicalRecord, Grade1973, Stage

USED_FEATURES = torch.tensor(
    [name not in ("age", "hospitalizations", "tumor_size_cm") for name in FEATURES]
)
ATTRIBUTE_RANGES = {
    # The trials record age and size only as above or below a threshold, so any value is in range.
    "age": (18.0, 120.0),
    "sex": (0.0, 1.0),
    "tumor_size_cm": (0.0, 30.0),
    "multiple": (0.0, 1.0),
    "t_stage": (0.0, 2.0),
    "grade": (0.0, 1.0),
}

_TWO_YEARS = 730
_BASELINE_COLUMNS = ("over_65", "sex", "tumours", "at_least_3_cm", "t_stage", "grade")


@dataclass(frozen=True)
class Trials:
    attributes: Tensor
    recurred: Tensor
    """Within two years. Patients censored or dead before then are left out."""
    levels: Tensor
    """The recorded levels, one-hot: finer than the form's attributes in number and grade."""

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]]) -> "Trials":
        rows = [r for r in rows if r["outcome"] == "recurrence" or int(r["days"]) > _TWO_YEARS]
        levels = sorted({(column, row[column]) for row in rows for column in _BASELINE_COLUMNS})
        return cls(
            torch.tensor([attribute_values(_record(row)) for row in rows]),
            torch.tensor([int(row["days"]) <= _TWO_YEARS for row in rows]),
            torch.tensor(
                [[float(row[column] == level) for column, level in levels] for row in rows]
            ),
        )

    def regression(self, training: Tensor) -> Tensor:
        """Every patient's chance of recurrence, by logistic regression on the training patients."""
        model = LogisticRegression().fit(
            self.levels[training].numpy(), self.recurred[training].numpy()
        )
        return torch.from_numpy(model.predict_proba(self.levels.numpy())[:, 1]).float()

    def forms(self, patients: Tensor) -> Tensor:
        """These patients' attributes as a reader might enter them: whole, in part or not at all."""
        forgetting = torch.tensor([0, 0, 0, 0.3, 0.7, 1])[torch.randint(6, (len(patients), 1))]
        attributes = self.attributes[patients]
        return attributes.masked_fill(torch.rand(attributes.shape) < forgetting, math.nan)


def _record(row: dict[str, str]) -> ClinicalRecord:
    """Age and size stand on the recorded side of their thresholds, which is all that is read."""
    return ClinicalRecord(
        age=70 if row["over_65"] == "1" else 60,
        sex="male" if row["sex"] == "male" else "female",
        tumor_size_cm=4.0 if row["at_least_3_cm"] == "1" else 2.0,
        multiple=row["tumours"] != "1",
        t_stage=cast(Stage, row["t_stage"]),
        grade_1973=cast(Grade1973, row["grade"]),
    )
