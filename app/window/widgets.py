"""Small parts that the panels share. All of them show text as text, never as markup."""

from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLabel,
    QMessageBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from app.window.theme import icon


class Label(QLabel):
    def __init__(self, text: str = "", tone: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("tone", tone)
        self.setText(text)


class Paragraph(Label):
    """Wraps, and takes no room while it is empty."""

    def __init__(self, tone: str = "") -> None:
        super().__init__(tone=tone)
        self.setWordWrap(True)
        self.hide()

    def say(self, *lines: str) -> None:
        self.setText("\n".join(line for line in lines if line))
        self.setVisible(bool(self.text()))


class Line(Label):
    """Shortened at its end where there is no room, so that no text can widen the window."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        QPainter(self).drawText(self.rect(), self.alignment(), text)


class Choice(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past must not change a value."""
        event.ignore()


class Section(QWidget):
    """A heading that folds its content away."""

    def __init__(self, title: str, content: QWidget, *, unfolded: bool = True) -> None:
        super().__init__()
        self.content = content
        self.heading = QToolButton()
        self.heading.setText(title)
        self.heading.setProperty("tone", "heading")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setIconSize(QSize(12, 12))
        self.heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heading.setCheckable(True)
        self.heading.setChecked(unfolded)
        self.heading.toggled.connect(self._unfold)
        stack(self, self.heading, content, spacing=2)
        self._unfold(unfolded)

    def _unfold(self, unfolded: bool) -> None:
        self.heading.setIcon(icon("down" if unfolded else "right"))
        self.content.setVisible(unfolded)


def stack(parent: QWidget, *children: QWidget, spacing: int = 4) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for child in children:
        layout.addWidget(child)
    return layout


def restyle(widget: QWidget, name: str, value: str) -> None:
    """Qt does not look at the style sheet again when a property changes."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def tooltip(text: str) -> str:
    """Tooltips cannot be told to be plain."""
    return f"<p style='white-space:pre-wrap'>{escape(text)}</p>" if text else ""


def ask(parent: QWidget, question: str, detail: str, *answers: str) -> QMessageBox:
    """A question whose default is to cancel. The caller connects the answers and opens it."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Vesica")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}")
    for answer in answers:
        box.addButton(answer, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    return box
