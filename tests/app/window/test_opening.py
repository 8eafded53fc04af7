import shutil
import threading
from datetime import date

import numpy as np
import pytest
import SimpleITK
from PySide6.QtWidgets import QLabel, QMessageBox

from app.window import identity, opening
from app.window.pages import Page
from app.window.series_dialog import SeriesDialog
from study.series import Patient, Role
from tests.app.window.reader import choose, text_of, wait_for
from tests.app.window.studies import write_dicom_frame, write_mri


def test_a_folder_opens_off_the_gui_thread_with_progress(reader, ward, monkeypatch):
    threads, go_on, open_paths = [], threading.Event(), opening.open_paths

    def slow(paths, progress):
        threads.append(threading.current_thread())
        progress("Indexing", 3, 4)
        go_on.wait(60)
        return open_paths(paths, progress)

    monkeypatch.setattr(opening, "open_paths", slow)
    status = reader.window.status
    assert reader.window.pages.current is Page.WELCOME
    reader.drop(ward / "p2", settle=False)
    wait_for(lambda: (status.task.text(), status.progress.value()) == ("Indexing", 75))
    go_on.set()
    reader.settle()
    assert threads[0] is not threading.main_thread()
    assert reader.window.name.text() == "Test P2" and not status.progress.isVisible()


def test_bad_input_gets_one_message_and_leaves_the_study(reading, frames, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "letter.txt").write_text("Dear colleague")
    (tmp_path / "cut.png").write_bytes(frames[0].read_bytes()[:2000])
    (tmp_path / "cut.zip").write_bytes(b"PK\x03\x04" + bytes(40))
    work, result = reading.session.work, reading.session.mri
    for name in ("empty", "letter.txt", "cut.png", "cut.zip", "absent"):
        reading.drop(tmp_path / name)
        assert name in reading.window.notice.text and "went wrong" not in reading.window.notice.text
        assert not reading.dialogs(QMessageBox)
        assert (reading.session.work, reading.session.current_mri) == (work, result)
        assert reading.state.study is work.study


def test_loose_images_join_only_when_the_reader_says_so(reading, frames):
    reading.drop(*frames)
    assert "Test P1" in reading.answer("Cancel")
    assert reading.session.study.clips == ()

    reading.drop(*frames[:2])
    reading.answer("Add to this study")
    assert len(reading.session.frames) == len(reading.session.study.clips) == 2

    reading.drop(frames[0])
    assert "already" in reading.window.notice.text

    reading.drop(frames[2])
    reading.answer("Open on their own")
    assert reading.session.study.patient.id == "" and len(reading.session.frames) == 1


def test_images_in_the_studys_folder_are_asked_about_too(reader, ward, frames, tmp_path):
    shutil.copytree(ward / "p1", tmp_path / "disc")
    shutil.copy(frames[0], tmp_path / "disc")
    reader.drop(tmp_path / "disc")
    assert reader.session.study.clips == ()
    reader.answer("Add to this study")
    assert len(reader.session.study.clips) == 1


def test_a_question_about_one_patient_is_not_answered_for_the_next(reading, ward, frames):
    reading.drop(*frames)
    reading.dialog(QMessageBox)
    reading.window.opening.open([ward / "p2"])
    reading.settle()
    assert not reading.dialogs(QMessageBox) and reading.session.study.clips == ()


def test_dicom_frames_join_their_own_patient_alone(reading, tmp_path):
    foreign = write_dicom_frame(tmp_path / "foreign.dcm", "P2")
    reading.press("Ctrl+I")
    reading.pick(foreign)
    assert "not this patient" in reading.window.notice.text and not reading.dialogs(QMessageBox)

    reading.drop(write_dicom_frame(tmp_path / "own.dcm", "P1"))
    assert "same patient" in reading.answer("Add to this study")
    assert len(reading.session.frames) == 1

    reading.drop(foreign)
    assert reading.window.name.text() == "Test P2" and not reading.session.study.series


def test_an_attached_file_can_be_removed(reading, frames, home):
    reading.drop(*frames[:2])
    reading.answer("Add to this study")
    reading.window.pages.cystoscopy.keep.click()
    reading.command("Remove this cystoscopy file…")
    reading.answer("Remove")
    wait_for(lambda: len(list(home.rglob("*.png"))) == 1)
    assert len(reading.session.frames) == len(reading.session.work.stored.attached) == 1
    assert reading.session.work.findings.frames == () and frames[0].exists()


