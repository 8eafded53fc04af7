import pydicom
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from app.report.content import Section
from app.report.letterhead import stored_letterhead
from app.window.report_dialog import ReportDialog
from study.store.stored import State
from tests.app.window.reader import choose, text_of, wait_for


def test_the_choices_shape_the_preview_and_the_file(reading, frames, tmp_path):
    reading.drop(*frames[:2])
    reading.answer("Add to this study")
    dialog = reading.preview()
    before = dialog.pages[0].pixmap().toImage()
    dialog.sections[Section.RISK].click()
    assert not dialog.save.isEnabled()
    (unwanted,) = dialog.images.findItems("frame 1", Qt.MatchFlag.MatchContains)
    unwanted.setCheckState(Qt.CheckState.Unchecked)
    QTest.keyClicks(dialog.institution, "Test <b>Hospital")
    choose(dialog.paper, "Letter")
    dialog.choose_logo.click()
    reading.pick(frames[2])
    wait_for(lambda: dialog.logo and dialog.save.isEnabled())
    assert dialog.pages[0].pixmap().toImage() != before
    previewed = len(dialog.pages)
    reading.save_report(dialog, tmp_path / "report")

    pages, text = PdfReader(tmp_path / "report.pdf").pages, text_of(tmp_path / "report.pdf")
    assert len(pages) == previewed and round(pages[0].mediabox.height) == 792
    assert "Test <b>Hospital" in text and "EORTC" not in text
    pictured = " ".join(page.extract_text() for page in pages[1:]).replace("\t", " ")
    assert "frame 2" in pictured and "frame 1" not in pictured
    wait_for(lambda: stored_letterhead().logo)
    assert stored_letterhead().paper == "Letter"
    wait_for(lambda: not reading.window.findChildren(QDialog))


def test_a_copy_without_identity_is_not_the_report(reading, tmp_path):
    dialog = reading.preview()
    dialog.anonymous.click()
    wait_for(dialog.save.isEnabled)
    assert not dialog.dicom.isEnabled()
    reading.save_report(dialog, tmp_path / "copy.pdf")
    assert "P1" not in text_of(tmp_path / "copy.pdf")
    assert reading.session.work.stored.state is State.UNREAD


def test_the_report_waits_for_the_networks(reader, ward, hold, tmp_path):
    reader.drop(ward / "p1", settle=False)
    hold.wait_until_reached()
    reader.command("Export PDF")
    dialog = reader.dialog(ReportDialog)
    wait_for(lambda: dialog.pages and len(reader.window.status.jobs) == 1)
    assert not dialog.save.isEnabled() and "still reading" in dialog.status.text()
    hold.released.set()
    reader.save_report(dialog, tmp_path / "report.pdf")
    assert "Research score" in text_of(tmp_path / "report.pdf")


def test_hidden_results_stay_out_of_the_preview(reading, tmp_path):
    reading.command("Read first: hide results until asked")
    reading.save_report(reading.preview(), tmp_path / "report.pdf")
    assert "Research score" not in text_of(tmp_path / "report.pdf")


def test_a_failed_write_is_told_in_the_dialog(reading, tmp_path):
    dialog = reading.preview()
    (tmp_path / "link.pdf").symlink_to(tmp_path / "gone" / "report.pdf")
    reading.save_report(dialog, tmp_path / "link.pdf")
    assert "link.pdf" in dialog.status.text() and dialog.save.isEnabled()
    assert reading.session.work.stored.state is State.UNREAD


def test_it_prints(reading, tmp_path, monkeypatch):
    dialog = reading.preview()
    monkeypatch.chdir(tmp_path)
    dialog.print.click()
    printing = reading.dialog(QPrintDialog)
    printing.printer().setOutputFileName(str(tmp_path / "printed.pdf"))
    printing.done(QDialog.DialogCode.Accepted)
    reading.settle()
    assert "P1" in text_of(tmp_path / "printed.pdf")


def test_it_writes_dicom_into_the_source_study(reading, ward, tmp_path):
    reading.preview().dicom.click()
    reading.pick(tmp_path)
    source = pydicom.dcmread(next((ward / "p1").rglob("*.dcm")))
    written = [pydicom.dcmread(file) for file in tmp_path.rglob("*.dcm")]
    assert {image.StudyInstanceUID for image in written} == {source.StudyInstanceUID}
    assert f"{len(written)} DICOM files" in reading.window.notice.text
