"""Gate weights against the range that they can take, and what each branch did to the score."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app.window.theme import colour
from inference.results import CLINICAL, MriResult, gate_range
from viewer.painting import tooltip

_ROW = 18
_NAME = 58
_NUMBER = 42
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_HELP = (
    "A gate's weights add up to 1, and each is drawn on the range that it can take, with a tick "
    "where all are equal. A weight is not a contribution: the effect is the branch's Shapley "
    "value, by which it moved the score up or down."
)


class GateChart(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.result: MriResult | None = None
        self.setToolTip(tooltip(_HELP))

    def show_result(self, result: MriResult) -> None:
        self.result = result
        local = len(result.sequences)
        self.setFixedHeight(_ROW * (1 + len(result.gates)) + (_ROW * (1 + local) + 4) * bool(local))
        weights = (f"{branch} {weight:.2f}" for branch, weight in result.gates.items())
        self.setAccessibleDescription("Gate weights: " + ", ".join(weights))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.result is None:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = self.font()
        font.setPixelSize(11)
        painter.setFont(font)
        self._paint_global(painter, self.result)
        painter.translate(0, _ROW * (1 + len(self.result.gates)) + 4)
        self._paint_local(painter, self.result)

    def _paint_global(self, painter: QPainter, result: MriResult) -> None:
        lowest, highest = gate_range(len(result.gates))
        span = max([0.1, *map(abs, result.contributions.values())])
        bounds = f"{lowest:.2f} to {highest:.2f}" if len(result.gates) > 1 else "one branch"
        _text(painter, self._line(0), f"Global gate, {bounds}", "muted")
        _text(painter, self._cell(0, 1), "Effect on score", "muted")
        for row, (branch, weight) in enumerate(result.gates.items(), 1):
            _text(painter, self._line(row), "Clinical" if branch == CLINICAL else branch)
            _weight(painter, self._cell(row, 0), weight, len(result.gates))
            if branch in result.contributions:
                _effect(painter, self._cell(row, 1), result.contributions[branch], span)

    def _paint_local(self, painter: QPainter, result: MriResult) -> None:
        lowest, highest = gate_range(2)
        _text(painter, self._line(0), f"CNN gate, {lowest:.2f} to {highest:.2f}", "muted")
        _text(painter, self._cell(0, 1), "ViT gate", "muted")
        for row, (role, sequence) in enumerate(result.sequences.items(), 1):
            _text(painter, self._line(row), role)
            for column, path in enumerate(("cnn", "vit")):
                if path in sequence.path_gates:
                    _weight(painter, self._cell(row, column), sequence.path_gates[path], 2)

    def _line(self, row: int) -> QRectF:
        return QRectF(0, row * _ROW, self.width(), _ROW)

    def _cell(self, row: int, column: int) -> QRectF:
        gap = 16
        width = (self.width() - _NAME - gap) / 2
        return QRectF(_NAME + column * (width + gap), row * _ROW, width, _ROW)


def _text(painter: QPainter, box: QRectF, text: str, tone: str = "text") -> None:
    painter.setPen(colour(tone))
    painter.drawText(box, _LEFT, text)


def _track(painter: QPainter, cell: QRectF, number: str, tick: float) -> QRectF:
    painter.setPen(colour("text"))
    painter.drawText(cell, _RIGHT, number)
    track = QRectF(cell.left() + 4, cell.center().y() - 1.5, cell.width() - _NUMBER - 4, 3)
    painter.fillRect(track, colour("hover"))
    x, y = track.left() + tick * track.width(), track.center().y()
    painter.setPen(QPen(colour("faint"), 1))
    painter.drawLine(QPointF(x, y - 5), QPointF(x, y + 5))
    return track


def _weight(painter: QPainter, cell: QRectF, weight: float, among: int) -> None:
    lowest, highest = gate_range(among)

    def place(value: float) -> float:
        return (value - lowest) / (highest - lowest) if among > 1 else 0.5

    track = _track(painter, cell, f"{weight:.2f}", place(1 / among))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("accent"))
    x = track.left() + place(weight) * track.width()
    painter.drawEllipse(QPointF(x, track.center().y()), 4, 4)


def _effect(painter: QPainter, cell: QRectF, effect: float, span: float) -> None:
    track = _track(painter, cell, f"{effect:+z.2f}".replace("-", "−"), 0.5)
    bar = QRectF(track.center().x(), track.center().y() - 4, effect / span * track.width() / 2, 8)
    painter.fillRect(bar.normalized(), colour("caution" if effect > 0 else "accent"))
