"""Cystoscopy from other files joins a study only when the reader says that it is this patient's."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.window import identity
from app.window.session import Session
from app.window.widgets import ask, counted
from app.window.worker import Worker
from study.series import Clip, Skipped, Study
from study.store.work import copy_into_store, remove_copy
from viewer.state import ReadingState


class Attaching(QObject):
    failed = Signal(str)
    notice = Signal(str)
    attached = Signal()

    def __init__(self, session: Session, state: ReadingState, window: QWidget) -> None:
        super().__init__(window)
        self.worker = Worker("copies", self)
        self._session, self._state, self._window = session, state, window
        session.switched.connect(self._stop)

    def may_join(self, pictures: Study, study: Study | None = None) -> bool:
        study = study or self._session.study
        return study is not None and (
            identity.is_loose(pictures) or identity.same_patient(pictures.patient, study.patient)
        )

    def offer(
        self,
        sources: Sequence[Study],
        skipped: Sequence[Skipped] = (),
        open_alone: Callable[[], object] | None = None,
        unasked: bool = False,
    ) -> None:
        """`unasked` frames lay beside the study, so having them already is not worth a word."""
        study = self._session.study
        if study is None or not sources:
            return
        known = {clip.key for clip in study.clips}
        clips = {c.key: c for source in sources for c in source.clips if c.key not in known}
        if foreign := [each for each in sources if each.clips and not self.may_join(each)]:
            self.failed.emit(f"{foreign[0].source}: these images are not this patient’s")
        elif not any(source.clips for source in sources):
            self.failed.emit(f"{sources[0].source}: it holds no cystoscopy images or video")
        elif clips:
            answers = {"Add to this study": partial(self._copy, study, list(clips.values()))}
            hidden = self._state.identity_hidden
            question = (
                f"Add {counted(len(clips), 'cystoscopy file')} to {identity.title(study, hidden)}?"
            )
            others = {"Open on their own": open_alone} if open_alone else {}
            ask(self._window, question, _detail(sources, skipped, hidden), {**answers, **others})
        elif not unasked:
            self.notice.emit("These images are already part of the study.")

    def offer_removal(self, clip: Clip) -> None:
        detail = (
            "Its site and its place in the report go with it. The original file is not touched."
        )
        ask(
            self._window,
            "Remove this cystoscopy file from the study?",
            detail,
            {"Remove": partial(self._remove, clip)},
        )

    def _copy(self, study: Study, clips: list[Clip]) -> None:
        if self._session.study and self._session.study.key == study.key:
            self.worker.submit(
                "Copying frames",
                lambda job: copy_into_store(study.key, clips, job.progress),
                self._join,
                self.failed.emit,
            )

    def _join(self, clips: list[Clip]) -> None:
        if work := self._session.work:
            self._session.change_inputs(work.with_attached(clips))
            self.attached.emit()

    def _remove(self, clip: Clip) -> None:
        work = self._session.work
        if work and clip in work.study.clips:
            rest = work.without_attached(clip)
            self._session.change_inputs(rest)
            self._state.history.commit(rest.findings)
            key = work.study.key
            self.worker.submit("", lambda job: remove_copy(key, clip), None, self.failed.emit)

    def _stop(self) -> None:
        copying = [job for job in self.worker.jobs if job.status[0]]
        for job in copying:
            job.cancel()
        if copying:
            self.failed.emit(
                "The frames were not added: their study was closed during the copying."
            )


def _detail(sources: Sequence[Study], skipped: Sequence[Skipped], hidden: bool) -> str:
    lines = [
        "These files do not say whose they are. Add them only if they are this patient’s."
        if any(map(identity.is_loose, sources))
        else "They are from another examination of the same patient."
    ]
    if not hidden:
        lines += [f"From {source.source}" for source in sources[:3]]
    if skipped:
        first = "" if hidden else f" {Path(skipped[0].path).name}: {skipped[0].reason}"
        lines.append(f"{counted(len(skipped), 'file')} cannot be added.{first}")
    return "\n".join(lines)
