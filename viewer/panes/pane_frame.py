"""A whole pane: a heading with its controls, the image, and the evidence strip."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.hanging import Link, Pane
from viewer.labels import description_of, series_title, variant_name
from viewer.loading import Loader
from viewer.painting import ACCENT, CAUTION, LINE, MUTED, PANEL, plain_label, tooltip
from viewer.panes.evidence import EvidenceStrip
from viewer.panes.pixels import PixelSupply
from viewer.panes.slice_view import SliceView
from viewer.series_strip import SeriesDrag
from viewer.state import ReadingState

_LINK_TIPS = {
    Link.LINKED: "Moves with the other panes. Click to unlink.",
    Link.BY_HAND: "Moves with the other panes, from where you linked it. Click to unlink.",
    Link.NONE: "Moves on its own. Bring it to the same anatomy as the others, then click to link.",
}


class PaneFrame(QWidget):
    def __init__(
        self, state: ReadingState, pane: Pane, supply: PixelSupply, loader: Loader
    ) -> None:
        super().__init__()
        self._state, self.pane = state, pane
        self._link_shown: Link | None = None
        self.view = SliceView(state, pane, supply)
        self.strip = EvidenceStrip(state, pane, loader)
        self.title, self._description = plain_label(), plain_label(tone="muted")
        self.title.setStyleSheet("font-weight: 600")
        self.title.setMaximumWidth(170)
        self.title.setMinimumWidth(30)
        self._description.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._noted = plain_label("ⓘ", "muted")
        self.variants = QComboBox()
        self.variants.setToolTip("b-value or phase")
        self.variants.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.variants.setStyleSheet("QComboBox { padding: 0 4px; min-height: 18px }")
        self.choose, self.link = QToolButton(), QToolButton()
        self.choose.setText(f"Use as {pane.role}")
        self.choose.setToolTip(f"Give this series to the network as the {pane.role}")
        self.choose.setStyleSheet(f"QToolButton {{ color: {ACCENT}; padding: 0 3px }}")

        heading = QWidget()
        heading.setFixedHeight(26)
        row = QHBoxLayout(heading)
        row.setContentsMargins(7, 1, 2, 1)
        row.setSpacing(5)
        row.addWidget(self.title)
        row.addWidget(self.variants)
        row.addWidget(self._description, 1)
        for widget in (self._noted, self.choose, self.link):
            row.addWidget(widget)
        for control in (self.variants, self.choose, self.link):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.link.setAutoRaise(True)
        self.choose.setAutoRaise(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(1, 1, 1, 1)
        column.setSpacing(0)
        column.addWidget(heading)
        column.addWidget(self.view, 1)
        column.addWidget(self.strip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setAcceptDrops(True)

        self.variants.activated.connect(self._show_variant)
        self.choose.clicked.connect(self._choose)
        self.link.clicked.connect(lambda: state.toggle_link(pane))
        state.changed.connect(self._refresh)
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        stack, state = self.pane.stack, self._state
        border = CAUTION if stack and stack.study is state.earlier else LINE
        active = state.active is self.pane and len(state.shown) > 1
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(ACCENT if active else border))
            painter.fillRect(self.rect().adjusted(1, 1, -1, -1), QColor(PANEL))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(isinstance(event.mimeData(), SeriesDrag))

    def dropEvent(self, event: QDropEvent) -> None:
        dragged = event.mimeData()
        if isinstance(dragged, SeriesDrag) and self._state.stack_of(dragged.series):
            event.acceptProposedAction()
            self._state.drop(dragged.series, self.pane)
            self.view.setFocus()

    def _show_variant(self, number: int) -> None:
        if stack := self.pane.stack:
            self._state.show(stack.family()[number], self.pane)

    def _choose(self) -> None:
        if self.pane.role and self.pane.stack:
            self._state.choice_made.emit(self.pane.role, self.pane.stack.series)

    def _refresh(self) -> None:
        stack, state = self.pane.stack, self._state
        series = stack.series if stack else None
        family = stack.family() if stack else []
        names = [variant_name(member) or str(number + 1) for number, member in enumerate(family)]
        if names != [self.variants.itemText(number) for number in range(self.variants.count())]:
            self.variants.clear()
            self.variants.addItems(names)
        self.variants.setVisible(len(family) > 1)
        title = series_title(series) if series else self.pane.role or ""
        if series and len(family) > 1:
            self.variants.setCurrentIndex(family.index(series))
            title = title.removesuffix(variant_name(series)).rstrip()
        self.title.setText(title)
        self.view.setAccessibleName(f"{title} pane")
        description = description_of(series, state.identity_hidden) if series else ""
        self._description.setText(description if description != title else "")
        self.title.setToolTip(tooltip(description, series.role_reason) if series else "")
        self._noted.setVisible(bool(series and series.notes))
        self._noted.setToolTip(tooltip(*series.notes) if series else "")
        self.choose.setVisible(state.could_choose(self.pane))
        self.link.setVisible(bool(stack) and sum(bool(p.stack) for p in state.panes) > 1)
        if (link := state.hanging.link_of(self.pane)) is not self._link_shown:
            self._link_shown = link
            colour = MUTED if link is Link.LINKED else CAUTION
            self.link.setText(link)
            self.link.setToolTip(_LINK_TIPS[link])
            self.link.setStyleSheet(f"QToolButton {{ color: {colour}; padding: 0 3px }}")
        self.update()
