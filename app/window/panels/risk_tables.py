"""The EORTC and EAU tables' answers to the form."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.window.widgets import Paragraph, stack
from inference.risk import word_eau, word_eortc
from study.clinical import ClinicalRecord


class RiskTables(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.eortc, self.eau = Table(), Table()
        stack(self, self.eortc, self.eau, spacing=8)

    def show_record(self, record: ClinicalRecord) -> None:
        for table, text in ((self.eortc, word_eortc(record)), (self.eau, word_eau(record))):
            table.show_text(text.title, text.rows, text.notes)


class Table(QWidget):
    """A title, rows of a name and a value, and notes."""

    def __init__(self) -> None:
        super().__init__()
        self._title, self._names, self.values = Paragraph(), Paragraph("row"), Paragraph()
        self._notes = Paragraph("muted")
        self.values.setAlignment(Qt.AlignmentFlag.AlignRight)
        for column in (self._names, self.values):
            column.setWordWrap(False)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(3)
        grid.addWidget(self._title, 0, 0, 1, 2)
        grid.addWidget(self._names, 1, 0)
        grid.addWidget(self.values, 1, 1)
        grid.addWidget(self._notes, 2, 0, 1, 2)

    def show_text(self, title: str, rows: Sequence[tuple[str, str]], notes: Sequence[str]) -> None:
        self._title.say(title)
        self._names.say(*(name for name, _ in rows))
        self.values.say(*(value for _, value in rows))
        self._notes.say(" ".join(notes))
