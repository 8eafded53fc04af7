"""Small parts that the panels share. All of them show text as text, never as markup."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QLabel,
    QMessageBox,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from app.window.theme import icon

_Widget = TypeVar("_Widget", bound=QWidget)
_Table = TypeVar("_Table", bound=QTableView)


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


class Section(QWidget):
    """A heading that folds its content away."""

    def __init__(self, title: str, content: QWidget, *, unfolded: bool = True) -> None:
        super().__init__()
        self._body = QWidget()
        stack(self._body, content)
        self.heading = QToolButton()
        self.heading.setText(title)
        self.heading.setProperty("tone", "heading")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setIconSize(QSize(12, 12))
        self.heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heading.setCheckable(True)
        self.heading.setChecked(unfolded)
        self.heading.toggled.connect(self._unfold)
        stack(self, self.heading, self._body, spacing=2)
        self._unfold(unfolded)

    def _unfold(self, unfolded: bool) -> None:
        self.heading.setIcon(icon("down" if unfolded else "right"))
        self._body.setVisible(unfolded)


def having(widget: _Widget, **properties: object) -> _Widget:
    """Sets Qt properties, which PySide's type stubs allow only of a constructor's own class."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    return widget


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


def ask(
    parent: QWidget, question: str, detail: str, answers: Mapping[str, Callable[[], object]]
) -> QMessageBox:
    """A question whose default is to cancel. It blocks the window, but not the event loop."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Vesica")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}")
    for answer in answers:
        box.addButton(answer, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))

    def finish() -> None:
        button = box.clickedButton()
        if button and button.text() in answers:
            answers[button.text()]()

    box.finished.connect(finish)
    box.open()
    return box


def choose(
    parent: QWidget,
    title: str,
    mode: QFileDialog.FileMode,
    then: Callable[[list[Path]], object],
    save_as: Path | None = None,
) -> None:
    """The system's file dialog, which does not block the event loop either."""
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(mode)
    dialog.resize(860, 540)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
        dialog.selectFile(str(save_as))
    dialog.accepted.connect(lambda: then([Path(name) for name in dialog.selectedFiles()]))
    dialog.open()


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def plain_table(table: _Table) -> _Table:
    """Whole rows that cannot be edited, and that Tab passes over."""
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
    table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
    table.setTabKeyNavigation(False)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    table.verticalHeader().hide()
    table.verticalHeader().setMinimumSectionSize(28)
    header = table.horizontalHeader()
    header.setStretchLastSection(True)
    header.setHighlightSections(False)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    return table
