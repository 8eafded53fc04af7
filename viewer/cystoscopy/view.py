"""The cystoscopy page: a heading with the frame's notes, the picture, a player, the filmstrip."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from study.findings import Site
from study.series import Frame
from viewer.controls import Choice
from viewer.cystoscopy import reel
from viewer.cystoscopy.filmstrip import Filmstrip
from viewer.cystoscopy.picture import FindScope, Picture, scope_alone
from viewer.cystoscopy.timeline import Timeline
from viewer.loading import Loader
from viewer.painting import plain_label, to_image, tooltip
from viewer.state import ReadingState

_RESTING_MILLISECONDS = 250
_NONE = "This study has no cystoscopy images.\nDrop pictures or video here to add them."


class CystoscopyView(QWidget):
    frame_changed = Signal(object)
    """The frame that is shown, or None. Not sent for each frame of a playing video."""
    mark_wanted = Signal(object)
    """The reader has stopped on, or kept, a video frame that has no mark."""

    def __init__(self, state: ReadingState, find_scope: FindScope) -> None:
        super().__init__()
        self._state, self._find_scope = state, find_scope
        self._loader = Loader(state, self)
        self.frame: Frame | None = None
        self._started = 0.0, 0
        self.picture, self.timeline = Picture(state), Timeline(state)
        self.filmstrip = Filmstrip(state, self._read)
        self._label, self._detail = plain_label(), plain_label(tone="muted")
        self._label.setStyleSheet("font-weight: 600")
        self._name, self._clock = plain_label(tone="muted"), plain_label(tone="muted")
        for label in (self._detail, self._name):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.site = Choice("Site", {None: "No site"} | {site: site.capitalize() for site in Site})
        self.keep = QCheckBox("Keep for the report")
        self.beside, self.sort = QCheckBox("Side by side"), QCheckBox("Most suspicious first")
        self.beside.setChecked(self.picture.side_by_side)
        self.play, self.peak = QPushButton("Play"), QPushButton("Go to peak")
        self.peak.setToolTip("Show the frame with the highest cancer probability")
        self._player = _row(self.play, self.timeline, self._clock, self.peak)
        self._bars = (
            _row(self._label, self._detail, self.site, self.keep),
            _row(self.sort, self._name, self.beside),
        )
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for part in (self._bars[0], self.picture, self._player, self._bars[1], self.filmstrip):
            column.addWidget(part, int(part is self.picture))
        self.setFocusProxy(self.picture)

        self._ticks = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._ticks.timeout.connect(self._play_on)
        self._resting = QTimer(self, singleShot=True, interval=_RESTING_MILLISECONDS)
        self._resting.timeout.connect(self._ask_for_mark)
        self.filmstrip.picked.connect(self._show_entry)
        self.timeline.sought.connect(self._stop_at)
        self.picture.stepped.connect(self._step)
        self.site.chosen.connect(self._note)
        self.keep.clicked.connect(self._note)
        self.beside.toggled.connect(self._set_side_by_side)
        self.sort.toggled.connect(self.filmstrip.set_sorted)
        self.play.clicked.connect(self.toggle_playing)
        self.peak.clicked.connect(self._go_to_peak)
        for event in (state.history.changed, state.overlays.marks_changed, state.changed):
            event.connect(self._refresh)
        state.identity_toggled.connect(self._read_again)
        state.closing.connect(self._ticks.stop)
        state.closing.connect(self._resting.stop)
        self._show_entry(self.filmstrip.current)

    def show_frame(self, frame: Frame) -> None:
        for entry in (reel.Entry(frame), reel.Entry(Frame(frame.clip), whole_video=True)):
            if entry in self.filmstrip.entries:
                self.filmstrip.pick(entry)
                self._stop_at(frame)
                return

    def toggle_playing(self) -> None:
        frame = self.frame
        if self._ticks.isActive():
            self._stop_at(self.picture.frame or frame)
        elif frame and frame.clip.frames_per_second:
            self._started = time.monotonic(), frame.index * (frame.index + 1 < frame.clip.shape[0])
            self._ticks.start(max(8, int(1000 / frame.clip.frames_per_second)))
            self.picture.playing = True
            self._refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys: dict[int, Callable[[], None]] = {
            Qt.Key.Key_Left: partial(self._step, -1),
            Qt.Key.Key_Right: partial(self._step, 1),
            Qt.Key.Key_Up: partial(self.filmstrip.step, -1),
            Qt.Key.Key_Down: partial(self.filmstrip.step, 1),
            Qt.Key.Key_Space: self.toggle_playing,
        }
        keys.get(event.key(), event.ignore)()

    def _show_entry(self, entry: reel.Entry | None) -> None:
        self._stop_at(entry.frame if entry else None)

    def _step(self, count: int) -> None:
        frame, entry = self.frame, self.filmstrip.current
        if frame and entry and entry.whole_video:
            index = min(max(frame.index + count, 0), frame.clip.shape[0] - 1)
            self._stop_at(Frame(frame.clip, index))
        else:
            self.filmstrip.step(count)

    def _play_on(self) -> None:
        """Follows the clock, so a slow decoder drops frames and the video keeps its pace."""
        if frame := self.frame:
            clip, (began, first) = frame.clip, self._started
            index = first + int((time.monotonic() - began) * (clip.frames_per_second or 0))
            if index >= clip.shape[0] - 1 or not self.isVisible():
                self._stop_at(Frame(clip, min(index, clip.shape[0] - 1)))
            elif index != frame.index:
                self._load(Frame(clip, index))

    def _stop_at(self, frame: Frame | None) -> None:
        self._ticks.stop()
        self.picture.playing = False
        self._load(frame)
        if frame and frame.clip.frames_per_second:
            self._resting.start()
        self.frame_changed.emit(frame)

    def _load(self, frame: Frame | None) -> None:
        old, self.frame = self.frame, frame
        if not (old and frame and old.clip is frame.clip):
            self._loader.forget()
            self.picture.show_message("" if frame else _NONE)
        if frame:
            self._loader.submit(
                "frame",
                partial(self._read, frame),
                partial(self.picture.show_image, frame),
                lambda cause: self.picture.show_message(f"This frame cannot be shown:\n{cause}"),
            )
        self.timeline.show_frame(frame)
        self._refresh()

    def _read(self, frame: Frame) -> QImage:
        """In a loader's thread. What it was reading is dropped when the identity is toggled."""
        pixels, hidden = frame.read(), self._state.identity_hidden
        return scope_alone(pixels, self._find_scope) if hidden else to_image(pixels)

    def _read_again(self) -> None:
        frame, self.frame = self.frame, None
        self._load(frame)

    def _ask_for_mark(self) -> None:
        frame = None if self.picture.playing else self.frame
        if frame and frame.clip.frames_per_second and frame not in self._state.overlays.marks:
            self.mark_wanted.emit(frame)

    def _go_to_peak(self) -> None:
        if self.frame:
            peaks = reel.most_suspicious(self._state.overlays.marks)
            self._stop_at(peaks.get(self.frame.clip, self.frame))

    def _set_side_by_side(self, beside: bool) -> None:
        self.picture.side_by_side = beside
        self.picture.update()

    def _note(self) -> None:
        site, kept, history = self.site.value, self.keep.isChecked(), self._state.history
        if self.picture.playing:
            self.toggle_playing()
        if self.frame:
            note = replace(history.current.frame_note(self.frame.key), site=site, kept=kept)
            history.commit(history.current.with_frame_note(note))
            self._ask_for_mark()

    def _refresh(self) -> None:
        frame, state, playing = self.frame, self._state, self.picture.playing
        for part in (*self._bars, self.filmstrip):
            part.setVisible(frame is not None)
        self._player.setVisible(bool(frame and frame.clip.frames_per_second))
        mark = state.overlays.marks.get(frame) if frame and not playing else None
        self._label.setText(mark.label if mark else "")
        self._detail.setText(mark.detail if mark else "")
        self._detail.setToolTip(tooltip(self._detail.text()))
        self._name.setText(reel.name_of(frame, state.identity_hidden) if frame else "")
        self.play.setText("Pause" if playing else "Play")
        for control in (self.sort, self.beside, self.peak):
            control.setEnabled(bool(state.overlays.marks))
        if frame:
            note = state.history.current.frame_note(frame.key)
            self.site.show_value(note.site)
            self.keep.setChecked(note.kept)
            length = reel.time_of(Frame(frame.clip, frame.clip.shape[0]))
            self._clock.setText(f"{reel.time_of(frame)} / {length}")


def _row(*widgets: QWidget) -> QWidget:
    """The second widget takes the spare width."""
    bar = QWidget()
    row = QHBoxLayout(bar)
    row.setContentsMargins(8, 4, 8, 4)
    row.setSpacing(12)
    for number, widget in enumerate(widgets):
        row.addWidget(widget, int(number == 1))
    return bar
