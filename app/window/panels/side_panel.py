"""The column beside the images."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from app.window.panels.form import Form
from app.window.panels.gate_chart import GateChart
from app.window.panels.result import ResultPanel
from app.window.panels.risk_tables import RiskTables
from app.window.widgets import Paragraph, Section, stack

_COMMAND_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


class SidePanel(QTabWidget):
    def __init__(self, findings: QWidget) -> None:
        super().__init__()
        self.form, self.risk, self.gates = Form(), RiskTables(), GateChart()
        self.mri, self.frame = ResultPanel(), ResultPanel()
        self.evidence, self.basis = Paragraph("muted"), Paragraph("muted")
        self.sections = {
            "form": Section("Clinical data", self.form),
            "mri": Section("MRI network", self.mri),
            "frame": Section("Cystoscopy network", self.frame),
            "gates": Section("Gate weights", self.gates),
            "evidence": Section("Heatmaps", self.evidence),
            "risk": Section("Published risk tables", self.risk),
            "basis": Section("What the weights rest on", self.basis, unfolded=False),
        }
        prediction = QWidget()
        stack(prediction, *self.sections.values(), spacing=7).setContentsMargins(10, 5, 6, 10)
        self.addTab(_scrolling(prediction), "Prediction")
        self.addTab(_scrolling(findings), "Findings")
        self.setMinimumWidth(356)

    def show_form(self) -> None:
        self.setCurrentIndex(0)
        self.sections["form"].heading.setChecked(True)
        self.show()

    def show_findings(self) -> None:
        self.setCurrentIndex(1)

    def event(self, event: QEvent) -> bool:
        """In here a letter is typing, also in a list or on a button, and never a command."""
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() < Qt.Key.Key_Escape
            and not event.modifiers() & _COMMAND_KEYS
        ):
            event.accept()
            return True
        return super().event(event)


def _scrolling(content: QWidget) -> QScrollArea:
    column = QWidget()
    stack(column, content).addStretch()
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    area.setWidget(column)
    return area
