"""Whose examination a DICOM file is part of."""

import re
from datetime import date
from functools import lru_cache

from study.reading.dicom import tags
from study.reading.dicom.elements import Elements
from study.reading.sources import key_of
from study.series import Patient, Sex, Study

_SEXES: dict[str, Sex] = {"M": "male", "F": "female"}
_A_YEAR = {"Y": 1, "M": 12, "W": 52, "D": 365}
_TEXTS = (tags.PATIENT_ID, tags.PATIENT_NAME, tags.STUDY_DESCRIPTION, tags.ACCESSION_NUMBER)
_CODES = (tags.STUDY_UID, tags.STUDY_DATE, tags.BIRTH_DATE, tags.PATIENT_AGE, tags.PATIENT_SEX)


def examination_of(elements: Elements) -> Study:
    """A study that has no images yet."""
    return _examination(*map(elements.text, _TEXTS), *map(elements.code, _CODES))


@lru_cache(maxsize=16)
def _examination(
    patient_id: str,
    name: str,
    description: str,
    accession: str,
    uid: str,
    day: str,
    birthday: str,
    age: str,
    sex: str,
) -> Study:
    name = "=".join(group.rstrip("^ ") for group in name.split("=")).rstrip("=")
    examined, born = parse_date(day), parse_date(birthday)
    patient = Patient(
        id=patient_id,
        name=name,
        birth_date=born,
        age=_age(age, born, examined),
        sex=_SEXES.get(sex.upper()),
    )
    # Careless anonymisers and copied orders give several patients one study UID.
    key = key_of(uid, patient_id, name.replace("^", " ").casefold().split(), examined)
    return Study(
        key=key,
        source="",
        patient=patient,
        examined=examined,
        description=description,
        accession=accession,
    )


def parse_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text.replace(".", ""))
    except ValueError:
        return None


def _age(text: str, born: date | None, examined: date | None) -> int | None:
    """Anonymisers write an age of zero, or a birth date of 1900 or of the examination."""
    stated = re.fullmatch(r"(\d{1,3})([YMWD]?)", text.upper())
    if stated and int(stated[1]):
        return int(stated[1]) // _A_YEAR[stated[2] or "Y"]
    if not born or not examined or born >= examined or born <= date(1901, 1, 1):
        return None
    return examined.year - born.year - ((examined.month, examined.day) < (born.month, born.day))
