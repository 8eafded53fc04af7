"""A list whose items draw themselves, as both strips of thumbnails do."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from viewer.painting import BLACK, CAUTION, draw_text

_Index = QModelIndex | QPersistentModelIndex


class Cards(QStyledItemDelegate):
    """`draw` gets the cell, its row, and whether the mouse or the focus is on it."""

    def __init__(
        self, view: QListView, size: QSize, draw: Callable[[QPainter, QRect, int, bool], None]
    ) -> None:
        super().__init__(view)
        self._size, self._draw = size, draw
        view.setItemDelegate(self)
        view.setUniformItemSizes(True)
        view.setMouseTracking(True)
        view.setFrameShape(QListView.Shape.NoFrame)
        view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        view.setHorizontalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return self._size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        lit = option.state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        self._draw(painter, option.rect, index.row(), bool(lit))


def draw_thumbnail(painter: QPainter, box: QRect, picture: QImage | None, border: str) -> None:
    """`picture` is None while it is being read, and a null image where that failed."""
    painter.fillRect(box.adjusted(-1, -1, 1, 1), QColor(border))
    painter.fillRect(box, QColor(BLACK))
    if picture is None:
        return
    if picture.isNull():
        draw_text(painter, box.center().x(), box.center().y(), "Unreadable", (0.5, 0.5), CAUTION)
        return
    target = QRect(QPoint(), picture.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target.moveCenter(box.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(target, picture)
