from datetime import date

import pytest

from study.clinical import ClinicalRecord, RecordError
from study.clinical_files import parse_record, read_records, record_of
from study.errors import InputError


def read(tmp_path, name, text, patient_id=""):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return record_of(read_records(tmp_path / name), patient_id)


def test_json_and_a_saved_row_give_the_same_record(tmp_path):
    expected = ClinicalRecord(
        age=67,
        sex="male",
        tumor_size_cm=3.2,
        tumor_count=3,
        t_stage="T1",
        grade_1973="G3",
        cis=False,
        prior_recurrences_per_year=0,
    )
    text = """{"age": 67, "sex": "male", "tumor_size_cm": 3.2, "tumor_count": 3, "t_stage": "T1",
        "grade": "G3", "cis": false, "prior_recurrences_per_year": 0, "hospitalizations": null}"""
    assert read(tmp_path, "p.json", text) == expected
    text = (
        "Clinic list\nAge;Gender;Tumour size (mm);Number of tumours;Stage;Grade;CIS (yes/no);"
        "Recurrences per year;Hospital stays\n67 years;M;32;3,0;pT1;grade 3;No;0;n/a\n"
    )
    assert read(tmp_path, "p.csv", text) == expected
    assert read(tmp_path, "p.json", "{}") == ClinicalRecord()


@pytest.mark.parametrize(
    ("column", "text", "fields"),
    [
        ("age", "000Y", {}),
        ("age", "***", {}),
        ("age", "70.9", {"age": 70}),
        ("tumor_size_cm", "8 mm", {"tumor_size_cm": 0.8}),
        ("tumor_size", "2,5 cm", {"tumor_size_cm": 2.5}),
        ("tumor_count", "Multiple", {"multiple": True}),
        ("t_stage", "pT2a", {"t_stage": "T2"}),
        ("t_stage", "CIS", {"t_stage": "Tis"}),
        ("t_stage", "Tx", {}),
        ("grade", "G2 high", {"grade_1973": "G2", "grade_2004": "high"}),
        ("grade", "Low-grade", {"grade_2004": "low"}),
        ("grade_1973", "2", {"grade_1973": "G2"}),
        ("last_resection", "2024-03-05 00:00:00", {"last_resection": date(2024, 3, 5)}),
        ("last_resection", "05.03.2024", {"last_resection": date(2024, 3, 5)}),
        ("last_resection", "3/15/2024", {"last_resection": date(2024, 3, 15)}),
    ],
)
def test_values_as_people_type_them(column, text, fields):
    assert parse_record({column: text}) == ClinicalRecord(**fields)


def test_every_doubtful_cell_is_named():
    doubtful = {
        "tumor_size": "12",
        "hospitalizations": "1,000",
        "t_stage": "1",
        "grade": "G1 G3",
        "cis": "maybe",
        "age": "670",
        "last_resection": "05/03/2024",
        "last_cystoscopy": "March 2024",
    }
    with pytest.raises(RecordError, match='"05/03/2024" could be several dates') as refusal:
        parse_record(doubtful | {"sex": "f"})
    assert refusal.value.fields == tuple(doubtful)


def test_another_patients_row_is_never_used(tmp_path):
    text = "patient_id,age\n007,50\n7,60\n"
    assert read(tmp_path, "p.csv", text, "007").age == 50
    with pytest.raises(InputError, match="no row is for this study's patient ID, 07"):
        read(tmp_path, "p.csv", text, "07")
    with pytest.raises(InputError, match="patient ID, B"):
        read(tmp_path, "p.json", '{"patient_id": "A", "age": 50}', "B")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.json", '{"age": 67,}', "not valid JSON"),
        ("p.json", "[67]", "must hold an object"),
        ("p.json", '{"age": 67, "age": 76}', "age is given twice"),
        ("p.json", '{"age": true}', 'age "True" is not a number'),
        ("p.json", '{"age": 67, "tumor_cont": 2}', "is it tumor_count"),
        ("p.json", '{"patient": {"age": 67}}', "patient must be a single value"),
        ("p.json", '{"t_stage": "Tis", "cis": false}', "t_stage and cis: T stage Tis contradicts"),
        ("p.csv", "age\n50\n60\n", "rows 2, 3"),
        ("p.csv", "age,sex\n", "no row of values"),
        ("p.csv", "Title\nage,sex\nold,m\n", 'row 3: age "old" is not a number'),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)
