"""Long work, off the GUI thread. A cancelled job is never heard from again."""

import gc
import logging
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.importing import importing_engine
from study.errors import InputError
from study.progress import Cancelled

_Result = TypeVar("_Result")
_SECONDS_BETWEEN_REPORTS = 0.05
_SECONDS_BETWEEN_BATCHES = 0.15


class Job:
    """Cancelling and delivery both happen in the GUI thread, so nothing slips between them."""

    def __init__(self, worker: "Worker", title: str) -> None:
        self.status = (title, 0, 0)
        """What is being done, how much of it, and of how much. Without a title it is not shown."""
        self.cancelled = False
        self._worker = worker
        self._reported = 0.0

    def progress(self, what: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        if self.status[0]:
            self.status = (what, done, total)
            if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
                self._reported = time.monotonic()
                self.post(self._worker.changed.emit)

    def post(self, callback: Callable[..., object], *arguments: object) -> None:
        """From the work: has the GUI thread call this, unless the job is cancelled by then."""
        self._worker.posted.emit(self, partial(callback, *arguments))

    def stream(
        self, items: Iterable[_Result], take: Callable[[list[_Result]], object]
    ) -> list[_Result]:
        """From the work: posts the items in batches as they come, and returns the last batch."""
        batch, posted = [], 0.0
        for item in items:
            batch.append(item)
            if time.monotonic() - posted > _SECONDS_BETWEEN_BATCHES:
                self.post(take, batch)
                batch, posted = [], time.monotonic()
        return batch

    def cancel(self) -> None:
        self.cancelled = True
        self._worker.drop(self)

    @property
    def active(self) -> bool:
        return self in self._worker.jobs


class Worker(QObject):
    """One long-lived thread that does its jobs in turn."""

    changed = Signal()
    posted = Signal(object, object)

    def __init__(self, name: str, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs: list[Job] = []
        self._thread = ThreadPoolExecutor(1, name)
        self._closed = False
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def submit(
        self,
        title: str,
        work: Callable[[Job], _Result],
        done: Callable[[_Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> Job:
        job = Job(self, title)
        if not self._closed:
            self.jobs.append(job)
            self._thread.submit(self._run, job, work, done, failed)
            self.changed.emit()
        return job

    def drop(self, job: Job) -> None:
        if job in self.jobs:
            self.jobs.remove(job)
            self.changed.emit()

    def cancel(self) -> None:
        for job in list(self.jobs):
            job.cancel()

    def wait(self) -> None:
        """Blocks until the work that has been submitted is done."""
        self._thread.submit(int).result()

    def close(self) -> None:
        """Refuses new jobs, cancels the rest and waits for the thread."""
        self._closed = True
        self.cancel()
        self._thread.shutdown(cancel_futures=True)

    def _run(
        self,
        job: Job,
        work: Callable[[Job], object],
        done: Callable[[Any], object] | None,
        failed: Callable[[str], object] | None,
    ) -> None:
        try:
            if not job.cancelled:
                job.post(self._finish, job, done, work(job))
        except Cancelled:
            pass
        except Exception as error:
            job.post(self._finish, job, failed, explain(error))

    def _finish(self, job: Job, callback: Callable[[Any], object] | None, outcome: object) -> None:
        self.jobs.remove(job)
        if callback:
            callback(outcome)
        self.changed.emit()

    def _deliver(self, job: Job, callback: Callable[[], object]) -> None:
        if not job.cancelled:
            callback()


def explain(error: BaseException) -> str:
    """One line for the reader. The log gets no error's text, which may hold a name or a path."""
    if isinstance(error, InputError):
        return str(error)
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("vesica").error("Unexpected %s\n%s", type(error).__name__, where)
    return f"Something went wrong inside Vesica ({type(error).__name__}: {error})"


class Collector(QTimer):
    """Collects cycles in the GUI thread alone: freeing a Qt object in a worker would crash."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ticks = 0
        self.timeout.connect(self._collect)
        gc.disable()
        self.start(500)

    def close(self) -> None:
        self.stop()
        gc.enable()

    def _collect(self) -> None:
        if not importing_engine():  # Its many objects are about to be frozen.
            self._ticks += 1
            gc.collect(0 if self._ticks % 20 else 2)
