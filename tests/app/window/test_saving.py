import shutil
import sqlite3

import numpy as np
import pytest
import SimpleITK

from study.series import Role
from study.store import database
from study.store.stored import Stored
from study.store.work import recall
from tests.app.window.reader import wait_for
from tests.viewer.screen import drag
from viewer.state import Tool


@pytest.fixture
def disk(monkeypatch):
    """While `full`, SQLite can add no page to any file."""

    class Disk:
        full = True

    connect = sqlite3.connect

    def limited(*arguments, **options):
        connection = connect(*arguments, **options)
        if Disk.full and arguments[0].suffix:
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)
    return Disk


def test_what_is_measured_on_a_volume_is_saved(reader, tmp_path):
    values = np.random.default_rng(0).random((5, 40, 40), np.float32)
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(values), tmp_path / "t2.nii.gz")
    reader.drop(tmp_path / "t2.nii.gz")
    view = reader.window.pages.area.frames[reader.state.active].view
    wait_for(lambda: view.sight)
    for row, tool in enumerate((Tool.RULER, Tool.TWO_AXES, Tool.ELLIPSE, Tool.FREEHAND), 1):
        reader.state.set_tool(tool)
        drag(view.viewport(), (300, 100 * row), (360, 100 * row), (360, 100 * row + 50))
    reader.command("Add a lesion")
    reader.command("Keep as key image")
    reader.settle()
    findings = database.read(reader.session.study.key).findings
    assert findings == reader.state.history.current and len(findings.measurements) == 4


def test_all_work_returns_from_another_path(reading, sit_down, ward, frames, tmp_path):
    stick = shutil.copy(frames[0], tmp_path)
    reading.enter(age="", t_stage="T1", last_cystoscopy="2025-01-30")
    low = next(series for series in reading.session.study.series if series.b_value == 50)
    reading.state.drop(low, reading.state.panes[2])
    reading.command("Add a lesion")
    reading.drop(stick)
    reading.answer("Add to this study")
    work = reading.session.work
    reading.close()
    (tmp_path / frames[0].name).unlink()

    again = sit_down()
    again.drop(shutil.make_archive(tmp_path / "moved", "zip", ward / "p1"))
    assert again.session.record == work.record and again.form.fields["age"].text() == ""
    assert again.state.history.current == work.findings and len(work.findings.lesions) == 1
    assert again.state.study.chosen[Role.DWI].b_value == 50
    assert (again.state.study.clips[0].read(0) == work.study.clips[0].read(0)).all()
    assert recall(work.found).stored == work.stored


def test_a_full_disk_is_announced_and_loses_nothing(reading, ward, disk):
    window, key = reading.window, reading.session.study.key
    reading.write_impression("long " * 5000)
    wait_for(lambda: "full" in window.unsaved.text)
    reading.drop(ward / "p2")
    reading.drop(ward / "p1")
    assert reading.state.history.current.impression == "long " * 5000
    assert not window.close()
    assert "cannot be saved" in reading.answer("Cancel")
    disk.full = False
    wait_for(lambda: not window.unsaved.text)
    assert database.read(key).findings.impression == "long " * 5000


def test_two_windows_save_side_by_side_but_never_share_a_study(reading, sit_down, ward):
    second = sit_down()
    second.drop(ward / "p2")
    second.drop(ward / "p1")
    assert "another Vesica window" in second.window.notice.text
    for count in range(20):
        for each in (reading, second):
            each.write_impression(f"{each.session.study.patient.id} {count}")
    for each, expected in ((reading, "P1 19"), (second, "P2 19")):
        each.settle()
        assert database.read(each.session.study.key).findings.impression == expected
    reading.command("Close the study")
    second.drop(ward / "p1")
    assert second.state.history.current.impression == "P1 19"


def test_deleting_leaves_no_trace_of_that_study_alone(reading, ward, frames, home):
    reading.write_impression("first secret")
    reading.drop(ward / "p2", *frames)
    reading.answer("Add to this study")
    reading.write_impression("second secret")
    key = reading.session.study.key
    reading.command("Delete its stored data…")
    reading.answer("Delete")
    assert reading.session.study is None and database.read(key) == Stored()
    kept = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"first secret" in kept and b"second secret" not in kept and b"Test P2" not in kept
    assert not list(home.rglob("*.png"))


def test_what_cannot_be_read_is_not_written_over(reading, ward):
    reading.write_impression("kept")
    reading.command("Close the study")
    reading.settle()
    with sqlite3.connect(database.database_file()) as connection:
        connection.execute("UPDATE work SET document = document || '!'")
    connection.close()
    damaged = database.database_file().read_bytes()
    reading.drop(ward / "p1")
    reading.write_impression("other")
    reading.settle()
    assert "damaged" in reading.window.unsaved.text
    assert b"kept" in damaged and b"kept" in database.database_file().read_bytes()


def test_the_layout_is_remembered(reading, sit_down):
    reading.press("Ctrl+4")
    reading.command("Cool")
    reading.window.opacity.setValue(30)
    reading.window.panel.sections["risk"].heading.click()
    reading.close()
    again = sit_down()
    overlays = again.state.overlays
    assert (again.state.layout, overlays.colour_map, overlays.opacity) == (4, "Cool", 0.3)
    assert not again.window.panel.risk.isVisibleTo(again.window.panel)
