"""The image of a pane, with its heatmap, and the mouse and keys over it."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QSinglePointEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView

from study.volume import Floats, Values
from viewer.colours import heat_colours, to_grey
from viewer.hanging import Pane
from viewer.painting import BLACK, CAUTION, MUTED, Notches, draw_message, in_fast_format
from viewer.panes import drags
from viewer.panes.lettering import draw_lettering, value_box
from viewer.panes.marks import draw_marks
from viewer.panes.pixels import PixelSupply
from viewer.panes.sight import Sight
from viewer.stack import Stack
from viewer.state import ReadingState, Tool

_HEAT_CELLS = 384
"""A heatmap is smooth, so it is thinned to about this many cells across before it is coloured."""
_CURSORS = {
    Tool.WINDOW: Qt.CursorShape.ArrowCursor,
    Tool.PAN: Qt.CursorShape.OpenHandCursor,
    Tool.ZOOM: Qt.CursorShape.SizeVerCursor,
}


class _Layer(pg.ImageItem):  # type: ignore[misc]
    def render(self) -> None:
        super().render()
        self.qimage: QImage = in_fast_format(self.qimage)


class SliceView(pg.GraphicsView):  # type: ignore[misc]
    """Brings its items up to date only as it is painted, so a burst of changes costs one."""

    pointed = Signal(object)
    """The point in the patient under the mouse, or None."""

    def __init__(self, state: ReadingState, pane: Pane, supply: PixelSupply) -> None:
        super().__init__(background=None)
        self._state, self._pane, self._supply = state, pane, supply
        self.sight: Sight | None = None
        """What is on screen. It lags behind the pane while a slice is being read."""
        self._drag: drags.Drag | None = None
        self._grey_of: object = None
        self._heat_of: object = None
        self._heat_place = QTransform()
        self._notches = Notches()
        self._value = ""
        self._mouse: Floats | None = None
        self._grey, self._heat = _Layer(axisOrder="row-major"), _Layer(axisOrder="row-major")
        self.addItem(self._grey)
        self.addItem(self._heat)
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setBackgroundBrush(QColor(BLACK))
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.NoViewportUpdate)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setAcceptDrops(False)
        self.setMinimumSize(120, 120)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        overlays = state.overlays
        for event in (state.history.changed, overlays.restyled, overlays.heatmaps_changed):
            event.connect(self.redraw)
        pane.changed.connect(self._on_pane)
        state.changed.connect(self._on_state)
        state.cancelled.connect(self._abandon_drag)

    @property
    def settled(self) -> bool:
        stack, index = self._pane.stack, self._pane.index
        shown = self.sight and (self.sight.stack, self.sight.index)
        return stack is None or index in stack.faults or shown == (stack, index)

    def redraw(self) -> None:
        self.viewport().update()

    def show_value(self, text: str) -> None:
        if text != self._value:
            self._value = text
            self.viewport().update(value_box(self.width(), self.height()))

    def point_again(self) -> None:
        """Reports what now lies under a mouse that has not moved."""
        pane = self._pane
        if self._mouse is not None and pane.stack:
            sight = Sight(pane, pane.stack, pane.index, self.width(), self.height())
            self.pointed.emit(sight.to_patient(self._mouse))

    def paintEvent(self, event: QPaintEvent) -> None:
        self._catch_up()
        QGraphicsView.paintEvent(self, event)

    def drawForeground(self, painter: QPainter, _exposed: QRectF) -> None:
        pane, state = self._pane, self._state
        if self.sight:
            if self.sight.stack.miss(pane.cursor):
                painter.fillRect(self.rect(), QColor(0, 0, 0, 110))
            draw_lettering(painter, self.sight, pane, state, self._value)
            drag = self._drag
            draft = drag.draft if drag and drag.sight.index == self.sight.index else None
            draw_marks(painter, self.sight, pane, state, draft)
            return
        colour, text = MUTED, "Reading…"
        if pane.stack is None:
            lack = f"No series is chosen as {pane.role}.\n" if pane.role else ""
            text = f"{lack}Drag a thumbnail here." if state.study and state.study.series else ""
        elif cause := pane.stack.faults.get(pane.index):
            number = pane.stack.place_of(pane.index) + 1
            colour, text = CAUTION, f"Slice {number} cannot be shown:\n{cause}"
        draw_message(painter, self.rect(), text, colour)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._state.activate(self._pane)
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        tool = {
            Qt.MouseButton.LeftButton: Tool.PAN if shifted else self._state.tool,
            Qt.MouseButton.MiddleButton: Tool.PAN,
            Qt.MouseButton.RightButton: Tool.ZOOM,
        }.get(event.button())
        if tool and self.sight and self._drag is None:
            self._drag = drags.begin(self._state, self._pane, self.sight, tool, _position(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._mouse = _position(event)
        if self._drag:
            self._drag.move(self._mouse)
        self.point_again()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag:
            drag.move(_position(event))
            drag.finish()
            self.redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._state.activate(self._pane)
            self._state.toggle_maximised()

    def leaveEvent(self, event: QEvent) -> None:
        self._mouse = None
        self.pointed.emit(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._drag:
            return
        if self._state.active is not self._pane:
            self._state.activate(self._pane)
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            if notches := self._notches.count(event):
                self._state.step(notches)
        elif self.sight:
            about = self.sight.to_patient(_position(event))
            self._state.hanging.zoom(self._pane, self._notches.zoom(event), about)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()

    def _abandon_drag(self) -> None:
        self._drag = None
        self.redraw()

    def _on_pane(self) -> None:
        if self.sight and self.sight.stack is not self._pane.stack:
            self._blank()
        self.redraw()
        self.point_again()

    def _on_state(self) -> None:
        self.viewport().setCursor(_CURSORS.get(self._state.tool, Qt.CursorShape.CrossCursor))
        self.redraw()

    def _blank(self) -> None:
        self.sight = self._drag = self._grey_of = self._heat_of = None
        self._value = ""
        self._grey.clear()
        self._heat.clear()

    def _catch_up(self) -> None:
        pane, stack, index = self._pane, self._pane.stack, self._pane.index
        if stack is None or index in stack.faults:
            self._blank()
            return
        if stack.pixels(index) is None:
            self._supply.ask(pane, stack, index)
            index = self.sight.index if self.sight else index
        pixels = stack.pixels(index)
        if pixels is None or stack.window is None:
            return
        self.sight = Sight(pane, stack, index, self.width(), self.height())
        if self._grey_of != (stack, index, stack.window):
            self._grey_of = stack, index, stack.window
            grey = to_grey(pixels, stack.window, stack.series.inverted)
            self._grey.setImage(grey, autoLevels=False)
        self._colour_heat(stack, index)
        first, across, _, down = self.sight.to_screen(stack.corners(index))
        rows, columns = pixels.shape
        # Rounded, since the least shear would take Qt off its fast path for scaling.
        steps = np.round([(across - first) / columns, (down - first) / rows], 5)
        placing = QTransform(*steps.ravel().tolist(), *first.tolist())
        self._grey.setTransform(placing)
        self._heat.setTransform(self._heat_place * placing)

    def _colour_heat(self, stack: Stack, index: int) -> None:
        overlays = self._state.overlays
        heatmap = overlays.heatmaps.get(stack.series) if overlays.visible else None
        wanted = heatmap, index, overlays.threshold, overlays.opacity, overlays.colour_map
        if wanted == self._heat_of:
            return
        self._heat_of = wanted
        patch = heatmap and _hot_patch(heatmap.values[index], overlays.threshold)
        if patch:
            strength, self._heat_place = patch
            self._heat.setImage(heat_colours(strength, overlays.table), autoLevels=False)
        else:
            self._heat.clear()


def _hot_patch(strength: Values, threshold: float) -> tuple[Values, QTransform] | None:
    """The part of a heatmap's slice that is drawn, and its place on the slice."""
    step = max(1, round(max(strength.shape) / _HEAT_CELLS))
    cells = strength[::step, ::step]
    hot = cells >= threshold
    rows, columns = np.flatnonzero(hot.any(axis=1)), np.flatnonzero(hot.any(axis=0))
    if not rows.size:
        return None
    top, left = max(int(rows[0]) - 1, 0), max(int(columns[0]) - 1, 0)
    inset = (1 - step) / 2
    place = QTransform(step, 0, 0, step, left * step + inset, top * step + inset)
    return cells[top : rows[-1] + 2, left : columns[-1] + 2], place


def _position(event: QSinglePointEvent) -> Floats:
    return np.array([event.position().x(), event.position().y()])
