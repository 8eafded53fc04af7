import csv
import io

import pytest
from openpyxl import load_workbook

from app.cli.main import main
from app.export.spreadsheet import csv_bytes
from inference.engine import Engine
from tests.cohorts import write_lines, write_study
from tests.networks import frame_weights, mri_weights
from tests.reports import page_texts, write_mri

ROWS = ["Cohort of 2024", "Patient ID;Age;T stage", "007;50;Ta", "0042;60;T1", "7;70;T2"]


@pytest.fixture
def batch(qapp, tmp_path, monkeypatch, capsys):
    """Runs over the cohort, giving the status, the messages and the studies predicted."""
    monkeypatch.chdir(tmp_path)
    write_mri(tmp_path / "cohort" / "a", seed=1, PatientID="007", PatientName="=1+1")
    write_mri(tmp_path / "cohort" / "b", seed=2, PatientID="../B")
    write_study(tmp_path / "cohort" / "0042" / "mri", 3)
    weights = [
        f"--weights={mri_weights(tmp_path / 'm')}",
        f"--weights={frame_weights(tmp_path / 'f')}",
    ]
    predict = Engine.predict

    def run(rows, interrupt_at=None):
        seen = []

        def counted(engine, study, *rest):
            if len(seen) == interrupt_at:
                raise KeyboardInterrupt
            seen.append(study.patient.id)
            return predict(engine, study, *rest)

        monkeypatch.setattr(Engine, "predict", counted)
        table = write_lines(tmp_path / "cohort" / "clinical.csv", *rows)
        status = main(["batch", "cohort", "--clinical", str(table), "-o", "cohort/out", *weights])
        return status, capsys.readouterr().err, seen

    return run


def results(tmp_path):
    text = (tmp_path / "cohort" / "out" / "results.csv").read_text(encoding="utf-8-sig")
    return {row["patient_id"]: row for row in csv.DictReader(io.StringIO(text))}


def test_rows_meet_their_patients_and_faults_are_named(batch, tmp_path):
    damaged = write_study(tmp_path / "cohort" / "00-cut", 4) / "t2.nii"
    damaged.write_bytes(damaged.read_bytes()[:2000])
    (tmp_path / "cohort" / "broken.zip").write_bytes(b"PK\x03\x04 cut short")
    status, said, _ = batch([*ROWS, "../B;40;Ta", "../B;41;Ta", "C;old;Ta", ";30;Ta"])
    assert status == 0
    for fault in (
        "patient 7: row 5 unmatched: no study (there is a study of 007)",
        "patient ../B: rows 6, 7 not used: duplicates that disagree",
        'patient C: row 8 not used: age "old" is not a number',
        "row 9: no patient ID",
    ):
        assert fault in said
    rows = results(tmp_path)
    done = {name: row for name, row in rows.items() if row["status"] == "done"}
    assert set(done) == {"007", "0042", "../B"}
    table = (tmp_path / "cohort" / "out" / "results.csv").read_text(encoding="utf-8-sig")
    assert "t2.nii" in table and "broken.zip" in table and len(table.splitlines()) == 6
    assert [done[name]["eortc_recurrence_1y_lowest"] for name in ("007", "0042", "../B")] == [
        *("0.15", "0.24", "")
    ]
    for name, age in (("007", 50), ("0042", 60), ("../B", 67)):
        first = page_texts(tmp_path / "cohort" / "out" / done[name]["report"])[0]
        assert f"Age {age} years" in first and f"Patient ID {name}" in first

    assert rows["007"]["patient_name"] == "'=1+1"
    sheet = load_workbook(tmp_path / "cohort" / "out" / "results.xlsx").active
    (cells,) = (row for row in sheet if row[0].value == "007")
    assert (cells[1].value, cells[1].data_type) == ("=1+1", "s")
    assert cells[6].value == float(rows["007"]["mri_score"])


def test_a_second_run_does_only_what_is_missing_or_has_changed(batch, tmp_path):
    assert batch(ROWS, interrupt_at=2)[::2] == (130, ["0042", "007"])
    assert batch(ROWS)[::2] == (0, ["../B"])
    complete = results(tmp_path)
    assert batch(ROWS)[2] == [] and results(tmp_path) == complete and len(complete) == 3
    (tmp_path / "cohort" / "out" / complete["../B"]["report"]).unlink()
    assert batch([*ROWS[:2], "007;51;Ta", *ROWS[3:]])[2] == ["007", "../B"]


def test_a_table_without_ids_is_refused_before_any_work(batch):
    status, said, seen = batch(["age", "50"])
    assert (status, seen) == (1, []) and "no column is headed patient_id" in said


def test_text_cannot_become_a_formula_and_numbers_stay_numbers():
    written = csv_bytes([["=A1", "+1", "-x", "@y", "a;=b", "a-b", -0.5, None]])
    assert written.decode("utf-8-sig") == "'=A1,'+1,'-x,'@y,a;'=b,a-b,-0.5,\r\n"
