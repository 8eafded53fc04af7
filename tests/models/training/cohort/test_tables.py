import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from openpyxl import Workbook

from models.training.cohort import published
from models.training.cohort.cases import RECURRENCE, TISSUE, TableFaults
from models.training.cohort.tables import read_cohort
from study.clinical import ClinicalRecord
from study.errors import InputError
from study.simulation.demo import demo_examination
from study.simulation.dicom import write_study as write_dicom
from tests.cohorts import write_frame, write_lines, write_study
from tests.real_data import DATA, needs_real_data


def faults_of(question, table):
    with pytest.raises(TableFaults) as raised:
        read_cohort(question, table)
    return raised.value.lines


def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path):
    write_study(tmp_path / "scans" / "a", 0)
    write_study(tmp_path / "scans" / "b", 1)
    clean = write_lines(
        tmp_path / "clean.csv",
        "patient_id,study,recurrence,tumor_size_cm,grade",
        "007,scans/a,1,3.2,high",
        "007,scans/b,0,,low",
    )
    saved = write_lines(
        tmp_path / "saved.csv",
        "\ufeffFollow-up 2024;;;;;",
        "",
        "PATIENT ID;Study Folder;Outcome;Tumour size (cm);GRADE;Remarks",
        "007;Scans\\A;Yes;3,2;High;seen twice",
        ";;;;;",
        f"7;{tmp_path / 'scans' / 'b'};No recurrence;n/a;LOW;",
    )
    book = Workbook()
    book.active.append(["Patient", "Folder", "Recurrence", "Size (mm)", "Grade"])
    book.active.append(["007", "scans/a", True, 32, "HG"])
    book.active.append([7, "scans/b", False, None, "LG"])
    book.save(tmp_path / "saved.xlsx")

    def understood(table):
        return [
            (c.path, c.patient, c.label, c.record) for c in read_cohort(RECURRENCE, table).cases
        ]

    expected = understood(clean)
    assert expected[0][1:] == ("007", 1, ClinicalRecord(tumor_size_cm=3.2, grade_2004="high"))
    assert understood(saved) == understood(tmp_path / "saved.xlsx") == expected
    assert "Remarks" in read_cohort(RECURRENCE, saved).notes[0]


def test_every_fault_is_listed_with_its_row(tmp_path):
    for number, name in enumerate(("good", "other", "third", "cut")):
        write_study(tmp_path / name, number)
    shutil.copytree(tmp_path / "good", tmp_path / "copy")
    cut = tmp_path / "cut" / "t2.nii"
    cut.write_bytes(cut.read_bytes()[:200])
    (tmp_path / "sagittal").mkdir()
    image = sitk.GetImageFromArray(np.ones((5, 9, 9), np.float32))
    image.SetDirection((0, 0, 1, 1, 0, 0, 0, 1, 0))
    sitk.WriteImage(image, tmp_path / "sagittal" / "t2.nii")
    table = write_lines(
        tmp_path / "cohort.csv",
        "patient_id,study,recurrence,age",
        "A,good,1,60",
        "B,gone,maybe,old",
        ",other,0,60",
        "D,third,,60",
        "E,copy,0,60",
        "F,cut,0,60",
        "G,sagittal,0,60",
        "H,,0,60",
    )
    expected = [
        (3, 'recurrence "maybe"'),
        (3, 'age "old"'),
        (3, 'study "gone" is not found'),
        (4, "patient_id is missing"),
        (5, "recurrence is missing"),
        (6, "same images as row 2"),
        (7, "cut"),
        (8, "no single axial"),
        (9, "study is missing"),
    ]
    for line, (row, cause) in zip(faults_of(RECURRENCE, table), expected, strict=True):
        assert line.startswith(f"row {row}: ")
        assert cause in line


