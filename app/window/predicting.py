"""Keeps the session's results up with its inputs. The engine lives in one worker thread."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from app.importing import import_engine
from app.report.content import kept_frames
from app.window.session import Session
from app.window.worker import Job, Worker
from inference.results import FrameResult, MriScorer
from models.card import read_card
from study.series import Frame, Study

if TYPE_CHECKING:
    from inference.engine import Engine

_LONGEST_WAIT_SECONDS = 0.5


def make_engine(device: str, weights: Sequence[Path]) -> Engine:
    import_engine()
    from inference.engine import Engine

    return Engine(device, weights)


class Predicting(QObject):
    changed = Signal()
    notice = Signal(str)
    failed = Signal(str)

    def __init__(
        self, session: Session, device: str, weights: Sequence[Path], parent: QObject
    ) -> None:
        super().__init__(parent)
        self.worker = Worker("networks", self)
        self.device = self.device_name = ""
        self.weights = tuple(weights)
        self.mri_fault = self.frames_fault = ""
        self._session, self._wanted_device = session, device
        self._engine: Engine | None = None
        self._last_notice = ""
        self._jobs: list[Job] = []
        self._painted: Callable[[], bool] = bool
        self._waiting = QTimer(self, interval=5)
        self._waiting.timeout.connect(lambda: self.start() if self._painted() else None)
        self.worker.changed.connect(self.changed)

    @property
    def running(self) -> bool:
        return self._waiting.isActive() or any(job.active for job in self._jobs)

    def prepare(self) -> None:
        """Loads the networks ahead. What fails here fails again, aloud, when a study needs it."""
        self.worker.submit("Loading the networks", lambda job: self._loaded(job).load())

    def start_once(self, painted: Callable[[], bool]) -> None:
        """The images come first: loading torch holds the interpreter for a while."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        self._painted = lambda: painted() or time.monotonic() > deadline
        self._waiting.start()

    def start(self, first: Frame | None = None) -> None:
        """Works out whatever the session lacks."""
        self.cancel()
        study = self._session.study
        if study is None:
            return
        if self._session.needs_mri:
            read = partial(self._read_mri, study)
            self._submit("Reading the MRI", read, self._session.set_scorer, self._mri_failed)
        self._read_frames([*filter(None, [first]), *self._frames(study)])
        self.changed.emit()

    def read_frame(self, frame: Frame) -> None:
        """Ahead of the others that are waiting, but without resuming what was cancelled."""
        if self.running and not self._session.needs_mri:
            self.start(frame)
        else:
            self._read_frames([frame])

    def cancel(self) -> None:
        self._waiting.stop()
        self.mri_fault = self.frames_fault = ""
        for job in self._jobs:
            job.cancel()
        self._jobs = []

    def load_weights(self, folder: Path | None) -> None:
        """None goes back to the bundled ones. Weights that fail to load change nothing."""
        current = self.weights

        def load(job: Job) -> tuple[Engine, tuple[Path, ...]]:
            folders = (*current, folder) if folder else ()
            weights = tuple({read_card(each).network: each for each in folders}.values())
            engine = make_engine(self._wanted_device, weights)
            engine.load()
            self._describe(engine, job)
            return engine, weights

        self.worker.submit("Loading weights", load, self._adopt, self.failed.emit)

    def _adopt(self, loaded: tuple[Engine, tuple[Path, ...]]) -> None:
        self.cancel()
        self.weights = loaded[1]
        # Swapped in the worker, where no job can be half way through using the old one.
        self.worker.submit("", lambda job: setattr(self, "_engine", loaded[0]))
        self._session.forget_results()
        self.start()

    def _frames(self, study: Study) -> list[Frame]:
        """The sampled frames, after those that the reader kept from between the samples."""
        work = self._session.work
        return (kept_frames(study, work.findings) if work else []) + study.frames()

    def _read_frames(self, wanted: list[Frame]) -> None:
        if frames := self._session.unread(wanted):
            classify = partial(self._classify, frames)
            self._submit("Reading frames", classify, self._session.add_frames, self._frames_failed)

    def _submit(self, title: str, *callbacks: Callable[..., object]) -> None:
        self._jobs.append(self.worker.submit(title, *callbacks))
        self.changed.emit()

    def _mri_failed(self, message: str) -> None:
        self.mri_fault = message

    def _frames_failed(self, message: str) -> None:
        self.frames_fault = message

    def _show_device(self, device: str, name: str, notice: str) -> None:
        self.device, self.device_name = device, name
        if notice and notice != self._last_notice:
            self.notice.emit(notice)
        self._last_notice = notice
        self.changed.emit()

    # The rest runs in the worker.

    def _loaded(self, job: Job) -> Engine:
        if self._engine is None:
            job.progress("Loading the networks", 0, 0)
            self._engine = make_engine(self._wanted_device, self.weights)
        self._describe(self._engine, job)
        return self._engine

    def _describe(self, engine: Engine, job: Job) -> None:
        job.post(self._show_device, engine.device, engine.device_name, engine.notice or "")

    def _read_mri(self, study: Study, job: Job) -> MriScorer | None:
        engine = self._loaded(job)
        scorer = engine.read_mri(study, job.progress)
        self._describe(engine, job)
        return scorer

    def _classify(self, frames: list[Frame], job: Job) -> list[FrameResult]:
        engine = self._loaded(job)
        batch = job.stream(engine.classify(frames, job.progress), self._session.add_frames)
        self._describe(engine, job)
        return batch
