"""The enhancement curve of the selected region, where it was drawn on a dynamic scan."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from study.findings import Measurement
from study.measuring import REGIONS, enhancement_curve, format_value
from study.series import Role
from viewer.loading import Loader
from viewer.painting import CAUTION, FINDING, LINE, MUTED, draw_text, to_polygon
from viewer.state import ReadingState


class EnhancementCurve(QWidget):
    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._loader = Loader(state, self)
        self._region: Measurement | None = None
        self._timed = False
        self._fault = ""
        self.points: list[tuple[float, float]] = []
        self.setFixedHeight(130)
        self.setAccessibleName("Enhancement curve")

    def show_region(self, region: Measurement | None) -> None:
        series = region and self._state.find_series(region.series_key, region.earlier_study)
        stack = series and self._state.stack_of(series)
        phases = stack.family() if stack and stack.series.role is Role.DCE else []
        if not (region and region.shape in REGIONS and len(phases) > 1):
            region = None
        self.setVisible(region is not None)
        if region != self._region:
            self._region = region
            self._loader.forget()
            self._keep([])
            if region:
                self._timed = all(phase.seconds is not None for phase in phases)
                work = partial(enhancement_curve, region, phases)
                self._loader.submit("curve", work, self._keep, partial(self._keep, []))

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = QRectF(self.rect()).adjusted(40, 24, -8, -18)
        with QPainter(self) as painter:
            write = partial(draw_text, painter, colour=MUTED, size=11, plate=False)
            write(0, 2, "Enhancement: mean signal in the region")
            if self._fault:
                write(0, 30, self._fault, colour=CAUTION, width=self.width())
            if len(self.points) < 2:
                return
            points = np.array(self.points)
            low, high = points.min(axis=0), points.max(axis=0)
            low[1] = min(low[1], 0)
            shares = (points - low) / np.maximum(high - low, 1e-9)
            places = shares * (plot.width(), -plot.height()) + (plot.left(), plot.bottom())
            painter.setPen(QColor(LINE))
            painter.drawRect(plot)
            for value, y in ((low[1], plot.bottom()), (high[1], plot.top())):
                write(plot.left() - 4, y, format_value(value), (1, 0.5))
            for side, moment in enumerate((low[0], high[0])):
                text = f"{moment:.0f} s" if self._timed else f"phase {moment:.0f}"
                x = plot.left() + side * plot.width()
                write(x, plot.bottom() + 3, text, (side, 0))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(FINDING), 1.5))
            painter.drawPolyline(to_polygon(places))
            painter.setPen(QPen(QColor(FINDING), 5, c=Qt.PenCapStyle.RoundCap))
            for x, y in places.tolist():
                painter.drawPoint(QPointF(x, y))

    def _keep(self, points: list[tuple[float, float]], fault: str = "") -> None:
        self.points, self._fault = points, fault
        self.update()
