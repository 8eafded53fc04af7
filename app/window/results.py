"""Carries what the networks said to the side panel and onto the images."""

from app.window.panels.result import ResultPanel
from app.window.panels.side_panel import SidePanel
from app.window.predicting import Predicting
from app.window.session import Session
from inference import wording
from inference.results import FAINT, FrameResult, Heatmap, MapKind
from study.series import Frame, Series
from viewer.events import Event
from viewer.overlays import FrameMark
from viewer.state import ReadingState


class Results:
    def __init__(
        self, session: Session, state: ReadingState, predicting: Predicting, panel: SidePanel
    ) -> None:
        self.changed: Event[[]] = Event()
        self.read_first = False
        self._session, self._state, self._predicting = session, state, predicting
        self._panel = panel
        self._map_kind: MapKind | None = None
        self._frame: Frame | None = None
        self._cystoscopy_shown = False
        session.switched.connect(self._begin_study)
        session.results_changed.connect(self._draw)
        session.frames_read.connect(self._mark)
        predicting.changed.connect(self._word)
        for result in (panel.mri, panel.frame):
            result.button.clicked.connect(self._take_offer)

    @property
    def concealed(self) -> bool:
        return self._state.overlays.concealed

    @property
    def map_kind(self) -> MapKind:
        mri = self._session.mri
        return self._map_kind or (mri.default_map if mri else MapKind.GRAD_CAM)

    @property
    def heatmaps(self) -> dict[Series, Heatmap]:
        mri, kind = self._session.current_mri, self.map_kind
        sequences = mri.sequences.values() if mri else ()
        return {each.series: each.heatmaps[kind] for each in sequences if kind in each.heatmaps}

    @property
    def hottest(self) -> Series | None:
        """The active pane's series if its map holds evidence, else the one with the strongest."""
        maps = {s: heatmap.strength for s, heatmap in self.heatmaps.items()}
        evident = [] if self.concealed else [s for s in maps if maps[s] >= FAINT]
        stack = self._state.active.stack
        if stack and stack.series in evident:
            return stack.series
        return max(evident, key=maps.__getitem__, default=None)

    def go_to_peak(self) -> None:
        if series := self.hottest:
            self._state.jump_to(self.heatmaps[series].peak, series)

    def show_map(self, kind: MapKind) -> None:
        self._map_kind = kind
        self._draw()

    def set_read_first(self, read_first: bool) -> None:
        self.read_first = read_first
        self.conceal(read_first)

    def conceal(self, concealed: bool) -> None:
        self._state.overlays.set_concealed(concealed)
        self._word()

    def follow_frame(self, frame: Frame | None) -> None:
        self._frame = frame
        self._word()

    def follow_page(self, cystoscopy: bool) -> None:
        self._cystoscopy_shown = cystoscopy
        self._word()

    def _begin_study(self) -> None:
        self._state.overlays.set_concealed(self.read_first)

    def _take_offer(self) -> None:
        if self.concealed:
            self.conceal(False)
        else:
            self._predicting.start(self._frame)

    def _draw(self) -> None:
        overlays = self._state.overlays
        volumes = {series: heatmap.volume for series, heatmap in self.heatmaps.items()}
        overlays.set_heatmaps(volumes, FAINT, wording.MAP_NAMES[self.map_kind])
        if not self._session.frames and overlays.marks:
            overlays.clear_frame_marks()
        self._word()

    def _mark(self, results: list[FrameResult]) -> None:
        self._state.overlays.add_frame_marks({r.frame: _frame_mark(r) for r in results}, FAINT)
        self._word()

    def _word(self) -> None:
        session, panel, predicting = self._session, self._panel, self._predicting
        mri = None if self.concealed else session.mri
        frame = session.frames.get(self._frame.key) if self._frame and not self.concealed else None
        self._fill(
            panel.mri,
            wording.word_mri(mri) if mri else None,
            session.needs_mri,
            predicting.mri_fault,
        )
        self._fill(
            panel.frame,
            wording.word_frame(frame) if frame else None,
            not frame,
            predicting.frames_fault,
        )
        panel.frame.show_classes(_classes(frame) if frame else ())
        if not (session.study and session.study.chosen):
            panel.mri.show_result(None, "No series is chosen as ADC, T2 or DWI.")
        if mri:
            panel.gates.show_result(mri)
        panel.evidence.say(
            *(f"{s.role}: {wording.word_heatmap(heatmap)}" for s, heatmap in self.heatmaps.items())
        )
        shown = frame if self._cystoscopy_shown else mri
        panel.basis.say("\n\n".join(wording.word_basis(shown.card)) if shown else "")
        current = session.current_mri
        panel.form.show_weights(
            current.card if current else None, current.outside_training if current else ()
        )
        explained = bool(mri and current and not self._cystoscopy_shown)
        visible = {
            "mri": not self._cystoscopy_shown,
            "frame": self._cystoscopy_shown and self._frame is not None,
            "gates": explained and bool(mri and mri.gates),
            "evidence": explained and bool(self.heatmaps),
            "basis": shown is not None,
        }
        for name, wanted in visible.items():
            panel.sections[name].setVisible(wanted)
        self.changed.emit()

    def _fill(
        self, panel: ResultPanel, words: wording.Wording | None, lacking: bool, fault: str
    ) -> None:
        outdated = "Outdated: its inputs have changed. " if words else ""
        if self.concealed:
            panel.show_result(None, "Hidden until you ask.", "Show the results")
        elif not lacking:
            panel.show_result(words)
        elif self._predicting.running and not fault:
            panel.show_result(words, f"{outdated}Reading the images…")
        else:
            panel.show_result(words, outdated + (fault or "Not run."), "Run the networks")


def _classes(result: FrameResult) -> tuple[tuple[str, str], ...]:
    return tuple(
        (wording.CLASS_NAMES[name], wording.word_class(value, result.card))
        for name, value in result.probabilities.items()
    )


def _frame_mark(result: FrameResult) -> FrameMark:
    words = wording.word_frame(result)
    label, detail = words.value, words.notes[0]
    if result.probabilities:
        code, name = wording.leading_class(result.probabilities)
        label = f"Cancer {words.value} · {code}" if code else f"Cancer {words.value}"
        detail = f"Likeliest class: {name.lower()}"
    return FrameMark(
        label=label,
        cancer=result.cancer,
        detail=detail,
        heatmap=result.heatmap,
        box=result.field_of_view,
    )
