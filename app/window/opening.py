"""From paths to a study on screen. Whatever fails leaves the open study as it was."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

import app
from app.window import identity
from app.window.attaching import Attaching
from app.window.saving import Saving
from app.window.session import Session
from app.window.worker import Job, Worker
from study.errors import InputError
from study.reading import open_paths
from study.series import Opened, Skipped, Study
from study.store import database
from study.store.home import data_folder
from study.store.stored import Stored
from study.store.work import Work, restore
from viewer.state import ReadingState

_PICTURES_CHECKED_AHEAD = 30


class Opening(QObject):
    failed = Signal(str)
    found_several = Signal(object, object)
    """The studies, and the paths that hold them."""
    shown = Signal(object, object)
    """The study, and the paths that hold it."""

    def __init__(
        self, session: Session, state: ReadingState, saving: Saving, window: QWidget
    ) -> None:
        super().__init__(window)
        self.worker = Worker("files", self)
        self.wanted = ""
        """The key of the study that is being opened, where that is known."""
        self.refused = ""
        """The key of the study that could not be opened, until another one is asked for."""
        self._session, self._state, self._saving = session, state, saving
        self.attaching = Attaching(session, state, window)
        self.worker.changed.connect(self._release_when_idle)
        self.failed.connect(lambda: setattr(self, "refused", self.wanted))

    def open(self, paths: Sequence[Path], key: str = "") -> None:
        """With a key, only that study of those under the paths."""
        paths = [path.absolute() for path in paths]
        self._index(paths, partial(self._pick, paths, key, self._open) if key else None)
        self.wanted = key

    def open_demo(self) -> None:
        def write(job: Job) -> tuple[Path, Opened, Stored]:
            from study.simulation.demo import DEMO_RECORD

            folder = _demo_folder()
            return folder, open_paths([folder], job.progress), Stored(record=DEMO_RECORD)

        def show(demo: tuple[Path, Opened, Stored]) -> None:
            self._open([demo[0]], demo[1].studies[0], blank=demo[2])

        self._begin("Simulating a study", write, show)

    def add_frames(self, paths: Sequence[Path]) -> None:
        self._index(paths, lambda opened: self.attaching.offer(opened.studies, opened.skipped))

    def compare(self, paths: Sequence[Path], key: str = "") -> None:
        """Hangs an earlier study of the same patient beside the open one."""
        self._index(paths, partial(self._find_earlier, paths, key))

    def close_study(self) -> None:
        self.worker.cancel()
        self._session.open(None)
        self._saving.keep_only()

    def _begin(self, title: str, work: Callable[..., object], done: Callable[..., object]) -> None:
        self.worker.cancel()
        self.refused = ""
        self.worker.submit(title, work, done, self.failed.emit)

    def _index(self, paths: Sequence[Path], then: Callable[[Opened], object] | None) -> None:
        then = then or partial(self._decide, paths)
        self._begin("Opening", partial(_find, paths), then)

    def _pick(
        self, paths: Sequence[Path], key: str, then: Callable[..., object], opened: Opened
    ) -> None:
        if study := next((study for study in opened.studies if study.key == key), None):
            then(paths, study, opened.skipped)
        else:
            self.failed.emit(f"{paths[0]}: the study is no longer there")

    def _decide(self, paths: Sequence[Path], opened: Opened) -> None:
        current = self._session.study
        scans = [study for study in opened.studies if study.series]
        pictures = [study for study in opened.studies if not study.series]
        alone = partial(self._open_one_of, paths, pictures, opened.skipped)
        if current and not scans and all(self.attaching.may_join(each) for each in pictures):
            self.attaching.offer(pictures, opened.skipped, alone)
        elif len(scans) == 1 and all(self.attaching.may_join(p, scans[0]) for p in pictures):
            self._open(paths, scans[0], opened.skipped, pictures)
        else:
            self._open_one_of(paths, opened.studies, opened.skipped)

    def _open_one_of(
        self, paths: Sequence[Path], studies: Sequence[Study], skipped: tuple[Skipped, ...]
    ) -> None:
        if len(studies) == 1:
            self._open(paths, studies[0], skipped)
        else:
            self.found_several.emit(studies, paths)

    def _open(
        self,
        paths: Sequence[Path],
        study: Study,
        skipped: tuple[Skipped, ...] = (),
        pictures: Sequence[Study] = (),
        blank: Stored | None = None,
    ) -> None:
        unsaved = self._saving.unsaved.get(study.key)

        def prepare(job: Job) -> Work:
            try:
                stored = unsaved or database.read(study.key)
            except InputError as error:
                work = Work(study, study, Stored(), unreadable=str(error))
            else:
                work = restore(
                    study, blank if blank and stored == Stored() else stored, job.progress
                )
            _decode(work.study, job)
            return replace(work, skipped=skipped + work.skipped)

        try:
            self._saving.claim(study, self._session.study)
        except InputError as error:
            self.failed.emit(str(error))
            return
        show = partial(self._show, paths, pictures, self._session.work)
        self.worker.submit("Reading images", prepare, show, self.failed.emit)

    def _show(
        self, paths: Sequence[Path], pictures: Sequence[Study], before: Work | None, work: Work
    ) -> None:
        current = self._session.work
        if current and current is not before and current.study.key == work.study.key:
            # It was edited while it was being opened again.
            self._open(paths, work.found, work.skipped, pictures)
            return
        self._session.open(work)
        self.shown.emit(work.study, paths)
        self.attaching.offer(pictures, unasked=True)

    def _release_when_idle(self) -> None:
        if not self.worker.jobs:
            self.wanted = ""
            self._saving.keep_only(self._session.study)

    def _find_earlier(self, paths: Sequence[Path], key: str, opened: Opened) -> None:
        current = self._session.study
        if current is None:
            return
        own = [s for s in opened.studies if identity.same_patient(s.patient, current.patient)]
        earlier = {
            study.examined: study
            for study in own
            if study.series and key in ("", study.key)
            if study.examined and current.examined and study.examined < current.examined
        }
        if not earlier:
            lack = (
                "no MRI of this patient from an earlier day" if own else "no study of this patient"
            )
            self.failed.emit(f"{paths[0]}: it holds {lack}")
            return
        self._begin(
            "Reading images", partial(_with_roles, earlier[max(earlier)]), self._state.show_earlier
        )


def _find(paths: Sequence[Path], job: Job) -> Opened:
    """A few pictures are decoded at once, so that the reader is not asked about a damaged one."""
    opened = open_paths(paths, job.progress)
    few = sum(len(study.clips) for study in opened.studies) <= _PICTURES_CHECKED_AHEAD
    if few and not any(study.series for study in opened.studies):
        return open_paths(paths, job.progress, thorough=True)
    return opened


def _with_roles(study: Study, job: Job) -> Study:
    with suppress(InputError):
        study = restore(study, Stored(roles=database.read(study.key).roles)).study
    _decode(study, job)
    return study


def _decode(study: Study, job: Job) -> None:
    """A study of which nothing can be shown is refused. Otherwise a bad series says so itself."""
    readers: list[Callable[[], object]] = [
        *(
            partial(s.read_slice, s.grid.shape[0] // 2)
            for s in (*study.chosen.values(), *study.series)
        ),
        *(partial(clip.read, 0) for clip in study.clips),
    ]
    faults = []
    for read in readers:
        job.progress("Reading images", 0, 0)
        try:
            read()
        except InputError as error:
            faults.append(error)
        else:
            return
    raise faults[0]


def _demo_folder() -> Path:
    """Written once for each release."""
    folder = data_folder() / f"demo-{app.VERSION}"
    if not folder.is_dir():
        from study.simulation.demo import write_demo

        try:
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                write_demo(Path(scratch) / "demo")
                (Path(scratch) / "demo").rename(folder)
        except OSError as error:
            raise InputError(folder, f"the demo cannot be written ({error.strerror})") from error
    return folder
