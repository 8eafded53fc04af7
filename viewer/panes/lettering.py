"""The text around a slice: corners, orientation letters, scale bar and colour bar."""

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter

from study.measuring import format_value
from viewer.hanging import Pane
from viewer.labels import scale_bar
from viewer.painting import BLACK, CAUTION, TEXT, draw_colour_bar, draw_text
from viewer.panes.sight import Sight
from viewer.state import ReadingState

_MARGIN = 7
_LINE = 15
_SIZE = 11


def draw_lettering(
    painter: QPainter, sight: Sight, pane: Pane, state: ReadingState, value: str
) -> None:
    stack, series = sight.stack, sight.stack.series
    patient, examined = stack.study.patient, stack.study.examined
    date = examined.isoformat() if examined and not state.identity_hidden else ""
    who = [] if state.identity_hidden else [patient.name.replace("^", " "), patient.id]
    _draw_corner(painter, sight, (0, 0), list(dict.fromkeys(filter(None, who))))
    if stack.study is state.study:
        _draw_corner(painter, sight, (1, 0), [date])
    else:
        _draw_corner(painter, sight, (1, 0), ["EARLIER STUDY", date], CAUTION)

    place = [f"Slice {stack.place_of(sight.index) + 1} / {stack.count}"]
    if series.calibrated:
        apart = f", {stack.spacing:.1f} mm" if stack.count > 1 else ""
        place.append(f"{stack.plane.capitalize()}{apart}")
        _draw_orientation(painter, sight)
        _draw_scale(painter, sight)
        if miss := stack.miss(pane.cursor):
            text = f"No slice here: this one is {miss:.0f} mm away"
            draw_text(painter, sight.width / 2, 44, text, (0.5, 0), CAUTION, width=sight.width)
    else:
        place.append("Not calibrated")
    _draw_corner(painter, sight, (0, 1), place)

    low, high = stack.window or (0, 0)
    window = f"W {format_value(high - low)}  L {format_value((low + high) / 2)}"
    _draw_corner(painter, sight, (1, 1), [value, window])

    if state.overlays.visible and series in state.overlays.heatmaps:
        right, top = sight.width - _MARGIN, _MARGIN + _LINE + 2
        draw_text(painter, right, top, state.overlays.name, (1, 0), size=_SIZE)
        draw_colour_bar(painter, right - 1, top + _LINE + 5, state.overlays)


def value_box(width: int, height: int) -> QRect:
    """Where the value under the mouse is written."""
    return QRect(width // 2, height - _MARGIN - 2 * _LINE - 4, width // 2, _LINE + 6)


def _draw_corner(
    painter: QPainter, sight: Sight, corner: tuple[int, int], lines: list[str], colour: str = TEXT
) -> None:
    x = sight.width - _MARGIN if corner[0] else _MARGIN
    top = sight.height - _MARGIN - _LINE * len(lines) if corner[1] else _MARGIN - 2
    room = sight.width // 2 - 2 * _MARGIN - 8
    for number, line in enumerate(lines):
        if line:
            draw_text(painter, x, top + number * _LINE, line, (corner[0], 0), colour, _SIZE, room)


def _draw_orientation(painter: QPainter, sight: Sight) -> None:
    anchors = ((0, 0.5), (0.5, 0), (1, 0.5), (0.5, 1))
    for letters, anchor in zip(sight.stack.letters, anchors, strict=True):
        x, y = 5 + anchor[0] * (sight.width - 10), 4 + anchor[1] * (sight.height - 8)
        draw_text(painter, x, y, letters, anchor, size=14)


def _draw_scale(painter: QPainter, sight: Sight) -> None:
    millimetres, text = scale_bar(min(sight.width, 480) / sight.scale)
    length, y = round(millimetres * sight.scale), sight.height - _MARGIN - 2 * _LINE - 10
    left = _MARGIN + 1
    for colour, grow in ((BLACK, 1), (TEXT, 0)):
        for box in ((left, y, length, 1), (left, y - 4, 1, 5), (left + length, y - 4, 1, 5)):
            painter.fillRect(QRect(*box).adjusted(-grow, -grow, grow, grow), QColor(colour))
    draw_text(painter, left + length + 5, y - 2, text, (0, 0.5), size=_SIZE)
