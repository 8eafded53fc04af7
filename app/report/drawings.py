"""The report's figures. All but the images' own pixels is drawn as vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from app.report.layout import (
    ACCENT,
    BODY,
    CENTRE,
    INK,
    LABEL,
    LEFT,
    LINE,
    MUTED,
    NOTE,
    RIGHT,
    TINT,
    Block,
    Flow,
    Style,
    label,
    width_of,
)
from app.report.pictures import Tile
from inference.results import CLINICAL, FAINT, MriResult, gate_range
from study.findings import Lesion
from study.volume import Floats, Rgb
from viewer import bladder_map
from viewer.colours import heat_table
from viewer.labels import scale_bar

BAR_WIDTH = 28

_ON_IMAGE = Style(6.5, bold=True, colour="#ffffff", leading=9)
_MEASURED = "#4dff88"
_RAISES = "#b4532a"
_CHART_ROW = 17.0


def picture(painter: QPainter, pixels: Rgb, box: QRectF) -> None:
    """As large as fits, on black."""
    pixels = np.ascontiguousarray(pixels)
    rows, columns, _ = pixels.shape
    image = QImage(pixels.data, columns, rows, columns * 3, QImage.Format.Format_RGB888).copy()
    scale = min(box.width() / columns, box.height() / rows)
    fitted = QRectF(0, 0, columns * scale, rows * scale)
    fitted.moveCenter(box.center())
    painter.fillRect(box, QColor("black"))
    painter.drawImage(fitted, image)


def frame(pixels: Rgb, side: float) -> Flow:
    return [Block(side, lambda painter: picture(painter, pixels, QRectF(0, 0, side, side)))]


def slice_view(tile: Tile, side: float, heatmap: str = "") -> Flow:
    """With its measurements or, given the heatmap's name, with that."""
    pixels = tile.heated if heatmap else tile.pixels
    box = QRectF(0, 0, side, side)

    def draw(painter: QPainter) -> None:
        if pixels is None:
            painter.fillRect(box, QColor(TINT))
            label(painter, tile.title, QRectF(4, 3, side - 8, 9), NOTE)
            label(painter, tile.absent or "No heatmap", box, NOTE, CENTRE)
            return
        picture(painter, pixels, box)
        painter.setClipRect(box)
        _caption(painter, tile.title, QRectF(4, 3, side / 2 - 12, 9))
        _caption(painter, tile.position, QRectF(4, 3, side - 8, 9), RIGHT)
        _caption(painter, heatmap, QRectF(4, side - 12, side / 2 - 12, 9))
        middle = side / 2
        spots = ((9, middle), (middle, 7.5), (side - 9, middle), (middle, side - 7.5))
        for letters, (x, y) in zip(tile.letters, spots, strict=False):
            _caption(painter, letters, QRectF(x - 12, y - 5, 24, 10), CENTRE)
        if tile.span:
            length, name = scale_bar(tile.span)
            bar = side * length / tile.span
            painter.fillRect(QRectF(side - 4 - bar, side - 5, bar, 1), QColor("white"))
            _caption(painter, name, QRectF(4, side - 15, side - 8, 9), RIGHT)
        if not heatmap:
            _measurements(painter, tile, side)

    return [Block(side, draw)]


def colour_bar(height: float) -> Flow:
    """Upright, in `BAR_WIDTH`."""

    def draw(painter: QPainter) -> None:
        table = heat_table(FAINT)[round(FAINT * 255) :: 3]
        for step, colour in enumerate(table.tolist()):
            painter.fillRect(QRectF(0, 0, 7, height * (1 - step / len(table))), QColor(*colour[:3]))
        for strength in np.linspace(FAINT, 1, 4):
            y = (height - 7) * (1 - strength) / (1 - FAINT)
            label(painter, f"{strength:.2f}", QRectF(10, y, BAR_WIDTH - 10, 7), NOTE)

    return [Block(height, draw)]


def bladder_diagram(lesions: Sequence[Lesion], side: float) -> Flow:
    def draw(painter: QPainter) -> None:
        affected = {lesion.site for lesion in lesions}
        painter.setPen(QPen(QColor(MUTED), 0.5))
        for site, polygon in bladder_map.REGIONS.items():
            painter.setBrush(QColor("#f6d9cc" if site in affected else "white"))
            painter.drawPolygon(_polygon(polygon * side))
        for name, (x, y) in bladder_map.CAPTIONS.items():
            box = QRectF(x * side - 30, y * side - 4, 60, 8)
            label(painter, name, box, Style(5.5, colour=MUTED), CENTRE)
        for numbers, (x, y) in bladder_map.markers(lesions):
            if len(numbers) > 7:
                numbers = f"{numbers.count(',') + 1} lesions"
            box = QRectF(0, 0, 6 + 3 * len(numbers), 9)
            box.moveCenter(QPointF(x * side, y * side))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(_RAISES))
            painter.drawRoundedRect(box, 4.5, 4.5)
            label(painter, numbers, box.adjusted(-9, 0, 9, 0), replace(_ON_IMAGE, size=6), CENTRE)

    return [Block(side, draw)]


