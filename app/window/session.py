"""The open study, the reader's work on it, and what the networks said of it. No Qt."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from inference.results import FrameResult, MriResult, MriScorer, Prediction
from study.clinical import ClinicalRecord
from study.series import Frame, Study
from study.store.stored import State
from study.store.work import Work
from viewer.events import Event


class Session:
    def __init__(self) -> None:
        self.work: Work | None = None
        self.mri: MriResult | None = None
        self.frames: dict[str, FrameResult] = {}
        self._scorer: MriScorer | None = None
        self.switched: Event[[]] = Event()
        """Another study, or none."""
        self.inputs_changed: Event[[]] = Event()
        """The same study with other roles or frames."""
        self.edited: Event[[Work]] = Event()
        """There is something to save."""
        self.results_changed: Event[[]] = Event()
        self.frames_read: Event[[list[FrameResult]]] = Event()

    @property
    def study(self) -> Study | None:
        return self.work.study if self.work else None

    @property
    def record(self) -> ClinicalRecord:
        return self.work.record if self.work else ClinicalRecord()

    @property
    def needs_mri(self) -> bool:
        return bool(self.study and self.study.chosen) and self._scorer is None

    @property
    def current_mri(self) -> MriResult | None:
        """None where `mri` is outdated: it was made from other series or other weights."""
        return self.mri if self._scorer else None

    def prediction(self, device: str) -> Prediction | None:
        if not self.study or not (self.current_mri or self.frames):
            return None
        order = {clip.key: place for place, clip in enumerate(self.study.clips)}
        frames = sorted(
            self.frames.values(), key=lambda r: (order[r.frame.clip.key], r.frame.index)
        )
        return Prediction(
            study_key=self.study.key, device=device, mri=self.current_mri, frames=tuple(frames)
        )

    def unread(self, frames: Iterable[Frame]) -> list[Frame]:
        return [frame for frame in dict.fromkeys(frames) if frame.key not in self.frames]

    def open(self, work: Work | None) -> None:
        self.work, self.mri, self.frames, self._scorer = work, None, {}, None
        self.switched.emit()
        self.results_changed.emit()

    def change_inputs(self, work: Work) -> None:
        if not self.study or work.study.key != self.study.key:
            raise ValueError("these inputs are another study's")
        if work.study.chosen != self.study.chosen:
            self._scorer = None
        kept = {clip.key for clip in work.study.clips}
        self.frames = {key: r for key, r in self.frames.items() if r.frame.clip.key in kept}
        self.work = work
        self.edit()
        self.inputs_changed.emit()
        self.results_changed.emit()

    def edit(self, state: State = State.IN_PROGRESS, **changes: Any) -> None:
        """Takes the fields of `Stored`."""
        if self.work:
            self.work = replace(self.work, stored=replace(self.work.stored, state=state, **changes))
            self.edited.emit(self.work)

    def set_record(self, record: ClinicalRecord) -> None:
        if record != self.record:
            self.edit(record=record)
            self.set_scorer(self._scorer)

    def set_scorer(self, scorer: MriScorer | None) -> None:
        self._scorer = None
        if scorer:
            self.mri, self._scorer = scorer(self.record), scorer
        self.results_changed.emit()

    def add_frames(self, results: list[FrameResult]) -> None:
        self.frames.update((result.frame.key, result) for result in results)
        self.frames_read.emit(results)

    def forget_results(self) -> None:
        self.frames = {}
        self.set_scorer(None)
