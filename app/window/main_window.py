"""The window. It makes the parts and joins them; each part has its own file."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QMainWindow, QSizePolicy, QSlider, QWidget

from app.window import actions, identity, preferences
from app.window.files import Files
from app.window.menus import Menus
from app.window.opening import Opening
from app.window.pages import Page, Pages
from app.window.panels.side_panel import SidePanel
from app.window.predicting import Predicting
from app.window.results import Results
from app.window.roles import Roles
from app.window.saving import Saving
from app.window.session import Session
from app.window.status import Notice, StatusBar
from app.window.theme import style_sheet
from app.window.widgets import Line, ask, counted, having, stack
from app.window.worker import Collector, Worker
from study.clinical import ClinicalRecord
from study.virads import timing_cautions
from viewer.lesion_panel import LesionPanel
from viewer.state import ReadingState


class MainWindow(QMainWindow):
    def __init__(self, device: str = "auto", weights: Sequence[Path] = ()) -> None:
        super().__init__()
        self.setWindowTitle("Vesica")
        self.setAcceptDrops(True)
        self._collector = Collector(self)
        self.session, self.state = Session(), ReadingState()
        self.session.switched.connect(self._switch_study)
        self.saving = Saving(self)
        self.opening = Opening(self.session, self.state, self.saving, self)
        self.predicting = Predicting(self.session, device, weights, self)
        self.roles = Roles(self.session, self.state, self)
        self.lesions = LesionPanel(self.state)
        self.panel = SidePanel(self.lesions)
        self.pages = Pages(self.state, self.panel)
        self.results = Results(self.session, self.state, self.predicting, self.panel)
        self.files = Files(self)
        self._exports = Worker("export", self)
        self._workers = (
            self.opening.worker,
            self.opening.attaching.worker,
            self._exports,
            self.pages.worklist.worker,
            self.predicting.worker,
        )
        self._abandoning = False
        self._lay_out()
        self.setStyleSheet(style_sheet())
        self._connect()
        self.resize(1366, 768)
        if not preferences.restore(self):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.files.read_store()
        self._show_identity()
        self._refresh()

    def export(self) -> None:
        from app.window.exporting import Exporting

        if self.panel.form.faults:
            self.panel.show_form()
            self.notice.alarm("Correct or clear the refused entry in the form first.")
            return
        export = Exporting(self.session, self.state, self.predicting, self._exports, self)
        export.notice.connect(self.notice.tell)

    def cancel(self) -> None:
        """The nearest thing first: what is being drawn or shown, then what is being worked on."""
        state = self.state
        if self.notice.text:
            self.notice.clear()
        elif not (state.cine or state.cursor_shown or state.selected_measurement or _dragging()):
            self.status.cancel_jobs()
        state.cancel()

    def add_lesion(self) -> None:
        self.state.add_lesion()
        self.panel.show_findings()

    def add_key_image(self) -> None:
        self.state.add_key_image()
        self.panel.show_findings()

    def go_to_peak(self) -> None:
        self._show_panes()
        self.results.go_to_peak()

    def set_full_screen(self, _full: bool) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.opening.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.isHidden():
            return
        if not self._abandoning and (fault := self.saving.flush()):
            question = "Your latest changes cannot be saved. Quit and lose them?"
            ask(self, question, fault, {"Quit and lose them": self._abandon})
            event.ignore()
            return
        self._close_dialogs()
        preferences.store(self)
        self.hide()
        self.predicting.cancel()
        self._exports.wait()
        for worker in self._workers:
            worker.close()
        self.saving.close()
        self.state.close()
        self._collector.close()

    def _lay_out(self) -> None:
        self.notice, self.unsaved = Notice(), Notice(closable=False)
        centre = QWidget()
        stack(centre, self.unsaved, self.notice, self.pages, spacing=0).setStretch(2, 1)
        self.setCentralWidget(centre)
        self.status = StatusBar(self._workers)
        self.setStatusBar(self.status)
        self.name, self.particulars, patient = Line(tone="heading"), Line(tone="muted"), QWidget()
        stack(patient, self.name, self.particulars, spacing=0).setContentsMargins(8, 0, 8, 0)
        patient.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.opacity = having(QSlider(Qt.Orientation.Horizontal), minimum=10, maximum=100)
        self.opacity.setValue(round(100 * self.state.overlays.opacity))
        self.opacity.setFixedWidth(76)
        self.opacity.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.opacity.setToolTip("Heatmap opacity")
        self.opacity.setAccessibleName("Heatmap opacity")
        self.menus = Menus(self, actions.table(self), {"patient": patient, "opacity": self.opacity})
        self.pages.welcome.offer(*(self.menus.actions[title] for title in actions.WELCOME))

    def _connect(self) -> None:
        session, state, pages, predicting = self.session, self.state, self.pages, self.predicting
        attaching = self.opening.attaching
        for part in (self.opening, attaching, predicting, self.roles, pages.worklist):
            part.failed.connect(self.notice.alarm)
        for teller in (attaching, predicting):
            teller.notice.connect(self.notice.tell)
        attaching.attached.connect(lambda: pages.go(Page.CYSTOSCOPY))
        session.inputs_changed.connect(self._change_inputs)
        session.edited.connect(self.saving.save)
        self.saving.changed.connect(self._show_unsaved)
        self.panel.form.edited.connect(self._edit_record)
        state.history.edited.connect(lambda findings: session.edit(findings=findings))
        state.hovered.connect(self.status.pointed.setText)
        state.identity_toggled.connect(self.notice.clear)
        state.identity_toggled.connect(self._show_identity)
        for event in (state.changed, state.history.changed, self.results.changed):
            event.connect(self._refresh)
        pages.changed.connect(self._follow_page)
        pages.worklist.model.modelReset.connect(self._refresh)
        pages.cystoscopy.frame_changed.connect(self.results.follow_frame)
        pages.cystoscopy.mark_wanted.connect(predicting.read_frame)
        self.lesions.navigated.connect(self._show_panes)
        self.opacity.valueChanged.connect(lambda percent: state.overlays.set_opacity(percent / 100))
        self.status.skipped.clicked.connect(lambda: self.roles.show_dialog(skipped=True))
        self.menus.menus[actions.EARLIER].aboutToShow.connect(self.files.list_earlier)

    def _switch_study(self) -> None:
        work = self.session.work
        self.predicting.cancel()
        self.state.open(self.session.study, work.findings if work else None)
        self.panel.form.show_record(self.session.record)
        self._close_dialogs()
        self.notice.clear()
        self._show_record()
        self._show_identity()
        self._show_unsaved()
        if work:
            area = self.pages.area
            self.predicting.start_once(lambda: area.settled or not area.isVisible())

    def _change_inputs(self) -> None:
        if study := self.session.study:
            self.state.update_study(study)
            self.predicting.start()

    def _edit_record(self, record: ClinicalRecord) -> None:
        self.session.set_record(record)
        self._show_record()

    def _show_record(self) -> None:
        record, study = self.session.record, self.session.study
        self.panel.risk.show_record(record)
        self.lesions.set_cautions(timing_cautions(record, study.examined if study else None))

    def _show_identity(self) -> None:
        study = self.session.study
        hidden = self.state.identity_hidden
        self.name.setText(identity.name(study, hidden) if study else "")
        self.particulars.setText(identity.particulars(study, hidden) if study else "")
        self.pages.worklist.model.hide_identity(hidden)
        self.files.show_recent()

    def _show_unsaved(self) -> None:
        work = self.session.work
        if work and work.unreadable:
            self.unsaved.alarm(f"Nothing that you enter for this study is saved. {work.unreadable}")
        elif fault := self.saving.fault:
            self.unsaved.alarm(f"Not saved yet. Vesica keeps your changes and tries again. {fault}")
        else:
            self.unsaved.clear()

    def _show_panes(self) -> None:
        if self.pages.current is not Page.VOLUME:
            self.pages.go(Page.MRI)

    def _follow_page(self) -> None:
        self.results.follow_page(cystoscopy=self.pages.current is Page.CYSTOSCOPY)

    def _refresh(self) -> None:
        self.menus.refresh()
        self.opacity.setEnabled(self.menus.actions["Show heatmaps"].isEnabled())
        self.status.show_device(self.predicting.device, self.predicting.device_name)
        skipped = len(self.session.work.skipped) if self.session.work else 0
        self.status.skipped.setText(f"{counted(skipped, 'file')} skipped")
        self.status.skipped.setVisible(bool(skipped))

    def _close_dialogs(self) -> None:
        """A question about one study must never be answered for the next."""
        for dialog in self.findChildren(QDialog):
            dialog.close()
        if popup := QApplication.activePopupWidget():
            popup.close()

    def _abandon(self) -> None:
        self._abandoning = True
        self.close()


def _dragging() -> bool:
    return QApplication.mouseButtons() != Qt.MouseButton.NoButton
