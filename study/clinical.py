"""The clinical record. None always means unknown. Needs the standard library alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from study.series import Patient, Sex

Stage = Literal["Ta", "Tis", "T1", "T2", "T3", "T4"]
Grade2004 = Literal["low", "high"]
Grade1973 = Literal["G1", "G2", "G3"]

LABELS = {
    "age": "Age",
    "sex": "Sex",
    "hospitalizations": "Hospital stays",
    "tumor_size_cm": "Largest tumour",
    "tumor_count": "Number of tumours",
    "multiple": "Single or multiple",
    "t_stage": "T stage",
    "grade_2004": "Grade (WHO 2004)",
    "grade_1973": "Grade (WHO 1973)",
    "cis": "Carcinoma in situ",
    "prior_recurrences_per_year": "Earlier recurrences",
    "very_high_risk_features": "Very-high-risk features",
    "last_resection": "Last resection",
    "last_instillation": "Last instillation",
    "last_cystoscopy": "Last cystoscopy",
    "grade": "Grade",
}
"""Of every field, in the form's order, and of `grade`, which stands for either grading."""

UNITS = {"age": "years", "tumor_size_cm": "cm", "prior_recurrences_per_year": "a year"}

LIMITS = {
    "age": (0, 130),
    "hospitalizations": (0, 999),
    "tumor_size_cm": (0.01, 30),
    "tumor_count": (1, 999),
    "prior_recurrences_per_year": (0, 52),
}
"""What a number can be in any patient; far wider than what weights are trained on."""

CHOICES: dict[str, tuple[str, ...]] = {
    "sex": ("male", "female"),
    "t_stage": get_args(Stage),
    "grade_2004": get_args(Grade2004),
    "grade_1973": get_args(Grade1973),
}

VERY_HIGH_RISK_FEATURES = (
    "Lymphovascular invasion, an aggressive subtype, or carcinoma in situ in the prostatic urethra"
)


class RecordError(ValueError):
    """A value that cannot be, or two that contradict each other. Its text is for the user."""

    def __init__(self, message: str, *fields: str) -> None:
        super().__init__(message)
        self.fields = fields


@dataclass(frozen=True, kw_only=True)
class ClinicalRecord:
    """Making one raises `RecordError` unless it is possible."""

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

    def __post_init__(self) -> None:
        for name, (lowest, highest) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not lowest <= value <= highest:
                span = f"{lowest:g} and {highest:g} {UNITS.get(name, '')}".rstrip()
                raise RecordError(f"{LABELS[name]} must lie between {span}, not {value}", name)
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                listed = ", ".join(choices)
                raise RecordError(f"{LABELS[name]} must be one of {listed}, not {value}", name)
        if self.t_stage == "Tis" and self.cis is False:
            raise RecordError(
                "T stage Tis contradicts no carcinoma in situ (CIS)", "t_stage", "cis"
            )
        if self.multiple is not None and self.multiple != self.has_multiple_tumors:
            said = "Multiple tumours contradict" if self.multiple else "A single tumour contradicts"
            raise RecordError(f"{said} a count of {self.tumor_count}", "multiple", "tumor_count")
        if (self.grade_2004, self.grade_1973) in (("low", "G3"), ("high", "G1")):
            message = f"Grade {self.grade_1973} contradicts {self.grade_2004} grade"
            raise RecordError(message, "grade_2004", "grade_1973")

    @property
    def has_multiple_tumors(self) -> bool | None:
        return self.multiple if self.tumor_count is None else self.tumor_count > 1

    @property
    def has_cis(self) -> bool | None:
        return True if self.t_stage == "Tis" else self.cis

    @property
    def is_high_grade(self) -> bool | None:
        """G1 counts as low and G3 as high; G2 alone says neither."""
        if self.grade_2004 is not None:
            return self.grade_2004 == "high"
        return {"G1": False, "G3": True}.get(self.grade_1973 or "")

    def filled_from(self, patient: Patient) -> ClinicalRecord:
        """Takes an unknown age or sex from the images' files."""
        age = patient.age if patient.age and 0 < patient.age <= LIMITS["age"][1] else None
        return replace(self, age=age if self.age is None else self.age, sex=self.sex or patient.sex)

    def text(self, name: str) -> str:
        """A field's value as it is shown."""
        match getattr(self, name):
            case None:
                return "unknown"
            case bool(value) if name == "multiple":
                return "multiple" if value else "single"
            case bool(value):
                return "yes" if value else "no"
            case int(value) | float(value):
                return f"{value:g} {UNITS.get(name, '')}".rstrip()
            case value:
                return str(value)
