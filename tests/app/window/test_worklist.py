import shutil
from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from app.window.actions import EARLIER
from app.window.pages import Page


def column(reader, name):
    model = reader.window.pages.worklist.model
    place = list(model.columns).index(name)
    return [model.index(row, place).data() for row in range(model.rowCount())]


@pytest.fixture
def listed(reader, ward):
    reader.command("Scan a folder of studies…")
    reader.pick(ward)
    return reader


def test_it_lists_sorts_and_searches(listed):
    worklist = listed.window.pages.worklist
    assert listed.window.pages.current is Page.WORKLIST
    assert column(listed, "ID") == ["P1", "P2", "P3", "P1"]
    assert set(column(listed, "Sequences")) == {"ADC, T2, DWI"}
    worklist.table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert column(listed, "ID") == ["P3", "P2", "P1", "P1"]
    QTest.keyClicks(worklist.search, "p1, test 2023")
    assert column(listed, "Date") == ["2023-04-05"] and worklist.count.text() == "1 of 4 studies"
    QTest.keyClick(worklist.search, Qt.Key.Key_Return)
    listed.settle()
    assert listed.session.study.examined == date(2023, 4, 5)


def test_keys_step_through_it_and_it_shows_how_far_each_reading_is(listed, tmp_path):
    listed.press("Ctrl+N")
    listed.press("Ctrl+N")
    listed.settle()
    assert listed.window.name.text() == "Test P2"
    listed.enter(t_stage="Ta")
    listed.press("Ctrl+B")
    listed.settle()
    assert not listed.window.menus.actions["Previous study"].isEnabled()
    listed.save_report(listed.preview(), tmp_path / "report.pdf")
    listed.press("Ctrl+L")
    listed.settle()
    assert column(listed, "Reading") == ["reported", "in progress", "unread", "unread"]
    listed.command("Hide identity")
    assert {*column(listed, "Patient"), *column(listed, "ID"), *column(listed, "Where")} == {"•••"}


def test_the_next_key_passes_a_study_that_cannot_be_opened(listed, sit_down, ward):
    sit_down().drop(ward / "p2")
    for shown, refused in (("P1", False), ("P1", True), ("P3", False)):
        listed.press("Ctrl+N")
        listed.settle()
        assert (listed.session.study.patient.id, bool(listed.window.notice.text)) == (
            shown,
            refused,
        )


def test_it_offers_the_patients_earlier_study(listed):
    listed.press("Ctrl+N")
    listed.settle()
    menu = listed.window.menus.menus[EARLIER]
    menu.aboutToShow.emit()
    (earlier,) = [action for action in menu.actions() if action.text()[:1].isdigit()]
    earlier.trigger()
    listed.settle()
    assert listed.state.earlier.examined == date(2023, 4, 5)


def test_opening_several_patients_lists_them_and_opens_none(reading, ward):
    reading.drop(ward / "p2", ward / "p3")
    assert reading.window.pages.current is Page.WORKLIST and column(reading, "ID") == ["P2", "P3"]
    assert reading.session.study.patient.id == "P1"


def test_a_dropped_folder_of_patients_names_what_it_skipped(reader, ward, tmp_path):
    for name in ("p2", "p3"):
        shutil.copytree(ward / name, tmp_path / name)
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04" + bytes(40))
    reader.drop(tmp_path)
    worklist = reader.window.pages.worklist
    assert (
        worklist.count.text() == "2 studies; 1 file skipped"
        and "cut.zip" in worklist.count.toolTip()
    )
    assert all(path.startswith(str(tmp_path / "p2")) for path in worklist.model.rows[0].paths)


def test_a_folder_without_studies_says_so(reader, tmp_path):
    reader.command("Scan a folder of studies…")
    reader.pick(tmp_path)
    assert tmp_path.name in reader.window.notice.text


def test_the_folder_is_remembered(listed, sit_down):
    listed.close()
    again = sit_down()
    again.press("Ctrl+L")
    again.settle()
    assert len(column(again, "ID")) == 4


def test_recent_studies_open_again(reading, sit_down, ward):
    reading.drop(ward / "p2")
    reading.close()
    again = sit_down()
    again.settle()
    recent = again.window.pages.welcome.recent
    assert [recent.item(row).text()[:7] for row in range(recent.count())] == ["Test P2", "Test P1"]
    where = recent.visualItemRect(recent.item(1)).center()
    QTest.mouseClick(recent.viewport(), Qt.MouseButton.LeftButton, pos=where)
    again.settle()
    assert again.window.name.text() == "Test P1"
