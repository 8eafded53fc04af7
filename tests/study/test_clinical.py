from datetime import date

import pytest

from study.clinical import ClinicalRecord, RecordError
from study.series import Patient


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"t_stage": "Tis", "cis": False}, "Tis contradicts no carcinoma in situ"),
        ({"multiple": False, "tumor_count": 3}, "single tumour contradicts a count of 3"),
        ({"multiple": True, "tumor_count": 1}, "Multiple tumours contradict a count of 1"),
        ({"grade_2004": "low", "grade_1973": "G3"}, "G3 contradicts low grade"),
        ({"grade_2004": "high", "grade_1973": "G1"}, "G1 contradicts high grade"),
        ({"age": -1}, "Age must lie between 0 and 130 years"),
        ({"tumor_size_cm": float("nan")}, "Largest tumour"),
        ({"tumor_count": 0}, "Number of tumours"),
        ({"t_stage": "T5"}, "one of Ta, Tis"),
    ],
)
def test_the_impossible_is_refused_by_name(fields, words):
    with pytest.raises(RecordError, match=words) as refusal:
        ClinicalRecord(**fields)
    assert set(refusal.value.fields) == set(fields)


def test_the_files_fill_only_what_is_unknown():
    patient = Patient(age=61, sex="female")
    assert ClinicalRecord().filled_from(patient) == ClinicalRecord(age=61, sex="female")
    assert ClinicalRecord(age=62).filled_from(patient).age == 62
    assert ClinicalRecord().filled_from(Patient(age=0)).age is None
    assert ClinicalRecord().filled_from(Patient(age=999)).age is None


def test_values_are_shown_with_their_units():
    record = ClinicalRecord(
        tumor_size_cm=3.2, multiple=False, cis=False, last_resection=date(2024, 3, 5)
    )
    names = ("tumor_size_cm", "multiple", "cis", "last_resection", "age")
    assert [*map(record.text, names)] == ["3.2 cm", "single", "no", "2024-03-05", "unknown"]
