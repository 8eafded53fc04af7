"""One network's result, in the words that the report uses too."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from app.window.panels.risk_tables import Table
from app.window.widgets import Paragraph, stack
from inference.wording import Wording


class ResultPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.value, self.notes = Paragraph(), Paragraph("figure"), Paragraph("muted")
        self.status, self.classes = Paragraph("caution"), Table()
        self.button = QPushButton()
        self.value.setWordWrap(False)
        self.value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        headline = QHBoxLayout()
        headline.addWidget(self.title, 1)
        headline.addWidget(self.value)
        layout = stack(self, self.status, self.classes, self.notes)
        self.classes.hide()
        layout.insertLayout(0, headline)
        layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignLeft)

    def show_result(self, wording: Wording | None, status: str = "", offer: str = "") -> None:
        """A result with a status is outdated, and is greyed."""
        self.title.say(wording.title if wording else "")
        self.value.say(wording.value if wording else "")
        self.notes.say(" ".join(wording.notes) if wording else "")
        self.status.say(status)
        for label in (self.title, self.value):
            label.setEnabled(not status)
        self.button.setText(offer)
        self.button.setVisible(bool(offer))

    def show_classes(self, rows: tuple[tuple[str, str], ...]) -> None:
        self.classes.show_text("", rows, ())
        self.classes.setVisible(bool(rows))
