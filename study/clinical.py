"""The clinical record. None always means unknown. Needs the standard library alone."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from study.series import Sex

Stage = Literal["Ta", "Tis", "T1", "T2", "T3", "T4"]
Grade2004 = Literal["low", "high"]
Grade1973 = Literal["G1", "G2", "G3"]


@dataclass(frozen=True, kw_only=True)
class ClinicalRecord:
    age: int | None = None
    sex: Sex | None = None
    hospitalizations: int | None = None
    tumor_size_cm: float | None = None
    tumor_count: int | None = None
    multiple: bool | None = None
    t_stage: Stage | None = None
    grade_2004: Grade2004 | None = None
    grade_1973: Grade1973 | None = None
    cis: bool | None = None
    prior_recurrences_per_year: float | None = None
    very_high_risk_features: bool | None = None
    last_resection: date | None = None
    last_instillation: date | None = None
    last_cystoscopy: date | None = None

    @property
    def has_multiple_tumors(self) -> bool | None:
        return self.multiple if self.tumor_count is None else self.tumor_count > 1

    @property
    def is_high_grade(self) -> bool | None:
        """G1 counts as low and G3 as high; G2 alone says neither."""
        if self.grade_2004 is not None:
            return self.grade_2004 == "high"
        return {"G1": False, "G3": True}.get(self.grade_1973 or "")
