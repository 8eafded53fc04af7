"""The large view of one frame, alone or beside a copy with its heatmap."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from study.series import Frame
from study.volume import Rgb
from viewer.colours import heat_colours, stretch
from viewer.overlays import FrameMark
from viewer.painting import (
    BLACK,
    MUTED,
    Notches,
    draw_colour_bar,
    draw_message,
    draw_text,
    to_image,
)
from viewer.state import ReadingState

_HEAT_CELLS = 256
_MOST_ZOOM = 16.0

FindScope = Callable[[Rgb], tuple[float, float, float, float]]
"""Gives the left, top, right and bottom of the scope's picture in a frame."""


def scope_alone(pixels: Rgb, find_scope: FindScope) -> QImage:
    """Black outside the scope's circle, where towers write the patient's name."""
    left, top, right, bottom = map(float, find_scope(pixels))
    whole = to_image(pixels)
    masked = QImage(whole.size(), whole.format())
    masked.fill(QColor(BLACK))
    with QPainter(masked) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QBrush(whole))
        painter.drawEllipse(QRectF(left, top, right - left, bottom - top))
    return masked


class Picture(QWidget):
    stepped = Signal(int)

    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self.frame: Frame | None = None
        self._image = QImage()
        self.message = ""
        self.side_by_side = True
        self.playing = False
        self._notches = Notches()
        self._last = self._pressed = QPointF()
        self._zoom, self._pan = 1.0, QPointF()
        self.setMinimumSize(240, 180)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        for event in (state.overlays.restyled, state.overlays.marks_changed, state.changed):
            event.connect(self.update)

    def show_image(self, frame: Frame, image: QImage) -> None:
        if self.frame is None or frame.clip is not self.frame.clip:
            self._zoom, self._pan = 1.0, QPointF()
        self.frame, self._image = frame, image
        self.update()

    def show_message(self, text: str) -> None:
        self.frame, self._image, self.message = None, QImage(), text
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BLACK))
            if self.frame is None:
                draw_message(painter, self.rect(), self.message)
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            halves = self._halves()
            for half in halves:
                self._draw(painter, half, with_heat=half is halves[-1])
            if len(halves) > 1:
                draw_text(painter, 8, 6, "Original", colour=MUTED)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step, self._last = event.position() - self._last, event.position()
        if event.buttons() & Qt.MouseButton.RightButton:
            self._magnify(math.exp(-step.y() / 150), self._pressed)
        else:
            self._pan += step
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoom, self._pan = 1.0, QPointF()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._magnify(self._notches.zoom(event), event.position())
        elif notches := self._notches.count(event):
            self.stepped.emit(-notches)

    @property
    def _mark(self) -> FrameMark | None:
        return self._state.overlays.marks.get(self.frame) if self.frame else None

    @property
    def _has_heat(self) -> bool:
        mark, shown = self._mark, self._state.overlays.visible and not self.playing
        return shown and mark is not None and mark.heatmap is not None

    def _halves(self) -> list[QRectF]:
        whole = QRectF(self.rect())
        if not (self.side_by_side and self._has_heat):
            return [whole]
        half = whole.width() / 2 + 2
        return [whole.adjusted(0, 0, -half, 0), whole.adjusted(half, 0, 0, 0)]

    def _magnify(self, factor: float, about: QPointF) -> None:
        zoom = min(max(self._zoom * factor, 1.0), _MOST_ZOOM)
        half = min(self._halves(), key=lambda box: abs(box.center().x() - about.x()))
        offset = about - half.center()
        self._pan = QPointF() if zoom == 1 else offset + (self._pan - offset) * (zoom / self._zoom)
        self._zoom = zoom
        self.update()

    def _draw(self, painter: QPainter, half: QRectF, with_heat: bool) -> None:
        mark, overlays = self._mark, self._state.overlays
        source = scope = QRectF(self._image.rect())
        if mark and mark.box:
            scope = QRectF(QPointF(*mark.box[:2]), QPointF(*mark.box[2:]))
        fitted = QSizeF(source.size()).scaled(half.size(), Qt.AspectRatioMode.KeepAspectRatio)
        scale = fitted.width() / source.width() * self._zoom
        painter.save()
        painter.setClipRect(half)
        painter.translate(half.center() + self._pan)
        painter.scale(scale, scale)
        painter.translate(-source.center())
        painter.drawImage(source, self._image, source)
        heated = with_heat and self._has_heat
        if heated and mark and mark.heatmap is not None:
            strength = stretch(mark.heatmap, _HEAT_CELLS, _HEAT_CELLS)
            painter.drawImage(scope, to_image(heat_colours(strength, overlays.table)))
        painter.restore()
        if heated:
            draw_text(painter, half.right() - 8, 6, "Grad-CAM", (1, 0), MUTED)
            draw_colour_bar(painter, half.right() - 9, 28, overlays)
