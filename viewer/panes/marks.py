"""What lies on a slice: reference lines, the cursor, lesions and measurements."""

from itertools import product

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from study.findings import Measurement, Shape
from study.measuring import describe, outlines
from study.volume import Floats
from viewer.hanging import Pane
from viewer.painting import ACCENT, FINDING, SELECTED, SHADOW, draw_cursor, draw_text, to_polygon
from viewer.panes.sight import Sight
from viewer.state import ReadingState, Tool

HANDLE_GAP = 24.0
"""Pixels between the handles of a freehand region."""
_LINE = 15
_REFERENCE = QColor(ACCENT)
_REFERENCE.setAlpha(170)


def draw_marks(
    painter: QPainter, sight: Sight, pane: Pane, state: ReadingState, draft: Measurement | None
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if state.reference_lines:
        painter.setPen(QPen(_REFERENCE, 0, Qt.PenStyle.DashLine))
        for ends in reference_lines(sight, pane, state):
            painter.drawPolyline(to_polygon(ends))
    if (state.cursor_shown or state.tool is Tool.CURSOR) and pane.group == state.active.group:
        draw_cursor(painter, *sight.to_screen(pane.cursor).tolist())
    drawn = {item.id: item for item in sight.measurements(state)}
    named = {item.lesion for item in drawn.values()}
    for lesion, point in state.lesions_in(sight.stack.series):
        if lesion.id not in named and sight.stack.slice_showing(point) == sight.index:
            x, y = sight.to_screen(point).tolist()
            _draw_lesion(painter, x, y, lesion.number)
    taken: list[QRectF] = []
    for item in (drawn | ({draft.id: draft} if draft else {})).values():
        _draw_measurement(painter, sight, item, state, taken)


def reference_lines(sight: Sight, pane: Pane, state: ReadingState) -> list[Floats]:
    """Where the slices of linked panes in other planes cut this one, one for each plane."""
    others = (p for p in (*state.shown, state.active) if p.group == pane.group)
    crossing = {p.stack.plane: (p, p.stack) for p in others if p.stack}
    crossing.pop(sight.stack.plane, None)
    lines = []
    for other, stack in crossing.values():
        corners = stack.corners(other.index) + pane.cursor - other.cursor
        heights = (corners - sight.to_patient((0, 0))) @ sight.stack.normal
        ends = [
            corners[a] + (corners[b] - corners[a]) * heights[a] / (heights[a] - heights[b])
            for a, b in ((0, 1), (1, 2), (2, 3), (3, 0))
            if (heights[a] < 0) != (heights[b] < 0)
        ]
        if len(ends) == 2:
            lines.append(sight.to_screen(ends))
    return lines


def handles(measurement: Measurement, sight: Sight) -> dict[int, Floats]:
    """The points, by number, where it can be taken hold of to change its shape."""
    positions = sight.to_screen(measurement.points)
    if measurement.shape is not Shape.FREEHAND:
        return dict(enumerate(positions))
    stretches = along(positions) // HANDLE_GAP
    return {int(n): positions[n] for n in np.unique(stretches, return_index=True)[1]}


def along(positions: Floats) -> Floats:
    """How far along a line each of its points lies."""
    return np.append(0, np.linalg.norm(np.diff(positions, axis=0), axis=1).cumsum())


def _draw_lesion(painter: QPainter, x: float, y: float, number: int) -> None:
    for pen in (QPen(SHADOW, 3), QPen(QColor(FINDING), 1.2)):
        painter.setPen(pen)
        painter.drawLine(QLineF(x - 7, y - 7, x - 24, y - 24))
    draw_text(painter, x - 24, y - 23, f"L{number}", (1, 1), FINDING)


def _draw_measurement(
    painter: QPainter, sight: Sight, item: Measurement, state: ReadingState, taken: list[QRectF]
) -> None:
    selected = item.id == state.selected_measurement
    colour = SELECTED if selected else FINDING
    lines = [sight.to_screen(line) for line in outlines(item, sight.stack.grid)]
    polygons = [to_polygon(line) for line in lines]
    # Hairlines take a far faster path through Qt than wider pens.
    for ink, shifts in ((SHADOW, (-1, 1)), (QColor(colour), (-0.2, 0.2))):
        painter.setPen(QPen(ink, 0))
        for polygon, shift in product(polygons, shifts):
            painter.drawPolyline(polygon.translated(shift, shift))
    if selected or item.area is None:
        half = 2.5 if selected else 1.5
        for x, y in handles(item, sight).values():
            painter.fillRect(QRectF(x - half, y - half, 2 * half, 2 * half), QColor(colour))

    text = list(describe(item))
    if lesion := state.history.current.lesion(item.lesion):
        text[0] = f"L{lesion.number}  {text[0]}"
    (left, _), (right, bottom) = np.vstack(lines).min(axis=0), np.vstack(lines).max(axis=0)
    if right < 0 or left > sight.width:
        return
    width = 6.6 * max(map(len, text))
    box = QRectF(0, bottom + 5, width, _LINE * len(text))
    box.moveLeft(max(2, min((left + right - width) / 2, sight.width - width - 2)))
    while any(box.intersects(other) for other in taken):
        box.translate(QPointF(0, _LINE))
    taken.append(box)
    for number, line in enumerate(text):
        draw_text(painter, box.center().x(), box.top() + number * _LINE, line, (0.5, 0), colour, 11)
