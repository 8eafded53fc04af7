"""Saves work as it changes. What cannot be written is kept and tried again, never dropped."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from app.window.worker import Worker
from study.errors import InputError
from study.series import Study
from study.store import database
from study.store.claim import Claim
from study.store.stored import Stored
from study.store.work import Work, erase

_RETRY_MS = 2000


class Saving(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.unsaved: dict[str, Stored] = {}
        self.fault = ""
        self.worker = Worker("store", self)
        self._writing = False
        self._claims: dict[str, Claim] = {}
        self._in_use: Collection[str] = ()
        self._retry = QTimer(self, singleShot=True, interval=_RETRY_MS)
        self._retry.timeout.connect(self._write)

    def claim(self, study: Study, beside: Study | None) -> None:
        """Raises `InputError` where another window has the study."""
        if study.key not in self._claims:
            self._claims[study.key] = Claim(study)
        self.keep_only(study, beside)

    def keep_only(self, *studies: Study | None) -> None:
        """Other studies are free for other windows as soon as they are saved."""
        self._in_use = {study.key for study in studies if study}
        self._release()

    def save(self, work: Work) -> None:
        if not work.unreadable:
            self.unsaved[work.study.key] = work.stored
            self._write()

    def erase(
        self, key: str, done: Callable[[None], object], failed: Callable[[str], object]
    ) -> None:
        self.unsaved.pop(key, None)
        self.worker.submit("", lambda job: erase(key), done, failed)

    def flush(self) -> str:
        """Writes now, for closing. Returns why it could not."""
        self.worker.wait()
        try:
            if self.unsaved:
                database.write(self.unsaved)
        except InputError as error:
            return str(error)
        self.unsaved = {}
        return ""

    def close(self) -> None:
        self._retry.stop()
        self.worker.close()
        self.unsaved = {}
        self.keep_only()

    def _write(self) -> None:
        if not self.unsaved and self.fault:
            self.fault = ""
            self.changed.emit()
        elif self.unsaved and not self._writing:
            self._writing, batch = True, dict(self.unsaved)
            self.worker.submit(
                "", lambda job: database.write(batch), partial(self._written, batch), self._failed
            )

    def _written(self, batch: dict[str, Stored], _nothing: None) -> None:
        self.unsaved = {key: new for key, new in self.unsaved.items() if new is not batch.get(key)}
        self._writing, self.fault = False, ""
        self._release()
        self._write()
        self.changed.emit()

    def _failed(self, message: str) -> None:
        self._writing, self.fault = False, message
        self._retry.start()
        self.changed.emit()

    def _release(self) -> None:
        for key in self._claims.keys() - {*self._in_use, *self.unsaved}:
            self._claims.pop(key).release()
