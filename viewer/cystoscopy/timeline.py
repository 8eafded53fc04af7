"""A video's length, with the cancer probability of each frame that has been scored."""

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from study.series import Frame
from viewer.cystoscopy import reel
from viewer.painting import FINDING, LINE, MUTED, TEXT, heat_colour
from viewer.state import ReadingState

_FLOOR = 32
_TALLEST = 29
_COLUMN = 3
"""Pixels. Frames that share a column are shown by the most suspicious of them."""


class Timeline(QWidget):
    sought = Signal(object)

    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._frame: Frame | None = None
        self._columns: dict[int, tuple[float, Frame]] | None = None
        self._columns_width = 0
        self.setFixedHeight(40)
        self.setToolTip("Cancer probability along the video. Grey dots are frames with no number.")
        state.overlays.marks_changed.connect(self._forget_columns)
        state.overlays.restyled.connect(self.update)
        state.history.changed.connect(self.update)

    def show_frame(self, frame: Frame | None) -> None:
        if not (frame and self._frame and frame.clip is self._frame.clip):
            self._columns = None
        self._frame = frame
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._frame is None:
            return
        state, clip = self._state, self._frame.clip
        with QPainter(self) as painter:
            painter.fillRect(QRectF(0, _FLOOR, self.width(), 2), QColor(LINE))
            for column, (cancer, _) in self._scored().items():
                height = max(2, cancer * _TALLEST)
                colour = heat_colour(cancer, state.overlays) if cancer >= 0 else QColor(MUTED)
                painter.fillRect(QRectF(column * _COLUMN, _FLOOR - height, _COLUMN, height), colour)
            for entry in reel.entries(state.study, state.history.current):
                if entry.frame.clip is clip and not entry.whole_video:
                    tick = QRectF(self._x_of(entry.frame) - 2, _FLOOR + 4, 6, 3)
                    painter.fillRect(tick, QColor(FINDING))
            painter.fillRect(QRectF(self._x_of(self._frame), 0, 2, _FLOOR + 3), QColor(TEXT))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._frame:
            clip, x = self._frame.clip, event.position().x()
            index = round(min(max(x / (self.width() - _COLUMN), 0), 1) * (clip.shape[0] - 1))
            _, frame = self._scored().get(int(x) // _COLUMN, (0, Frame(clip, index)))
            self.sought.emit(frame)

    def _x_of(self, frame: Frame) -> float:
        return frame.index / max(1, frame.clip.shape[0] - 1) * (self.width() - _COLUMN)

    def _scored(self) -> dict[int, tuple[float, Frame]]:
        """The probability is -1 where the network gave no number."""
        if self._columns is None or self._columns_width != self.width():
            scored = [
                (-1 if mark.cancer is None else mark.cancer, frame)
                for frame, mark in self._state.overlays.marks.items()
                if self._frame and frame.clip is self._frame.clip
            ]
            scored.sort(key=lambda pair: pair[0])
            self._columns = {int(self._x_of(pair[1])) // _COLUMN: pair for pair in scored}
            self._columns_width = self.width()
        return self._columns

    def _forget_columns(self) -> None:
        self._columns = None
        self.update()
