"""A thumbnail of each series, to be dragged onto a pane."""

import math
from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QDrag, QImage, QPainter, QPixmap
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QMenu,
)

from study.series import SEQUENCES, Role, Series
from study.volume import Plane
from viewer.cards import Cards, draw_thumbnail
from viewer.colours import fitted_window, to_grey
from viewer.labels import description_of, series_title
from viewer.loading import Loader
from viewer.painting import (
    ACCENT,
    CAUTION,
    LINE,
    MUTED,
    TEXT,
    draw_caption,
    draw_text,
    to_image,
    tooltip,
)
from viewer.stack import Stack, hangable
from viewer.state import ReadingState

_PLANES = {Plane.AXIAL: "Ax", Plane.CORONAL: "Cor", Plane.SAGITTAL: "Sag"}
_WIDTH = 124
_PICTURE = QSize(100, 84)


class SeriesDrag(QMimeData):
    """Carries the series itself, so it means nothing to another window or study."""

    def __init__(self, series: Series) -> None:
        super().__init__()
        self.series = series
        self.setData("application/x-vesica-series", b"1")


class SeriesStrip(QListWidget):
    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._loader = Loader(state, self)
        self.stacks: list[Stack] = []
        self.pictures: dict[Series, QImage | None] = {}
        """None while it is being read, and a null image where that failed."""
        self.setFixedWidth(_WIDTH)
        self.setAccessibleName("Series")
        self.setDragEnabled(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        Cards(self, _PICTURE + QSize(4, 42), self._draw_card)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._pop_up)
        self.activated.connect(lambda index: state.show(self.stacks[index.row()].series))
        state.study_changed.connect(self._fill)
        state.identity_toggled.connect(self._fill)
        state.changed.connect(self.viewport().update)
        self._fill()

    def menu_for(self, stack: Stack) -> QMenu:
        menu, series = QMenu(self), stack.series
        menu.addAction("Show in the active pane", partial(self._state.show, series))
        if stack.study is self._state.study:
            menu.addSeparator()
            for role in SEQUENCES:
                choose = partial(self._state.choice_made.emit, role, series)
                action = menu.addAction(f"Use as {role}", choose)
                action.setEnabled(stack.study.chosen.get(role) is not series)
        return menu

    def startDrag(self, actions: Qt.DropAction) -> None:
        series = self.stacks[self.currentRow()].series
        drag = QDrag(self)
        drag.setMimeData(SeriesDrag(series))
        if picture := self.pictures.get(series):
            drag.setPixmap(QPixmap.fromImage(picture.scaledToHeight(64)))
        drag.exec(Qt.DropAction.CopyAction)

    def _draw_card(self, painter: QPainter, cell: QRect, row: int, lit: bool) -> None:
        stack, series = self.stacks[row], self.stacks[row].series
        box = QRect(QPoint(cell.center().x() - _PICTURE.width() // 2, cell.top() + 6), _PICTURE)
        hung = any(pane.stack is stack for pane in self._state.shown)
        if series not in self.pictures:
            self._read(stack)
        draw_thumbnail(
            painter, box, self.pictures[series], ACCENT if hung else MUTED if lit else LINE
        )
        if stack.study is self._state.earlier:
            draw_text(painter, box.left() + 2, box.top() + 1, "EARLIER", colour=CAUTION, size=10)
        elif series in stack.study.chosen.values():
            draw_text(painter, box.left() + 2, box.top() + 1, "● input", colour=ACCENT, size=10)
        plane = f"{_PLANES[stack.plane]} " if series.calibrated else ""
        draw_text(painter, box.right(), box.bottom(), f"{plane}{stack.count}", (1, 1), size=10)
        title, room = series_title(series), box.width()
        draw_caption(painter, box.left(), box.bottom() + 3, title, room, TEXT, 12)
        if (description := description_of(series, self._state.identity_hidden)) != title:
            draw_caption(painter, box.left(), box.bottom() + 18, description, room)

    def _fill(self) -> None:
        state = self._state
        for menu in self.findChildren(QMenu):
            menu.close()
        self.clear()
        self.stacks = []
        for study in filter(None, (state.study, state.earlier)):
            chosen = [study.chosen[role] for role in SEQUENCES if role in study.chosen]
            rest = sorted(hangable(study), key=lambda series: series.role is Role.OTHER)
            self.stacks += filter(None, map(state.stack_of, dict.fromkeys([*chosen, *rest])))
        kept = {stack.series for stack in self.stacks}
        self.pictures = {
            s: picture for s, picture in self.pictures.items() if s in kept and picture
        }
        for series in (stack.series for stack in self.stacks):
            item = QListWidgetItem(series_title(series), self)
            description = description_of(series, state.identity_hidden)
            item.setToolTip(tooltip(description, series.role_reason, *series.notes))

    def _read(self, stack: Stack) -> None:
        def keep(picture: QImage) -> None:
            self.pictures[stack.series] = picture
            self.viewport().update()

        self.pictures[stack.series] = None
        self._loader.submit(stack, partial(_thumbnail, stack), keep, lambda _: keep(QImage()))

    def _pop_up(self, position: QPoint) -> None:
        if (index := self.indexAt(position)).isValid():
            menu = self.menu_for(self.stacks[index.row()])
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.popup(self.viewport().mapToGlobal(position))


def _thumbnail(stack: Stack) -> QImage:
    series = stack.series
    pixels = series.read_slice(stack.count // 2)
    grey = to_grey(pixels, fitted_window(pixels), series.inverted)
    if series.calibrated:
        grey = stack.grid.to_radiological().apply(grey[None])[0]
    height, width = (stack.upright.spacing * stack.upright.shape)[1:]
    scale = 2 * _PICTURE.width() / max(width, height)
    size = QSize(math.ceil(width * scale), math.ceil(height * scale))
    return to_image(grey).scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
