"""The shortcut sheet, and what the application is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QMessageBox, QWidget

from app import VERSION
from app.window.widgets import Label, having
from inference.wording import RESEARCH_USE

if TYPE_CHECKING:
    from app.window.actions import Group

_COLUMNS = 3


def show_keys(
    window: QWidget, groups: Sequence[Group], gestures: Sequence[tuple[str, str]]
) -> None:
    topics = {"In the images": list(gestures)}
    for path, commands in groups:
        for command in commands:
            if keys := QKeySequence(command.keys).toString(QKeySequence.SequenceFormat.NativeText):
                rows = topics.setdefault(path.rpartition("/")[2], [])
                rows.append((command.title.rstrip("…"), keys))
    sheet = having(QDialog(window), windowTitle="Keys and mouse")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    grid = QGridLayout(sheet)
    grid.setContentsMargins(24, 18, 24, 18)
    grid.setVerticalSpacing(5)
    grid.setHorizontalSpacing(18)
    heights = [0] * _COLUMNS
    for topic, rows in topics.items():
        column = heights.index(min(heights))
        top = heights[column]
        grid.addWidget(Label(topic, "heading"), top, 3 * column)
        for row, (title, keys) in enumerate(rows, top + 1):
            grid.addWidget(Label(title, "row"), row, 3 * column)
            grid.addWidget(Label(keys), row, 3 * column + 1)
        grid.setRowMinimumHeight(top + len(rows) + 1, 12)
        grid.setColumnMinimumWidth(3 * column + 2, 12)
        heights[column] += len(rows) + 2
    sheet.show()


def show_about(window: QWidget) -> None:
    text = (
        f"Vesica {VERSION}\n\nA viewer for bladder MRI and cystoscopy, with the results of "
        f"H-CNN-ViT and BCHTNet explained. It opens no network connection.\n\n{RESEARCH_USE}"
    )
    box = having(QMessageBox(window), windowTitle="About Vesica", text=text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
