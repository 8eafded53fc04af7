"""Colours and small drawing helpers that the widgets share."""

import html
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QImage,
    QPainter,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QLabel

from study.volume import Floats
from viewer.colours import heat_table
from viewer.overlays import Overlays

BLACK = "#000000"
PANEL = "#16191e"
RAISED = "#20242b"
LINE = "#2c313a"
TEXT = "#d9dde3"
MUTED = "#939ca9"
ACCENT = "#5aa9e6"
CAUTION = "#e3b35c"
FINDING = "#5ee6e0"
"""The reader's own marks, in a hue that no heatmap has."""
SELECTED = "#8cff5a"
SHADOW = QColor(0, 0, 0, 160)

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


class Notches:
    """Counts whole notches of a wheel. A touchpad sends fractions of one."""

    _ANGLE = 120

    def __init__(self) -> None:
        self._turned = 0

    def count(self, event: QWheelEvent) -> int:
        self._turned += event.angleDelta().y()
        notches = int(self._turned / self._ANGLE)
        self._turned -= notches * self._ANGLE
        return notches

    def zoom(self, event: QWheelEvent) -> float:
        return float(1.15 ** (event.angleDelta().y() / self._ANGLE))


def to_image(pixels: NDArray[np.uint8]) -> QImage:
    """A copy of a grey, RGB or RGBA picture, in the format that Qt draws fastest."""
    packed = np.ascontiguousarray(np.atleast_3d(pixels))
    rows, columns, channels = packed.shape
    return in_fast_format(
        QImage(packed.data, columns, rows, columns * channels, _FORMATS[channels])
    )


def in_fast_format(image: QImage) -> QImage:
    formats = QImage.Format
    fast = formats.Format_ARGB32_Premultiplied if image.hasAlphaChannel() else formats.Format_RGB32
    return image.convertToFormat(fast)


def to_polygon(positions: Floats) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in positions.tolist()])


def plain_label(text: str = "", tone: str = "", wrap: bool = False) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("tone", tone)
    label.setWordWrap(wrap)
    return label


def tooltip(*lines: str) -> str:
    """Qt reads a tooltip as rich text, so text from files is escaped."""
    text = "<br>".join(html.escape(line) for line in lines if line)
    return text and f"<qt>{text}</qt>"


def draw_text(
    painter: QPainter,
    x: float,
    y: float,
    text: str,
    anchor: tuple[float, float] = (0, 0),
    colour: str = TEXT,
    size: int = 12,
    width: int = 2000,
    plate: bool = True,
) -> None:
    """`anchor` is the share of its box that lies at x, y. A dark plate keeps it legible."""
    ratio = painter.device().devicePixelRatioF()
    image = _text_image(text, colour, size, width, plate, ratio)
    left, top = x - anchor[0] * image.width() / ratio, y - anchor[1] * image.height() / ratio
    painter.drawImage(QPointF(round(left), round(top)), image)


def draw_caption(
    painter: QPainter,
    x: float,
    y: float,
    text: str,
    width: int,
    colour: str = MUTED,
    size: int = 10,
) -> None:
    """Text on a panel."""
    draw_text(painter, x - 2, y, text, (0, 0), colour, size, width, plate=False)


def draw_colour_bar(painter: QPainter, right: float, top: float, overlays: Overlays) -> None:
    """From the threshold to full strength, with the labels on its left."""
    bar = QRectF(right - 7, top, 7, 84)
    painter.drawImage(bar, _colour_bar(overlays.threshold, overlays.colour_map))
    draw_text(painter, bar.left() - 3, bar.top() - 2, "1", (1, 0), size=10)
    draw_text(painter, bar.left() - 3, bar.bottom() + 2, f"{overlays.threshold:g}", (1, 1), size=10)


def draw_cursor(painter: QPainter, x: float, y: float) -> None:
    """Open in the middle, so that it does not hide what it points at."""
    arms = ((1, 0), (-1, 0), (0, 1), (0, -1))
    lines = [QLineF(x + 7 * a, y + 7 * b, x + 16 * a, y + 16 * b) for a, b in arms]
    for pen in (QPen(SHADOW, 3), QPen(QColor(ACCENT), 1.4)):
        painter.setPen(pen)
        painter.drawLines(lines)


def draw_message(painter: QPainter, box: QRect, text: str, colour: str = MUTED) -> None:
    painter.setPen(QColor(colour))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(box.adjusted(12, 12, -12, -12), flags, text)


def heat_colour(strength: float, overlays: Overlays) -> QColor:
    red, green, blue, _ = overlays.table[round(min(max(strength, 0), 1) * 255)].tolist()
    return QColor(red, green, blue)


@lru_cache(maxsize=4)
def _colour_bar(threshold: float, name: str) -> QImage:
    return to_image(heat_table(threshold, name=name)[int(threshold * 255) :][::-1, None, :3])


@lru_cache(maxsize=512)
def _text_image(text: str, colour: str, size: int, width: int, plate: bool, ratio: float) -> QImage:
    font = QFont()
    font.setPixelSize(size)
    metrics = QFontMetrics(font)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
    box = QSize(metrics.horizontalAdvance(text) + 4, metrics.height() + 2)
    image = QImage(box * ratio, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(SHADOW if plate and text else QColor(0, 0, 0, 0))
    with QPainter(image) as painter:
        painter.setFont(font)
        painter.setPen(QColor(colour))
        painter.drawText(2, 1 + metrics.ascent(), text)
    return image
