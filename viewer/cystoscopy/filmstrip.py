"""The row of cystoscopy thumbnails, each with its class and cancer probability."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QPoint, QRect, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QWheelEvent
from PySide6.QtWidgets import QListView

from study.series import Clip, Frame
from viewer.cards import Cards, draw_thumbnail
from viewer.cystoscopy import reel
from viewer.loading import Loader
from viewer.painting import (
    ACCENT,
    FINDING,
    LINE,
    MUTED,
    TEXT,
    draw_caption,
    draw_text,
    heat_colour,
)
from viewer.state import ReadingState

_PICTURE = QSize(116, 88)
_REMEMBERED = 300


class Filmstrip(QListView):
    picked = Signal(object)
    """The entry that is now current, or None."""

    def __init__(self, state: ReadingState, read: Callable[[Frame], QImage]) -> None:
        super().__init__()
        self._state, self._read_whole = state, read
        self._loader = Loader(state, self)
        self._rows = QStringListModel(self)
        self._pictures: dict[Frame, QImage | None] = {}
        self._peaks: dict[Clip, Frame] | None = None
        self._sorted = False
        self.entries: list[reel.Entry] = []
        self.current: reel.Entry | None = None
        self.setModel(self._rows)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setAccessibleName("Cystoscopy frames")
        self.setFixedHeight(_PICTURE.height() + 62)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        Cards(self, _PICTURE + QSize(10, 46), self._draw_card)
        self.selectionModel().currentChanged.connect(self._on_current)
        self.clicked.connect(self._on_click)
        state.opened.connect(self._pictures.clear)
        state.identity_toggled.connect(self._loader.forget)
        state.identity_toggled.connect(self._pictures.clear)
        state.study_changed.connect(self._fill)
        state.history.changed.connect(self._fill)
        state.overlays.marks_changed.connect(self._on_marks)
        state.overlays.restyled.connect(self.viewport().update)
        state.changed.connect(self.viewport().update)
        self._fill()

    def set_sorted(self, by_suspicion: bool) -> None:
        self._sorted = by_suspicion
        self._fill()
        if by_suspicion and self.entries:
            self.pick(self.entries[0])

    def pick(self, entry: reel.Entry) -> None:
        self.setCurrentIndex(self._rows.index(self.entries.index(entry)))

    def step(self, count: int) -> None:
        if self.current:
            row = self.entries.index(self.current) + count
            self.pick(self.entries[min(max(row, 0), len(self.entries) - 1)])

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turn = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - (turn.x() or turn.y()))

    def _on_current(self, index: QModelIndex) -> None:
        if index.isValid() and self.entries[index.row()] != self.current:
            self.current = self.entries[index.row()]
            self.picked.emit(self.current)

    def _on_click(self) -> None:
        """Returns to a kept frame after the reader has moved on in its video."""
        if self.current and not self.current.whole_video:
            self.picked.emit(self.current)

    def _on_marks(self) -> None:
        self._peaks = None
        if self._sorted:
            self._fill()
        self.viewport().update()

    def _fill(self) -> None:
        listed = reel.entries(self._state.study, self._state.history.current)
        if self._sorted:
            listed = reel.by_suspicion(listed, self._state.overlays.marks)
        self.viewport().update()
        if listed == self.entries:
            return
        self.entries = listed
        if len(listed) != self._rows.rowCount():
            self._rows.setStringList([f"Frame {number + 1}" for number in range(len(listed))])
        if self.current and self.current not in listed:
            video = reel.Entry(Frame(self.current.frame.clip), whole_video=True)
            self.current = video if video in listed else None
            if self.current is None:
                self.picked.emit(None)
        if listed:
            self.pick(self.current or listed[0])
            self._on_current(self.currentIndex())

    def _draw_card(self, painter: QPainter, cell: QRect, row: int, lit: bool) -> None:
        entry, state = self.entries[row], self._state
        frame, box = entry.frame, QRect(cell.topLeft() + QPoint(6, 7), _PICTURE)
        if frame not in self._pictures:
            self._read(frame)
        current = entry == self.current
        if current:
            painter.fillRect(box.adjusted(-2, -2, 2, 2), QColor(ACCENT))
        border = ACCENT if current else MUTED if lit else LINE
        draw_thumbnail(painter, box, self._pictures[frame], border)
        note = state.history.current.frame_note(frame.key)
        name = note.site or reel.name_of(frame, state.identity_hidden)
        if entry.whole_video:
            name = reel.name_of(frame, state.identity_hidden).removeprefix(reel.time_of(frame))
            length = reel.time_of(Frame(frame.clip, frame.clip.shape[0]))
            draw_text(painter, box.right(), box.bottom(), f"▶ {length}", (1, 1), size=10)
        elif note.kept:
            draw_text(painter, box.left() + 2, box.top() + 1, "● kept", colour=FINDING, size=10)
        if self._peaks is None:
            self._peaks = reel.most_suspicious(state.overlays.marks)
        left, top, room = box.left(), box.bottom() + 8, box.width()
        if mark := reel.mark_of(entry, state.overlays.marks, self._peaks):
            if mark.cancer is not None:
                bar = QRect(box.left(), box.bottom() + 4, room, 3)
                painter.fillRect(bar, QColor(LINE))
                bar.setWidth(round(room * mark.cancer))
                painter.fillRect(bar, heat_colour(mark.cancer, state.overlays))
            label = f"Peak: {mark.label}" if entry.whole_video else mark.label
            draw_caption(painter, left, top, label, room, TEXT, 11)
            top += 14
        draw_caption(painter, left, top, name.strip(), room)

    def _read(self, frame: Frame) -> None:
        def keep(picture: QImage) -> None:
            self._pictures[frame] = picture
            while len(self._pictures) > _REMEMBERED:
                del self._pictures[next(iter(self._pictures))]
            self.viewport().update()

        self._pictures[frame] = None
        self._loader.submit(
            frame, lambda: _thumbnail(self._read_whole(frame)), keep, lambda _: keep(QImage())
        )


def _thumbnail(whole: QImage) -> QImage:
    fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return whole.scaled(_PICTURE * 2, fit, smooth)
