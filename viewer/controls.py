"""Small controls that the viewer's panels share."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QListWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.painting import plain_label


class Choice(QComboBox):
    """A drop-down list of values. Scrolling past it does not change it."""

    chosen = Signal()

    def __init__(self, name: str, options: Mapping[Any, str]) -> None:
        super().__init__()
        self._options: dict[Any, str] = {}
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMaxVisibleItems(12)
        self.set_options(options)
        self.activated.connect(lambda: self.chosen.emit())

    @property
    def value(self) -> Any:
        return list(self._options)[self.currentIndex()]

    def set_options(self, options: Mapping[Any, str]) -> None:
        if options != self._options:
            self._options = dict(options)
            self.clear()
            self.addItems(list(options.values()))

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(list(self._options).index(value) if value in self._options else 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Section(QWidget):
    """A heading with buttons over a list that is as tall as its items."""

    picked = Signal(object)

    def __init__(self, title: str, when_empty: str = "") -> None:
        super().__init__()
        self._items: dict[Any, str] = {}
        self._needing_item: list[QToolButton] = []
        self.buttons: dict[str, QToolButton] = {}
        self.list = QListWidget()
        self.list.setAccessibleName(title)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setStyleSheet("QListWidget::item { padding: 3px 4px }")
        self._hint = plain_label(when_empty, "muted", wrap=True)
        self._heading = QHBoxLayout()
        self._heading.setSpacing(2)
        self._heading.addWidget(plain_label(title, "heading"), 1)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(4)
        self.column.addLayout(self._heading)
        self.column.addWidget(self._hint)
        self.column.addWidget(self.list)
        self.list.clicked.connect(self._pick)
        self.list.activated.connect(self._pick)

    @property
    def current(self) -> Any:
        rows = self.list.selectedIndexes()
        return list(self._items)[rows[0].row()] if rows else None

    def add_button(
        self, text: str, tip: str, act: Callable[[], object], needs_item: bool = True
    ) -> None:
        button = self.buttons[text] = QToolButton()
        button.setText(text)
        button.setToolTip(tip)
        button.setAutoRaise(True)
        button.clicked.connect(lambda: act())
        self._heading.addWidget(button)
        if needs_item:
            self._needing_item.append(button)

    def show_items(self, items: Mapping[Any, str], current: Any) -> None:
        if list(items.items()) != list(self._items.items()):
            self._items = dict(items)
            self.list.clear()
            self.list.addItems(list(items.values()))
            self.list.setFixedHeight(sum(map(self.list.sizeHintForRow, range(len(items)))) + 2)
        self.list.setCurrentRow(list(items).index(current) if current in items else -1)
        self.list.setVisible(bool(items))
        self._hint.setVisible(not items)
        for button in self._needing_item:
            button.setEnabled(current in items)

    def _pick(self) -> None:
        if self.list.currentRow() >= 0:
            self.picked.emit(list(self._items)[self.list.currentRow()])