def test_roles_are_explained_and_can_be_changed(reading):
    study = reading.session.study
    low = next(series for series in study.series if series.b_value == 50)
    row = study.series.index(low)
    reading.press("Ctrl+R")
    dialog = reading.dialog(SeriesDialog)
    assert low.role_reason and low.role_reason in dialog.table.item(row, 3).text()
    choose(dialog.table.cellWidget(row, 2), "DWI, network input")
    reading.settle()
    assert reading.state.panes[2].stack.series.b_value == 50
    assert reading.session.current_mri.sequences[Role.DWI].series.b_value == 50
    dialog.reset.click()
    reading.settle()
    assert reading.session.current_mri.sequences[Role.DWI].series.b_value == 800


def test_skipped_files_are_listed(reader, ward, tmp_path):
    shutil.copytree(ward / "p1", tmp_path / "disc")
    (tmp_path / "disc" / "letter.txt").write_text("Dear colleague")
    reader.drop(tmp_path / "disc")
    assert reader.window.status.skipped.text() == "1 file skipped"
    reader.window.status.skipped.click()
    assert "letter.txt" in reader.dialog(SeriesDialog).skipped.toPlainText()


def test_only_the_same_patients_earlier_study_hangs_beside(reading, ward):
    for other in ("p2", "p1"):
        reading.command("From a folder…")
        reading.pick(ward / other)
        assert reading.state.earlier is None and other in reading.window.notice.text
    reading.command("From a folder…")
    reading.pick(ward / "p1 earlier")
    assert reading.state.earlier.examined == date(2023, 4, 5)
    assert len(reading.state.shown) == 6
    reading.drop(ward / "p2")
    assert reading.state.earlier is None


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (Patient(id="7", name="TEST A"), True),
        (Patient(id="7"), True),
        (Patient(id="07", name="Test^A"), False),
        (Patient(id="7", name="Test^B"), False),
        (Patient(id="7", name="Test^A", birth_date=date(1951, 1, 1)), False),
    ],
)
def test_the_same_patient_has_the_same_id_and_nothing_against_it(other, same):
    one = Patient(id="7", name="Test^A", birth_date=date(1950, 1, 1))
    assert identity.same_patient(one, other) is same
    assert not identity.same_patient(Patient(), Patient())


def test_a_name_stays_text_and_can_be_hidden(reader, tmp_path):
    name = "<h1>Zoë</h1>^&" + "W" * 40
    reader.drop(write_mri(tmp_path / "study", 5, PatientName=name, PatientID="SECRET"))
    window = reader.window
    assert window.name.text() == name.replace("^", " ") and window.width() == 1366

    def all_text():
        labels = [label.text() for label in window.findChildren(QLabel)]
        recent = [action.text() for action in window.menus.menus["File/Open recent"].actions()]
        return " ".join(
            [*labels, *recent, window.windowTitle(), window.pages.welcome.recent.item(0).text()]
        )

    assert "Zoë" in all_text() and "SECRET" in all_text()
    reader.press("Ctrl+Shift+H")
    assert "Zoë" not in all_text() and "SECRET" not in all_text()


def test_the_names_of_volumes_are_hidden_with_the_identity(reader, tmp_path):
    def texts():
        window = reader.window
        strip, table = window.pages.strip, window.roles.dialog.table
        shown = [label.text() + label.toolTip() for label in window.findChildren(QLabel)]
        tips = [strip.item(row).toolTip() for row in range(strip.count())]
        return " ".join(shown + tips + [table.item(row, 0).text() for row in range(2)])

    for seed, name in enumerate(("Secret_t2.nii", "Secret_mask.nii")):
        values = np.random.default_rng(seed).random((5, 40, 40), np.float32)
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(values), tmp_path / name)
    reader.drop(tmp_path)
    reader.state.show(next(s for s in reader.session.study.series if "mask" in s.description))
    wait_for(lambda: reader.state.active.stack.window)
    reader.command("Keep as key image")
    for hidden in (False, True):
        reader.state.set_identity_hidden(hidden)
        reader.command("Series and roles…")
        assert ("Secret" in texts()) is not hidden
        reader.window.roles.dialog.close()
    reader.save_report(reader.preview(), tmp_path / "copy.pdf")
    text = text_of(tmp_path / "copy.pdf")
    assert "Key image 1" in text and "Secret" not in text
