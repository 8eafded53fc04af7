"""The strip under a pane: its slices, the heatmap's strength along them, and the lesions."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from study.volume import Floats, Values, Volume
from viewer.hanging import Pane
from viewer.loading import Loader
from viewer.painting import ACCENT, FINDING, LINE, MUTED, PANEL, heat_colour
from viewer.stack import Stack
from viewer.state import ReadingState

_MARGIN = 6
_FLOOR = 22
_TALLEST = 18


class EvidenceStrip(QWidget):
    def __init__(self, state: ReadingState, pane: Pane, loader: Loader) -> None:
        super().__init__()
        self._state, self._pane, self._loader = state, pane, loader
        self._stack: Stack | None = None
        self._index = 0
        self._heatmap: Volume | None = None
        self._backdrop: QPixmap | None = None
        self.peaks: Values | None = None
        """The heatmap's greatest strength on each stored slice."""
        self.setFixedHeight(30)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setToolTip("The heatmap’s strength on each slice. Click or drag to go there.")
        pane.changed.connect(self._on_pane)
        state.overlays.heatmaps_changed.connect(self._find_peaks)
        state.overlays.restyled.connect(self._redraw)
        state.history.changed.connect(self._redraw)

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.size() * self.devicePixelRatioF()
        if self._backdrop is None or self._backdrop.size() != size:
            self._backdrop = QPixmap(size)
            self._backdrop.setDevicePixelRatio(self.devicePixelRatioF())
            self._backdrop.fill(QColor(PANEL))
            if self._stack:
                with QPainter(self._backdrop) as painter:
                    self._draw_slices(painter, self._stack)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            if self._stack:
                lefts, width = self._cells(self._stack)
                cell = QRectF(lefts[self._index], 2, max(width, 2), _FLOOR)
                painter.fillRect(cell, QColor(255, 255, 255, 36))
                painter.fillRect(QRectF(cell.x(), _FLOOR, cell.width(), 3), QColor(ACCENT))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._state.activate(self._pane)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._stack:
            lefts, width = self._cells(self._stack)
            index = int(np.abs(lefts + width / 2 - event.position().x()).argmin())
            self._state.hanging.go_to_slice(self._pane, self._stack.place_of(index))

    def _cells(self, stack: Stack) -> tuple[Floats, float]:
        """The left edge of each stored slice, and their width. A missing slice leaves a gap."""
        steps = stack.grid.slice_steps * stack.direction
        steps -= steps.min()
        pitch = (self.width() - 2 * _MARGIN) / (float(steps.max()) + 1)
        return _MARGIN + steps * pitch, pitch - 1 if pitch > 4 else pitch

    def _draw_slices(self, painter: QPainter, stack: Stack) -> None:
        overlays = self._state.overlays
        lefts, width = self._cells(stack)
        peaks = np.zeros(len(lefts)) if self.peaks is None else np.minimum(self.peaks, 1)
        # Each call to Qt may wait for a busy worker, so cells of one colour go in one call.
        notches, faint = [], []
        for left, peak in zip(lefts.tolist(), peaks.tolist(), strict=True):
            notches.append(QRectF(left, _FLOOR, width, 3))
            bar = QRectF(left, _FLOOR - 1 - peak * _TALLEST, width, peak * _TALLEST)
            if peak >= overlays.threshold:
                painter.fillRect(bar, heat_colour(peak, overlays))
            else:
                faint.append(bar)
        painter.setPen(Qt.PenStyle.NoPen)
        for colour, cells in ((QColor(MUTED).darker(170), notches), (QColor(LINE), faint)):
            painter.setBrush(colour)
            painter.drawRects(cells)
        for _, point in self._state.lesions_in(stack.series):
            if (shown := stack.slice_showing(point)) is not None:
                painter.fillRect(QRectF(lefts[shown], _FLOOR + 4, width, 2), QColor(FINDING))

    def _on_pane(self) -> None:
        if self._stack is not self._pane.stack:
            self._stack = self._pane.stack
            self._find_peaks()
        if self._index != (index := self._pane.index):
            self._index = index
            self.update()

    def _find_peaks(self) -> None:
        heatmap = self._state.overlays.heatmaps.get(self._stack.series) if self._stack else None

        def keep(peaks: Values) -> None:
            if heatmap is self._heatmap:
                self.peaks = peaks
                self._redraw()

        self._heatmap, self.peaks = heatmap, None
        if heatmap:
            self._loader.submit(self._pane, lambda: heatmap.values.max(axis=(1, 2)), keep)
        self._redraw()

    def _redraw(self) -> None:
        self._backdrop = None
        self.update()