@pytest.mark.parametrize(
    ("question", "lines", "cause"),
    [
        (RECURRENCE, ["study,age", "a,60"], "no column named recurrence"),
        (RECURRENCE, ["study,recurrence"], "no row of values"),
        (TISSUE, ["file,label", "a.png,HGC"], "no column named patient_id"),
    ],
)
def test_a_table_that_lacks_a_column_or_rows_is_refused(tmp_path, question, lines, cause):
    with pytest.raises(InputError, match=cause):
        read_cohort(question, write_lines(tmp_path / "cohort.csv", *lines))


def test_dicom_names_the_patient_and_exposes_rows_that_were_swapped(tmp_path):
    demo = demo_examination()
    small = replace(demo.protocol, slices=3, t2_matrix=32, dwi_pixel_mm=8, b_values=(0, 800))
    for seed in (1, 2):
        examination = replace(demo, seed=seed, protocol=small)
        write_dicom(examination, ClinicalRecord(age=70, sex="female"), tmp_path / f"s{seed}")
    table = write_lines(tmp_path / "a.csv", "study,recurrence,age", "s1,1,", "s2,0,55")
    cases = read_cohort(RECURRENCE, table).cases
    assert [(case.patient, case.record.age, case.record.sex) for case in cases] == [
        ("SIMULATED-1", 70, "female"),
        ("SIMULATED-2", 55, "female"),
    ]
    write_lines(table, "study,recurrence,patient", "s1,1,SIMULATED-2", "s2,0,SIMULATED-1")
    assert ["by its files" in line for line in faults_of(RECURRENCE, table)] == [True, True]


def test_faults_of_frames_are_listed(tmp_path):
    write_frame(tmp_path / "a.png", 0)
    write_frame(tmp_path / "b.png", 1)
    for name in ("repeat.png", "stolen.png"):
        shutil.copy(tmp_path / "a.png", tmp_path / name)
    (tmp_path / "cut.png").write_bytes((tmp_path / "b.png").read_bytes()[:900])
    table = write_lines(
        tmp_path / "frames.csv",
        "file,label,patient,frame_number",
        "a.png,High-grade cancer,A,",
        "repeat.png,hgc,A,1",
        "stolen.png,HGC,B,",
        "cut.png,NST,B,",
        "b.png,CIS,B,2",
    )
    stolen, cut, label, number = faults_of(TISSUE, table)
    assert stolen == 'row 4: "stolen.png" holds the same images as row 2'
    assert cut.startswith("row 5: ")
    assert label == 'row 6: label "CIS" is not one of HGC, LGC, NST, NTL'
    assert number.startswith('row 6: frame_number "2" must be from 1 to 1')


def test_the_published_set_reads_as_downloaded(tmp_path):
    files = {
        "case_002_pt_003_frame_0009.png": "HGC/case_002_pt_003_frame_0009.png",
        "cys_case_2_pt5_1125.png": "NST/cys_case_2_pt5_1125.png",
        "case_012_pt_001_NST__frame_0001.png": "NST/case_012_pt_001_HLT__frame_0001.png",
        "cys_case_10_pt1_1625 (copy).png": "NTL/cys_case_10_pt1_1625 (copy).png",
    }
    lines = ["HLY,imaging type,tissue type,sub_dataset"]
    for seed, (name, place) in enumerate(files.items()):
        write_frame(tmp_path / place, seed)
        lines.append(f"{name},WLI,{place[:3]},train")
    cohort = read_cohort(TISSUE, write_lines(tmp_path / "annotations.csv", *lines))
    assert [case.path for case in cohort.cases] == [tmp_path / place for place in files.values()]
    assert cohort.patients == ["case 2", "case 2", "case 12", "case 10"]
    assert cohort.labels == [0, 2, 2, 3]


@needs_real_data
def test_the_names_of_the_real_frames_give_their_patients():
    with (DATA / "cystoscopy" / "labels.csv").open() as file:
        rows = [(Path(row["file"]).name, int(row["patient"][1:])) for row in csv.DictReader(file)]
    assert len(rows) == 1562
    assert all(published.is_published(name) for name, _ in rows)
    assert all(published.patient_of(name) == f"case {patient}" for name, patient in rows)
