"""What a drag of the mouse over a pane does. Positions are the pane's pixels; there is no Qt."""

import math
from dataclasses import replace

import numpy as np

from study.findings import Measurement, Shape
from study.measuring import as_point, measured, outlines
from study.volume import Floats
from viewer.hanging import Pane
from viewer.panes.marks import HANDLE_GAP, along, handles
from viewer.panes.sight import Sight
from viewer.state import ReadingState, Tool

_SHAPES = {
    Tool.RULER: Shape.RULER,
    Tool.TWO_AXES: Shape.TWO_AXES,
    Tool.ELLIPSE: Shape.ELLIPSE,
    Tool.FREEHAND: Shape.FREEHAND,
}
_REACH = 6.0
_CLICK = 3.0
"""A drag that stays within this many pixels is a click."""


class Drag:
    """Window/level, pan, zoom or the cursor. A click places the cursor."""

    def __init__(
        self, state: ReadingState, pane: Pane, sight: Sight, tool: Tool, start: Floats
    ) -> None:
        self.state, self.pane, self.sight, self.tool = state, pane, sight, tool
        self.start = self.last = start
        self.moved = False
        self.draft: Measurement | None = None

    def move(self, position: Floats) -> None:
        self.moved = self.moved or math.dist(position, self.start) > _CLICK
        if self.moved:
            self._follow(position)
            self.last = position

    def finish(self) -> None:
        if not self.moved and self.tool not in (Tool.PAN, Tool.ZOOM):
            self.state.place_cursor(self.pane, self.sight.to_patient(self.start))
            self.state.select()

    def _follow(self, position: Floats) -> None:
        state, pane, sight, stack = self.state, self.pane, self.sight, self.sight.stack
        right, down = (position - self.last).tolist()
        if self.tool is Tool.PAN:
            state.hanging.move(pane, pan=sight.to_patient(self.last) - sight.to_patient(position))
        elif self.tool is Tool.ZOOM:
            state.hanging.zoom(pane, math.exp(-down / 150), sight.to_patient(self.start))
        elif self.tool is Tool.CURSOR:
            state.place_cursor(pane, sight.to_patient(position))
        elif stack.window and stack.default_window:
            (low, high), usual = stack.window, stack.default_window[1] - stack.default_window[0]
            width = min(max((high - low) * math.exp(right / 250), usual / 500), usual * 500)
            level = (low + high) / 2 + down * max(width, usual / 10) / 400
            state.set_window(stack, (level - width / 2, level + width / 2))


class _Shaping(Drag):
    """Draws a measurement, or moves one or one of its handles."""

    def __init__(self, drag: Drag, item: Measurement, handle: int | None) -> None:
        super().__init__(drag.state, drag.pane, drag.sight, drag.tool, drag.start)
        self._item, self._handle = item, handle
        self._is_new = self.state.history.current.measurement(item.id) is None
        self._positions = self.sight.to_screen(item.points)

    def finish(self) -> None:
        history = self.state.history
        if self.draft is None:
            if self._is_new:
                super().finish()
        elif not self._is_new:
            history.commit(history.current.with_measurement(self.draft))
        elif self.draft.area is None or self.draft.area * self.sight.scale**2 > _CLICK**2:
            self.state.add_measurement(self.draft)

    def _follow(self, position: Floats) -> None:
        positions, stack = self._positions, self.sight.stack
        if self._is_new and self._item.shape is Shape.FREEHAND:
            if math.dist(position, positions[-1]) >= 2:
                positions = self._positions = np.vstack([positions, position])
        elif self._handle is None:
            positions = positions + position - self.start
        elif self._item.shape is Shape.FREEHAND:
            positions = _pulled(positions, self._handle, position)
        else:
            positions = positions.copy()
            positions[self._handle] = position
            if self._item.shape is Shape.TWO_AXES and len(positions) == 4:
                _square_up(positions, self._handle)
        if (pixels := stack.pixels(self.sight.index)) is not None:
            points = tuple(map(as_point, self.sight.to_patient(positions)))
            self.draft = measured(replace(self._item, points=points), stack.series, pixels)
            self.pane.changed.emit()


def begin(state: ReadingState, pane: Pane, sight: Sight, tool: Tool, start: Floats) -> Drag:
    drag = Drag(state, pane, sight, tool, start)
    if tool in (Tool.PAN, Tool.ZOOM):
        return drag
    drawn = sight.measurements(state)
    selected = next((item for item in drawn if item.id == state.selected_measurement), None)
    point = as_point(sight.to_patient(start))
    for item in sorted(drawn, key=lambda item: item is not selected):
        reach, handle = min((math.dist(at, start), n) for n, at in handles(item, sight).items())
        if reach <= _REACH and (item is selected or item.shape is not Shape.FREEHAND):
            state.select(item.id)
            return _Shaping(drag, item, handle)
    lacks_an_axis = selected and selected.shape is Shape.TWO_AXES and len(selected.points) == 2
    if tool is Tool.TWO_AXES and selected and lacks_an_axis:
        return _Shaping(drag, replace(selected, points=(*selected.points, point, point)), 3)
    for item in drawn:
        lines = (sight.to_screen(line) for line in outlines(item, sight.stack.grid))
        if min(_distance(line, start) for line in lines) <= _REACH * 2 / 3:
            state.select(item.id)
            return _Shaping(drag, item, None)
    if tool not in _SHAPES:
        return drag
    new = Measurement(
        shape=_SHAPES[tool],
        series_key=sight.stack.series.key,
        points=(point,) if tool is Tool.FREEHAND else (point, point),
        earlier_study=sight.earlier_study(state),
    )
    return _Shaping(drag, new, 1)


def _pulled(outline: Floats, handle: int, to: Floats) -> Floats:
    """The outline follows the handle, less and less as far as the next handles."""
    places = along(np.vstack([outline, outline[0]]))
    apart = np.abs(places[:-1] - places[handle])
    shares = 1 - np.minimum(apart, places[-1] - apart) / HANDLE_GAP
    return np.asarray(outline + np.outer(shares.clip(0), to - outline[handle]))


def _square_up(ends: Floats, moved: int) -> None:
    """Keeps the second axis at right angles to the first."""
    along = ends[1] - ends[0]
    across = np.array([-along[1], along[0]]) / max(float(np.linalg.norm(along)), 1e-9)
    if moved >= 2:
        fixed = ends[5 - moved]
        ends[moved] = fixed + across * ((ends[moved] - fixed) @ across)
    else:
        half = across * math.dist(ends[2], ends[3]) / 2
        ends[2:] = ends[2:].mean(axis=0) + np.array([-half, half])


def _distance(line: Floats, position: Floats) -> float:
    runs, offsets = np.diff(line, axis=0), position - line[:-1]
    shares = (offsets * runs).sum(axis=1) / np.maximum((runs**2).sum(axis=1), 1e-9)
    return float(np.linalg.norm(offsets - runs * shares.clip(0, 1)[:, None], axis=1).min())
