"""What fills the window: the welcome, the worklist, or one of the study's three views."""

from enum import StrEnum

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QStackedWidget, QWidget

from app.window.welcome import Welcome
from app.window.worklist import Worklist
from models.scope import find_scope
from viewer.cystoscopy import CystoscopyView
from viewer.reading_area import ReadingArea
from viewer.series_strip import SeriesStrip
from viewer.state import ReadingState
from viewer.volume_view import VolumeView


class Page(StrEnum):
    WELCOME = "Welcome"
    WORKLIST = "Worklist"
    MRI = "MRI"
    CYSTOSCOPY = "Cystoscopy"
    VOLUME = "3D"


class Pages(QStackedWidget):
    changed = Signal()

    def __init__(self, state: ReadingState, panel: QWidget) -> None:
        super().__init__()
        self._state = state
        self.current = Page.WELCOME
        self._view = Page.MRI
        self.welcome, self.worklist = Welcome(), Worklist()
        self.strip, self.area = SeriesStrip(state), ReadingArea(state)
        self.cystoscopy, self.volume = CystoscopyView(state, find_scope), VolumeView(state)
        mri = QWidget()
        mri.setFocusProxy(self.area)
        row = QHBoxLayout(mri)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self.strip)
        row.addWidget(self.area, 1)
        self._views = {Page.MRI: mri, Page.CYSTOSCOPY: self.cystoscopy, Page.VOLUME: self.volume}
        self._stack = QStackedWidget()
        for view in self._views.values():
            self._stack.addWidget(view)
        self.splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self.splitter.addWidget(self._stack)
        self.splitter.addWidget(panel)
        self.splitter.setStretchFactor(0, 1)
        self.splitter.setSizes([10_000, 1])
        for page in (self.welcome, self.worklist, self.splitter):
            self.addWidget(page)
        state.opened.connect(self._begin_study)

    def go(self, page: Page) -> None:
        self.current = page
        if page in self._views:
            self._view = page
            self._stack.setCurrentWidget(self._views[page])
            self.setCurrentWidget(self.splitter)
            self._views[page].setFocus()
        else:
            whole = self.worklist if page is Page.WORKLIST else self.welcome
            self.setCurrentWidget(whole)
            whole.setFocus()
        self.changed.emit()

    def show_worklist(self, shown: bool) -> None:
        self.go(Page.WORKLIST if shown else self._view if self._state.study else Page.WELCOME)

    def _begin_study(self) -> None:
        if study := self._state.study:
            self.go(Page.MRI if study.series else Page.CYSTOSCOPY)
        else:
            self.show_worklist(bool(self.worklist.model.listings))
