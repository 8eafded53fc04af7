import zipfile

import pytest
from openpyxl import Workbook

from study import table
from study.errors import InputError
from study.table import read_table

COLUMNS = {"patient_id": ("patient",), "size_cm": (), "site": ()}


def read(tmp_path, content):
    path = tmp_path / "cases.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, COLUMNS)


def cells(found):
    return [[row.text(name) for name in COLUMNS] for row in found.rows]


@pytest.mark.parametrize(
    "content",
    [
        'patient_id,size_cm,site\n007,"3,2",Gießen\n',
        "Cohort, 2024\n\nPatient ID;Size (cm);SITE;\r\n007; 3,2 ;Gießen;\r\n;;;\r\n",
        "sep=;\npatient;size_cm;site\n007;3,2;Gießen".encode("cp1252"),
        "patient_id\tsize_cm\tsite\n007\t3,2\tGießen\n".encode("utf-16"),
        "site|patient_id|size_cm\rGießen|007|3,2\r".encode("utf-8-sig"),
        "patient_id;size;site\n;(cm);-\n007;3,2;Gießen\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert cells(read(tmp_path, content)) == [["007", "3,2", "Gießen"]]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    found = read(tmp_path, 'Title\npatient,site\na,"two\nlines"\n\npatient,site\nb,x\n')
    assert [(row.number, row.text("patient_id")) for row in found.rows] == [(3, "a"), (6, "b")]


def test_another_unit_is_another_column(tmp_path):
    found = read(tmp_path, "patient,size (mm),Site (left/right)\na,32,left\n")
    assert (found.columns, found.ignored) == (("patient_id", "site"), ("size (mm)",))


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Cases")
    for row in (["Cohort"], [], ["Patient", "size_cm"], [123, 3.2, None, "checked"], ["0042", 2.0]):
        sheet.append(row)
    sheet["A4"].number_format = "00000"
    book.save(tmp_path / "cases.xlsx")
    found = read_table(tmp_path / "cases.xlsx", COLUMNS)
    assert cells(found) == [["00123", "3.2", ""], ["0042", "2", ""]]
    assert found.rows[0].number == 4

    book.copy_worksheet(sheet)
    book.save(tmp_path / "cases.xlsx")
    with pytest.raises(InputError, match="sheets Cases and Cases Copy"):
        read_table(tmp_path / "cases.xlsx", COLUMNS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n\n", "empty"),
        ("a,b\n1,2\n", "headings patient_id, size_cm, site"),
        ("patient,patient_id\n1,2\n", "both give patient_id"),
        ("patient,size_cm\na,1\nb,3,2\n", "row 3: more cells than headings"),
        ('patient,site\na,"open\nb,x\n', "row 2 cannot be read"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), "not a table"),
        (b"PK\x03\x04 cut short", "not a readable xlsx"),
    ],
)
def test_a_faulty_table_names_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(tmp_path, content)
    assert refusal.value.source.endswith("cases.csv")


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 10)
    assert read(tmp_path, "patient;site\n" + ";\n" * 99 + "a;b\n").rows[0].number == 101
    with pytest.raises(InputError, match="more than 10 rows"):
        read(tmp_path, "patient\n" + "a\n" * 10)
    monkeypatch.setattr(table, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(tmp_path, "a" * 2**21)
    monkeypatch.setattr(table, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2**21))
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        read_table(tmp_path / "big.xlsx", COLUMNS)
