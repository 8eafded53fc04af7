"""What an empty window shows: how to begin."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QListWidget, QPushButton, QWidget

from app.window.theme import icon
from app.window.widgets import Label, Paragraph, having, stack
from inference.wording import RESEARCH_USE

_HOW = (
    "Drop a study here: a folder, a zip archive or files. ADC, T2 and DWI hang by themselves, "
    "and the networks start reading. DICOM, NIfTI, NRRD, MHA, pictures and video all open."
)
_RECENT_SHOWN = 5


class Welcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        logo, how = Label(), Paragraph("lead")
        logo.setPixmap(icon("vesica").pixmap(QSize(64, 64)))
        how.say(_HOW)
        heading = QHBoxLayout()
        heading.addWidget(logo)
        heading.addWidget(Label("Vesica", "title"), 1)
        self._buttons = QGridLayout()
        self._buttons.setSpacing(8)
        self._recent_heading = Label("Recent studies", "heading")
        self.recent = having(QListWidget(), objectName="recent", accessibleName="Recent studies")
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        card = QWidget()
        card.setFixedWidth(560)
        notice = Label(RESEARCH_USE, "muted")
        column = stack(card, how, self._recent_heading, self.recent, notice, spacing=16)
        column.insertLayout(0, heading)
        column.insertLayout(2, self._buttons)
        QGridLayout(self).addWidget(card, 0, 0, Qt.AlignmentFlag.AlignCenter)
        self.show_recent([])

    def offer(self, *actions: QAction) -> None:
        before: QWidget = self
        for place, action in enumerate(actions):
            button = having(QPushButton(action.text()), minimumHeight=36, toolTip=action.toolTip())
            button.setProperty("tone", "" if place else "primary")
            button.clicked.connect(action.trigger)
            self._buttons.addWidget(button, *divmod(place, 2))
            before = button
        self.setTabOrder(before, self.recent)

    def show_recent(self, titles: Sequence[str]) -> None:
        self.recent.clear()
        self.recent.addItems(titles[:_RECENT_SHOWN])
        self.recent.setFixedHeight(self.recent.count() * self.recent.sizeHintForRow(0) + 4)
        for part in (self._recent_heading, self.recent):
            part.setVisible(bool(titles))
