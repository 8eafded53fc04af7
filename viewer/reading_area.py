"""The grid of MRI panes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from study.measuring import format_value
from study.volume import Floats
from viewer.hanging import Pane
from viewer.labels import position_text, series_title
from viewer.loading import Loader
from viewer.panes.pane_frame import PaneFrame
from viewer.panes.pixels import PixelSupply
from viewer.state import ReadingState

_COLUMNS = 6
"""Divisible by the number of panes in any row."""
_CINE_MILLISECONDS = 125


class ReadingArea(QWidget):
    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._supply = PixelSupply(state, self, self._redraw)
        self._loader = Loader(state, self)
        self.frames: dict[Pane, PaneFrame] = {}
        """Each is made when its pane is first shown."""
        self._rows: list[list[Pane]] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        for column in range(_COLUMNS):
            self._grid.setColumnStretch(column, 1)
        self.setMinimumSize(420, 300)
        self._cine = QTimer(self, interval=_CINE_MILLISECONDS)
        self._cine.timeout.connect(self._play_on)
        state.changed.connect(self._on_state)
        state.opened.connect(lambda: state.hovered.emit(""))
        state.closing.connect(self._cine.stop)
        self._on_state()

    @property
    def settled(self) -> bool:
        """Whether every pane on screen has painted the slice that it should show."""
        return all(self.frames[pane].view.settled for pane in self._state.shown)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        state = self._state
        keys: dict[int, Callable[[], None]] = {
            Qt.Key.Key_Up: partial(state.step, 1),
            Qt.Key.Key_Down: partial(state.step, -1),
            Qt.Key.Key_PageUp: partial(state.step, 5),
            Qt.Key.Key_PageDown: partial(state.step, -5),
            Qt.Key.Key_Home: partial(state.go_to_slice, 0),
            Qt.Key.Key_End: partial(state.go_to_slice, -1),
            Qt.Key.Key_Left: partial(state.step_variant, -1),
            Qt.Key.Key_Right: partial(state.step_variant, 1),
            Qt.Key.Key_Delete: state.delete_selected,
            Qt.Key.Key_Backspace: state.delete_selected,
        }
        keys.get(event.key(), event.ignore)()

    def _on_state(self) -> None:
        if self._state.rows != self._rows:
            self._arrange()
        self.setFocusProxy(self.frames[self._state.active].view)
        if not self._state.cine:
            self._cine.stop()
        elif not self._cine.isActive():
            self._cine.start()

    def _arrange(self) -> None:
        self._rows = self._state.rows
        for pane, frame in self.frames.items():
            self._grid.removeWidget(frame)
            if pane not in self._state.shown:
                frame.hide()
        for row, panes in enumerate(self._rows):
            span = _COLUMNS // len(panes)
            for column, pane in enumerate(panes):
                if pane not in self.frames:
                    self.frames[pane] = PaneFrame(self._state, pane, self._supply, self._loader)
                    self.frames[pane].view.pointed.connect(partial(self._report, pane))
                    pane.changed.emit()
                self._grid.addWidget(self.frames[pane], row, column * span, 1, span)
                self.frames[pane].show()

    def _redraw(self) -> None:
        for frame in self.frames.values():
            if not frame.view.settled:
                frame.view.redraw()
            frame.view.point_again()

    def _play_on(self) -> None:
        pane = self._state.active
        if pane.stack and self.isVisible() and self.settled:
            self._state.go_to_slice(pane.stack.place_of(pane.index) + 1)

    def _report(self, source: Pane, point: Floats | None) -> None:
        """Shows the value at the mouse in every pane that shows the same slice of the patient."""
        parts = []
        place = source.stack and (source.stack.space, source.stack.plane)
        # The mouse can leave a pane while the new panes of a layout are still being made.
        for pane in filter(self.frames.__contains__, self._state.shown):
            text, stack = "", pane.stack
            if point is not None and stack and (stack.space, stack.plane) == place:
                value = stack.value_at(point) if stack.slice_showing(point) == pane.index else None
                if value is not None:
                    text = format_value(value, stack.series.unit)
                    parts.append(f"{series_title(stack.series)}: {text}")
            self.frames[pane].view.show_value(text)
        if point is not None and parts and source.stack and source.stack.series.calibrated:
            parts.append(f"{position_text(point)} mm")
        self._state.hovered.emit("     ".join(parts))
