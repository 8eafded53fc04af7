"""Previews the report, and saves, prints or archives exactly what was previewed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QStandardPaths, Qt, QTimer, Signal
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QFileDialog, QWidget

from app.report import pdf, pictures
from app.report.content import Report, Section, suggested_name
from app.report.letterhead import Letterhead, read_logo, store_letterhead, stored_letterhead
from app.window.predicting import Predicting
from app.window.report_dialog import PAGE_WIDTH, ReportDialog
from app.window.session import Session
from app.window.widgets import choose, counted
from app.window.worker import Job, Worker
from study.errors import InputError
from study.store.stored import State
from viewer.state import ReadingState

_PAUSE_MS = 150


class Exporting(QObject):
    """Lives as long as its dialog. What it has begun to write is finished without it."""

    notice = Signal(str)

    def __init__(
        self,
        session: Session,
        state: ReadingState,
        predicting: Predicting,
        worker: Worker,
        window: QWidget,
    ) -> None:
        super().__init__(window)
        self._session, self._state, self._predicting = session, state, predicting
        self._worker = worker
        self._preview: Job | None = None
        self._waiting = False
        self.report: Report | None = None
        self._letterhead, fault = _letterhead()
        self.dialog = dialog = ReportDialog(self._letterhead, state.identity_hidden, window)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._draw)
        self._fault = fault
        dialog.changed.connect(self._outdate)
        dialog.finished.connect(self._finish)
        dialog.save.clicked.connect(self._ask_for_file)
        dialog.print.clicked.connect(self._ask_for_printer)
        dialog.dicom.clicked.connect(self._ask_for_folder)
        dialog.choose_logo.clicked.connect(self._change_logo)
        predicting.changed.connect(self._follow_networks)
        dialog.open()
        self._draw()

    def save(self, path: Path) -> None:
        self._send("Writing the report", partial(_save, path))

    def print_on(self, printer: QPrinter) -> None:
        self._send("Printing", partial(_print, printer))

    def archive(self, folder: Path) -> None:
        self._send("Writing DICOM files", partial(_archive, folder))

    def _outdate(self) -> None:
        self.report = None
        self.dialog.set_ready(False)
        self._stop_preview()
        self._pause.start()

    def _follow_networks(self) -> None:
        if self._waiting != self._predicting.running:
            self._outdate()
            self._waiting = self._predicting.running

    def _draw(self) -> None:
        work, dialog = self._session.work, self.dialog
        if work is None:
            return
        concealed = self._state.overlays.concealed
        self._waiting = self._predicting.running
        wanted = not concealed and Section.NETWORKS not in dialog.options.left_out
        incomplete = wanted and self._waiting
        dialog.status.say(
            self._fault,
            "The networks’ results are hidden, so they are left out." * concealed,
            "The networks are still reading. Wait, or leave their results out." * incomplete,
        )
        dialog.set_ready(False)
        prediction = None if concealed else self._session.prediction(self._predicting.device)
        make = partial(
            Report,
            study=work.study,
            record=work.record,
            prediction=prediction,
            findings=work.findings,
            options=dialog.options,
        )
        width = round(PAGE_WIDTH * dialog.devicePixelRatioF())

        def draw(job: Job) -> tuple[Report, int]:
            report, count = make(), 0
            job.post(dialog.show_images, _image_titles(report))
            for count, image in enumerate(pdf.page_images(report, width, job.progress), 1):
                job.post(dialog.show_page, count - 1, image)
            return report, count

        def finish(drawn: tuple[Report, int]) -> None:
            dialog.keep_pages(drawn[1])
            self.report = None if incomplete else drawn[0]
            dialog.set_ready(not incomplete)

        self._preview = self._worker.submit("Drawing the preview", draw, finish, dialog.status.say)

    def _send(self, title: str, write: Callable[[Report, Job], str]) -> None:
        report, work, session, dialog = self.report, self._session.work, self._session, self.dialog
        if report is None:
            return

        def finish(message: str) -> None:
            if session.work is work and not report.options.anonymous:
                session.edit(State.REPORTED)
            self.notice.emit(message)
            dialog.close()

        def fail(message: str) -> None:
            dialog.status.say(message)
            dialog.set_ready(self.report is not None)
            if not dialog.isVisible():
                self.notice.emit(message)

        dialog.set_ready(False)
        self._worker.submit(title, partial(write, report), finish, fail)

    def _ask_for_file(self) -> None:
        if self.report:
            place = QStandardPaths.StandardLocation.DocumentsLocation
            path = Path(QStandardPaths.writableLocation(place), suggested_name(self.report))
            mode = QFileDialog.FileMode.AnyFile
            choose(self.dialog, "Save the report", mode, lambda paths: self.save(paths[0]), path)

    def _ask_for_folder(self) -> None:
        title, mode = "Folder for the DICOM files", QFileDialog.FileMode.Directory
        choose(self.dialog, title, mode, lambda paths: self.archive(paths[0]))

    def _ask_for_printer(self) -> None:
        if self.report:
            printer = QPrinter(QPrinter.PrinterMode.HighResolution)
            printer.setPageSize(pdf.page_size(self.report))
            printer.setDocName("Vesica report")
            dialog = QPrintDialog(printer, self.dialog)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.setOption(QPrintDialog.PrintDialogOption.PrintPageRange, False)
            dialog.finished.connect(lambda accepted: self.print_on(printer) if accepted else None)
            dialog.setModal(True)
            dialog.show()

    def _change_logo(self) -> None:
        def read(paths: list[Path]) -> None:
            dialog = self.dialog
            self._worker.submit(
                "", lambda job: read_logo(paths[0]), dialog.set_logo, dialog.status.say
            )

        if self.dialog.logo:
            self.dialog.set_logo(b"")
        else:
            choose(self.dialog, "Choose a logo", QFileDialog.FileMode.ExistingFile, read)

    def _stop_preview(self) -> None:
        self._pause.stop()
        if self._preview:
            self._preview.cancel()

    def _finish(self) -> None:
        self._stop_preview()
        self.report = None
        self.dialog.keep_pages(0)
        self._predicting.changed.disconnect(self._follow_networks)
        if (letterhead := self.dialog.options.letterhead) != self._letterhead:
            self._worker.submit(
                "", lambda job: store_letterhead(letterhead), None, self.notice.emit
            )
        # Behind whatever is still being written, whose outcome is yet to be told.
        self._worker.submit("", lambda job: None, self._go)

    def _go(self, _nothing: None) -> None:
        self.dialog.deleteLater()
        self.deleteLater()


def _letterhead() -> tuple[Letterhead, str]:
    try:
        return stored_letterhead(), ""
    except InputError as error:
        return Letterhead(), str(error)


def _image_titles(report: Report) -> dict[str, str]:
    places = {place.key: place.title for place in pictures.places(report)}
    return places | {f.key: pictures.frame_title(report, f) for f in pictures.frames(report)}


def _save(path: Path, report: Report, job: Job) -> str:
    pdf.write_report(report, path, job.progress)
    return f"The report is saved as {path}"


def _print(printer: QPrinter, report: Report, job: Job) -> str:
    printer.setFullPage(True)
    pdf.paint_report(report, printer, job.progress)
    return "The report has gone to the printer."


def _archive(folder: Path, report: Report, job: Job) -> str:
    from app.export.dicom import write_dicom

    written = write_dicom(report, folder, job.progress)
    return f"{counted(len(written), 'DICOM file')} saved in {folder}"