def gate_chart(result: MriResult, width: float) -> Flow:
    """For each branch: its global weight, its effect on the score, and its local gate."""
    column = (width - 55) / 3
    branches = len(result.gates)
    reach = max([0.1, *map(abs, result.contributions.values())])

    def cell(line: int, place: int) -> QRectF:
        return QRectF(55 + place * column, line * _CHART_ROW, column - 18, _CHART_ROW)

    def draw(painter: QPainter) -> None:
        for place, title in enumerate(("Global gate", "Effect on the score", "Local gate: CNN")):
            label(painter, title, cell(0, place), replace(LABEL, bold=True))
        for line, (branch, weight) in enumerate(result.gates.items(), 1):
            name = "Clinical" if branch == CLINICAL else str(branch)
            label(painter, name, QRectF(0, line * _CHART_ROW, 55, _CHART_ROW), BODY)
            _weight(painter, cell(line, 0), weight, branches)
            if (effect := result.contributions.get(branch)) is not None:
                track = _track(painter, cell(line, 1), _signed(effect), 0.5)
                length = effect / reach * track.width() / 2
                bar = QRectF(track.center().x(), track.center().y() - 4, length, 8)
                painter.fillRect(bar.normalized(), QColor(_RAISES if effect > 0 else ACCENT))
            for role, sequence in result.sequences.items():
                if role == branch and "cnn" in sequence.path_gates:
                    _weight(painter, cell(line, 2), sequence.path_gates["cnn"], 2)
        axes = (
            [f"{end:.2f}" for end in gate_range(branches)],
            [_signed(-reach), _signed(reach)],
            [f"{end:.2f}" for end in gate_range(2)],
        )
        for place, (lowest, highest) in enumerate(axes):
            ends = cell(branches + 1, place).adjusted(0, -8, -32, 0)
            label(painter, lowest, ends, NOTE)
            label(painter, highest, ends, NOTE, RIGHT)

    return [Block(_CHART_ROW * (branches + 2), draw)]


def _signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def _track(painter: QPainter, cell: QRectF, figure: str, tick: float) -> QRectF:
    label(painter, figure, cell, BODY, RIGHT)
    track = QRectF(cell.left(), cell.center().y() - 1, cell.width() - 32, 2)
    painter.fillRect(track, QColor(LINE))
    x = track.left() + tick * track.width()
    painter.fillRect(QRectF(x - 0.25, cell.center().y() - 5.5, 0.5, 11), QColor(INK))
    return track


def _weight(painter: QPainter, cell: QRectF, weight: float, among: int) -> None:
    lowest, highest = gate_range(among)
    equal, share = (
        (value - lowest) / (highest - lowest) if among > 1 else 0.5 for value in (1 / among, weight)
    )
    track = _track(painter, cell, f"{weight:.2f}", equal)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(ACCENT))
    painter.drawEllipse(QPointF(track.left() + share * track.width(), track.center().y()), 3.5, 3.5)


def _measurements(painter: QPainter, tile: Tile, side: float) -> None:
    """Figures stand at the tile's edge, where they hide no wall beside the lesion."""
    used = {True: 0, False: 0}
    for lines, figures in tile.marks:
        points = np.vstack(lines) * side
        if (points.max(axis=0) < 0).any() or (points.min(axis=0) > side).any():
            continue
        painter.setPen(QPen(QColor(_MEASURED), 0.7))
        for line in lines:
            painter.drawPolyline(_polygon(line * side))
        below = bool(points[:, 1].mean() < side * 0.7)
        inward = 21 + 9.5 * used[below]
        used[below] += 1
        half = width_of(figures, _ON_IMAGE) / 2 + 4
        x = float(np.clip(points[:, 0].mean(), half, side - half))
        y = side - inward if below else inward
        nearest = points[np.linalg.norm(points - (x, y), axis=1).argmin()]
        painter.setPen(QPen(QColor(_MEASURED), 0.4, Qt.PenStyle.DotLine))
        painter.drawLine(QPointF(*nearest), QPointF(x, y - 4 if below else y + 4))
        _caption(painter, figures, QRectF(x - half, y - 4.5, 2 * half, 9), CENTRE, _MEASURED)


def _caption(
    painter: QPainter,
    content: str,
    box: QRectF,
    align: Qt.AlignmentFlag = LEFT,
    colour: str = "#ffffff",
) -> None:
    """On a dark plate, to be legible on bright urine too."""
    if not content:
        return
    style = replace(_ON_IMAGE, colour=colour)
    length = min(width_of(content, style), box.width())
    left = box.left() + (box.width() - length) * {LEFT: 0, CENTRE: 0.5, RIGHT: 1}[align]
    plate = QRectF(left - 1.5, box.center().y() - 4.25, length + 3, 8.5)
    painter.fillRect(plate, QColor(0, 0, 0, 150))
    label(painter, content, box, style, align)


def _polygon(points: Iterable[Floats]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points])
