"""How a study is named on screen, and whether two are one patient's. No Qt."""

from datetime import date
from pathlib import Path

from study.series import Patient, Study

HIDDEN = "Identity hidden"


def patient_name(patient: Patient, source: str) -> str:
    """Files that name nobody go by their folder."""
    return patient.name.replace("^", " ").strip() or patient.id or Path(source).name


def day(examined: date | None) -> str:
    return examined.isoformat() if examined else ""


def particulars(study: Study, hidden: bool = False) -> str:
    patient = study.patient
    parts = (
        "" if hidden or not patient.id else f"ID {patient.id}",
        f"{patient.age} y" if patient.age else "",
        (patient.sex or "")[:1].upper(),
        "" if hidden else day(study.examined),
    )
    return " · ".join(filter(None, parts)) or "The files name no patient"


def name(study: Study, hidden: bool = False) -> str:
    return HIDDEN if hidden else patient_name(study.patient, study.source)


def title(study: Study, hidden: bool = False) -> str:
    return f"{name(study, hidden)} ({particulars(study, hidden)})"


def is_loose(study: Study) -> bool:
    """Pictures and videos that say nothing of whose they are."""
    return not study.series and all(clip.source_image is None for clip in study.clips)


def same_patient(one: Patient, other: Patient) -> bool:
    """The same ID, and nothing against it: two hospitals can give out one number."""
    pairs = (
        (_letters(one.name), _letters(other.name)),
        (one.birth_date, other.birth_date),
        (one.sex, other.sex),
    )
    return bool(one.id) and one.id == other.id and not any(a and b and a != b for a, b in pairs)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
