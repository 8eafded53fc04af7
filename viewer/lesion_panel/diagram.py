"""The bladder diagram, on which a click sets a lesion's site."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from study.findings import Lesion, Site
from viewer.bladder_map import CAPTIONS, MARKER_RADIUS, REGIONS, markers
from viewer.painting import ACCENT, BLACK, FINDING, LINE, MUTED, RAISED, to_polygon

_SIDE = 232


class BladderDiagram(QWidget):
    site_picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._lesions: Sequence[Lesion] = ()
        self._site: Site | None = None
        self._pointed: Site | None = None
        self._shapes: dict[Site, QPolygonF] = {
            site: to_polygon(outline * _SIDE) for site, outline in REGIONS.items()
        }
        self.setFixedSize(_SIDE, _SIDE)
        self.setMouseTracking(True)
        self.setAccessibleName("Bladder diagram")

    def show_lesions(self, lesions: Sequence[Lesion], site: Site | None) -> None:
        self._lesions, self._site = lesions, site
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(MUTED).darker(130), 1))
            fills = {
                self._pointed: QColor(LINE).lighter(125),
                self._site: QColor(ACCENT).darker(250),
            }
            for site, shape in self._shapes.items():
                painter.setBrush(fills.get(site, QColor(RAISED)))
                painter.drawPolygon(shape)
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(QColor(MUTED).lighter(120))
            for caption, centre in CAPTIONS.items():
                painter.drawText(_around(centre, 80, 16), Qt.AlignmentFlag.AlignCenter, caption)
            painter.setBrush(QColor(FINDING))
            painter.setPen(QColor(BLACK))
            radius = MARKER_RADIUS * _SIDE
            for text, centre in markers(self._lesions):
                width = max(2 * radius, painter.fontMetrics().horizontalAdvance(text) + radius)
                box = _around(centre, width, 2 * radius)
                painter.drawRoundedRect(box, radius, radius)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointed = self._site_at(event.position())
        self.setToolTip(self._pointed.capitalize() if self._pointed else "")
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointed = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if site := self._site_at(event.position()):
            self.site_picked.emit(site)

    def _site_at(self, position: QPointF) -> Site | None:
        for site, shape in reversed(self._shapes.items()):
            if shape.containsPoint(position, Qt.FillRule.OddEvenFill):
                return site
        return None


def _around(centre: tuple[float, float], width: float, height: float) -> QRectF:
    return QRectF(centre[0] * _SIDE - width / 2, centre[1] * _SIDE - height / 2, width, height)
