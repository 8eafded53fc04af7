"""The reader's corrections of which series is which."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.window.series_dialog import SeriesDialog
from app.window.session import Session
from study.errors import InputError
from study.series import Role, Series
from viewer.state import ReadingState


class Roles(QObject):
    failed = Signal(str)

    def __init__(self, session: Session, state: ReadingState, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._state, self._window = session, state, window
        self.dialog: SeriesDialog | None = None
        state.choice_made.connect(self.give)

    def give(self, role: Role, series: Series) -> None:
        work = self._session.work
        if work is None or series not in work.study.series + work.study.offered:
            return
        try:
            self._session.change_inputs(work.with_role(role, series))
        except InputError as error:
            self._fill(str(error)) if self.dialog else self.failed.emit(str(error))
        else:
            self._fill()

    def show_dialog(self, skipped: bool = False) -> None:
        self.dialog = SeriesDialog(self._window)
        self.dialog.role_given.connect(self.give)
        self.dialog.reset_asked.connect(self._reset)
        self.dialog.finished.connect(self._forget)
        self.dialog.tabs.setCurrentIndex(skipped)
        self._fill()
        self.dialog.open()

    def _reset(self) -> None:
        if work := self._session.work:
            self._session.change_inputs(work.without_roles())
            self._fill()

    def _fill(self, fault: str = "") -> None:
        if self.dialog and self._session.work:
            self.dialog.show_work(self._session.work, self._state.identity_hidden, fault)

    def _forget(self) -> None:
        if self.dialog:
            self.dialog.deleteLater()
        self.dialog = None
