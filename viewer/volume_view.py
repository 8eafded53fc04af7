"""The 3D page: the volume with the heatmaps' hot regions, the lesions and the current slices."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from study.measuring import as_point
from study.series import Role, Series
from study.volume import Point
from viewer.colours import ADC_WINDOW, default_window, to_grey
from viewer.hanging import Pane
from viewer.labels import direction_letters, series_title
from viewer.loading import Loader
from viewer.painting import (
    BLACK,
    FINDING,
    MUTED,
    Notches,
    draw_colour_bar,
    draw_cursor,
    draw_message,
    draw_text,
    heat_colour,
    to_image,
)
from viewer.stack import Stack
from viewer.state import ReadingState
from viewer.three_d.process import RenderProcess
from viewer.three_d.scene import Bulk, Camera, Colour, Scene, Sheet, to_block

_UNMEASURED_RADIUS = 4.0
_MOST_ROWS = 1200
_HELP = "Drag to turn · wheel for slices · right drag to zoom · double click to reset"


class VolumeView(QWidget):
    """Draws only while it is on screen, so until then VTK is not even loaded."""

    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._process = RenderProcess()
        state.closing.connect(self._process.close)  # before the loader waits for its thread
        self._loader = Loader(state, self)
        self._notches = Notches()
        self._pointer: QPointF | None = None
        self.camera: Camera | None
        self._forget()
        self.tissue, self.slices = QCheckBox("Volume"), QCheckBox("Slices")
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 28, 10, 10)
        row.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft)
        for box in (self.tissue, self.slices):
            box.setChecked(True)
            box.toggled.connect(lambda: self.update())
            row.addWidget(box)
        self.setMinimumSize(240, 180)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        overlays = state.overlays
        state.opened.connect(self._forget)
        overlays.heatmaps_changed.connect(self._drop_picture)
        for event in (state.changed, state.history.changed, overlays.restyled):
            event.connect(self.update)
        for pane in state.panes:
            pane.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        pane = self._source()
        if pane and pane.stack:
            self._ask(pane, pane.stack)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BLACK))
            if pane and pane.stack and self.picture:
                image, camera = self.picture
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(self.rect(), image)
                self._draw_labels(painter, pane, pane.stack, camera)
            else:
                text = self.fault or "Preparing the 3D view…"
                draw_message(painter, self.rect(), text if pane else "No pane holds a volume.")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not (camera := self.camera) or self._pointer is None:
            return
        step, self._pointer = event.position() - self._pointer, event.position()
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.buttons() & Qt.MouseButton.RightButton:
            self._zoom(math.exp(-step.y() / 150))
        elif shifted or event.buttons() & Qt.MouseButton.MiddleButton:
            shift = np.array([-step.x(), step.y()]) @ camera.axes[:2] * camera.span / self.height()
            self.camera = replace(camera, focus=as_point(camera.focus + shift))
        else:
            tilt = min(max(camera.tilt + step.y() / 150, -math.pi / 2), math.pi / 2)
            self.camera = replace(camera, turn=camera.turn - step.x() / 150, tilt=tilt)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = None
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.camera = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(self._notches.zoom(event))
        elif (notches := self._notches.count(event)) and (pane := self._source()):
            self._state.step(notches, pane)

    def _zoom(self, factor: float) -> None:
        if camera := self.camera:
            self.camera = replace(camera, span=min(max(camera.span / factor, 20), 2000))
            self.update()

    def _forget(self) -> None:
        self.camera = None
        self._bulk_of: object = None
        self._bulk: Callable[[], Bulk] | None = None
        self._drop_picture()

    def _drop_picture(self) -> None:
        self.picture: tuple[QImage, Camera] | None = None
        self.fault = ""
        self._asked: object = None
        self._loader.forget()
        self.update()

    def _source(self) -> Pane | None:
        """The pane that the scene is built around: the T2's, or else any of this study."""
        state = self._state
        for pane in sorted(state.panes, key=lambda pane: pane.role is not Role.T2):
            stack = pane.stack
            if stack and stack.study is state.study and stack.series.calibrated and stack.count > 1:
                return pane
        return None

    def _ask(self, source: Pane, stack: Stack) -> None:
        state = self._state
        self.camera = self.camera or Camera(as_point(stack.grid.centre), 1.35 * stack.extent)
        panes = (*state.shown, source) if self.slices.isChecked() else ()
        cuts = {
            p.stack.plane: (p.stack, p.index, p.stack.window)
            for p in panes
            if p.stack and p.stack.space == stack.space
        }
        findings = state.history.current
        lesions = tuple(
            (point, max(findings.size_of(lesion), default=2 * _UNMEASURED_RADIUS) / 2)
            for lesion, point in state.lesions_in(stack.series)
        )
        scale = min(self.devicePixelRatioF(), _MOST_ROWS / self.height())
        scale *= 1 if self._pointer is None else 0.5
        size = round(self.width() * scale), round(self.height() * scale)
        bulk, camera, tissue = self._bulk_maker(stack), self.camera, self.tissue.isChecked()
        if (wanted := (bulk, cuts, lesions, size, camera, tissue)) == self._asked:
            return
        self._asked = wanted

        def draw() -> tuple[QImage, Camera]:
            scene = Scene(
                bulk=bulk(),
                tissue_shown=tissue,
                sheets=tuple(_sheet(*cut) for cut in cuts.values()),
                lesions=lesions,
                lesion_colour=_shares(QColor(FINDING)),
                camera=camera,
                size=size,
            )
            return to_image(self._process.draw(scene)), camera

        self._loader.submit("picture", draw, self._keep, lambda cause: self._keep(None, cause))

    def _keep(self, picture: tuple[QImage, Camera] | None, fault: str = "") -> None:
        self.picture, self.fault = picture, fault
        self.update()

    def _tissue(self, stack: Stack) -> Series:
        """The ADC map where there is one: with urine bright and fat dark, the bladder shows."""
        adc = stack.study.chosen.get(Role.ADC)
        other = self._state.stack_of(adc) if adc else None
        return other.series if other and other.space == stack.space else stack.series

    def _heated(self, stack: Stack) -> list[Series]:
        overlays = self._state.overlays
        stacks = map(self._state.stack_of, overlays.heatmaps if overlays.visible else ())
        return [other.series for other in stacks if other and other.space == stack.space]

    def _bulk_maker(self, stack: Stack) -> Callable[[], Bulk]:
        """The same function for as long as what it makes would be the same."""
        overlays, series = self._state.overlays, self._tissue(stack)
        heatmaps = [overlays.heatmaps[heated] for heated in self._heated(stack)]
        levels = ((overlays.threshold, 0.12), ((1 + overlays.threshold) / 2, 0.45))
        shells = tuple((at, _shares(heat_colour(at, overlays)), alpha) for at, alpha in levels)

        @cache
        def make() -> Bulk:
            is_adc = series.role is Role.ADC and series.unit
            window = ADC_WINDOW if is_adc else default_window(series)
            tissue = to_block(series.read(), series.grid, window, series.inverted)
            heat = tuple(to_block(heatmap.values, heatmap.grid, (0, 1)) for heatmap in heatmaps)
            return Bulk(tissue, heat, shells)

        if self._bulk is None or self._bulk_of != (series, heatmaps, shells):
            self._bulk, self._bulk_of = make, (series, heatmaps, shells)
        return self._bulk

    def _draw_labels(self, painter: QPainter, pane: Pane, stack: Stack, camera: Camera) -> None:
        def place(point: Point) -> list[float]:
            return list(camera.to_screen(point, self.width(), self.height()))

        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        cut = f"{series_title(stack.series)} slice {stack.slice_number(pane.cursor)}"
        draw_text(painter, 9, 6, f"{series_title(self._tissue(stack))} volume · {cut}")
        draw_text(painter, self.width() - 8, self.height() - 6, _HELP, (1, 1), MUTED, 11)
        if self._heated(stack):
            draw_text(painter, self.width() - 8, 6, self._state.overlays.name, (1, 0), MUTED, 11)
            draw_colour_bar(painter, self.width() - 9, 28, self._state.overlays)
        if self._state.cursor_shown:
            draw_cursor(painter, *place(as_point(pane.cursor)))
        for lesion, point in self._state.lesions_in(stack.series):
            x, y = place(point)
            draw_text(painter, x - 12, y - 12, f"L{lesion.number}", (1, 1), FINDING)
        hub = QPointF(52, self.height() - 52)
        for direction in (*np.eye(3), *-np.eye(3)):
            right, up, near = (camera.axes @ direction).tolist()
            arm, colour = QPointF(right, -up), QColor(MUTED).lighter(int(100 + 50 * near))
            painter.setPen(colour)
            painter.drawLine(QLineF(hub, hub + arm * 28))
            tip, letter = hub + arm * 38, direction_letters(direction)
            if math.hypot(right, up) > 0.3 or near > 0:
                draw_text(painter, tip.x(), tip.y(), letter, (0.5, 0.5), colour.name())


def _sheet(stack: Stack, index: int, window: tuple[float, float] | None) -> Sheet:
    series = stack.series
    grey = to_grey(series.read_slice(index), window or default_window(series), series.inverted)
    return Sheet(grey, stack.corners(index))


def _shares(colour: QColor) -> Colour:
    return colour.redF(), colour.greenF(), colour.blueF()
