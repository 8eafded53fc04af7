"""Slow work, such as decoding pixels, kept off the GUI thread."""

import logging
from collections.abc import Callable, Hashable
from threading import Lock, Thread
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from study.errors import InputError
from viewer.state import ReadingState

_Result = TypeVar("_Result")
_Job = tuple[Callable[[], Any], Callable[[Any], object], Callable[[str], object] | None]

_log = logging.getLogger(__name__)


class Loader(QObject):
    """Runs the newest job first, in a thread that lives only while there is work.

    Nothing that was asked for in one study is delivered once another is open.
    """

    _finished = Signal(object)

    def __init__(self, state: ReadingState, parent: QObject) -> None:
        super().__init__(parent)
        self._lock = Lock()
        self._waiting: dict[Hashable, _Job] = {}
        self._thread: Thread | None = None
        self._generation = 0
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        state.opened.connect(self.forget)
        state.closing.connect(self._close)

    def submit(
        self,
        key: Hashable,
        work: Callable[[], _Result],
        done: Callable[[_Result], object],
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """It replaces a job of the same key that has not started."""
        with self._lock:
            if self._closed:
                return
            self._waiting.pop(key, None)
            self._waiting[key] = work, done, failed
            if self._thread is None:
                self._thread = Thread(target=self._run, name="viewer-loader", daemon=True)
                self._thread.start()

    def forget(self) -> None:
        with self._lock:
            self._waiting.clear()
            self._generation += 1

    def _close(self) -> None:
        self._closed = True
        self.forget()
        if thread := self._thread:
            thread.join()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return
                (work, done, failed), generation = self._waiting.popitem()[1], self._generation
            try:
                outcome: tuple[Any, Any] = done, work()
            except InputError as error:
                outcome = failed, error.cause
            except Exception as error:
                # Only the type is logged: the text may hold a path with a patient's name.
                _log.error("Reading for the viewer failed with %s", type(error).__name__)
                outcome = failed, f"an unexpected {type(error).__name__} stopped it"
            self._finished.emit((generation, *outcome))

    def _deliver(self, outcome: tuple[int, Callable[[Any], object] | None, Any]) -> None:
        generation, receiver, value = outcome
        if receiver and generation == self._generation:
            receiver(value)
