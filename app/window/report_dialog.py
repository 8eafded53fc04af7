"""The report's preview, beside the choices that shape it."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from app.report.content import ReportOptions, Section
from app.report.letterhead import PAPERS, Letterhead
from app.window.widgets import Label, Paragraph, having, stack
from viewer.controls import Choice

PAGE_WIDTH = 720


class ReportDialog(QDialog):
    changed = Signal()

    def __init__(self, letterhead: Letterhead, anonymous: bool, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report")
        self.resize(PAGE_WIDTH + 370, parent.height() - 30)
        self.logo = letterhead.logo
        self.pages: list[QLabel] = []
        self.sections = {section: QCheckBox(section) for section in Section}
        self.images = having(QListWidget(), accessibleName="Images")
        self.images.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.images.setMinimumHeight(50)
        self.institution = QLineEdit(letterhead.institution, placeholderText="Institution")
        self.institution.setAccessibleName("Institution")
        self.institution.setMaxLength(200)
        self.choose_logo = _button("")
        self.paper = Choice("Paper", {paper: paper for paper in PAPERS})
        self.paper.show_value(letterhead.paper)
        self.anonymous = QCheckBox("Copy without identity")
        self.anonymous.setChecked(anonymous)
        self.status = Paragraph("caution")
        self.print, self.dicom, self.save = map(_button, ("Print…", "DICOM…", "Save PDF…"))
        self.save.setProperty("tone", "primary")
        self._left_out: set[str] = set()
        self._lay_out()
        self.set_logo(self.logo)
        for box in self.sections.values():
            box.setChecked(True)
        for box in (*self.sections.values(), self.anonymous):
            box.toggled.connect(self.changed)
        self.images.itemChanged.connect(self._tick)
        self.institution.textEdited.connect(self.changed)
        self.paper.chosen.connect(self.changed)

    @property
    def options(self) -> ReportOptions:
        unticked = {section for section, box in self.sections.items() if not box.isChecked()}
        letterhead = Letterhead(self.institution.text().strip(), self.logo)
        return ReportOptions(
            letterhead=replace(letterhead, paper=self.paper.value),
            left_out=frozenset(self._left_out | unticked),
            anonymous=self.anonymous.isChecked(),
        )

    def set_logo(self, logo: bytes) -> None:
        self.logo = logo
        self.choose_logo.setText("Remove the logo" if logo else "Add a logo…")
        self.changed.emit()

    def show_images(self, titles: Mapping[str, str]) -> None:
        items = map(self.images.item, range(self.images.count()))
        if [(i.data(Qt.ItemDataRole.UserRole), i.text()) for i in items] == list(titles.items()):
            return
        self.images.clear()
        for key, title in titles.items():
            item = QListWidgetItem(title)
            item.setData(Qt.ItemDataRole.UserRole, key)
            out = key in self._left_out
            item.setCheckState(Qt.CheckState.Unchecked if out else Qt.CheckState.Checked)
            self.images.addItem(item)

    def show_page(self, number: int, image: QImage) -> None:
        if number == len(self.pages):
            self.pages.append(having(QLabel(), accessibleName=f"Page {number + 1}"))
            self._sheets.insertWidget(number, self.pages[-1], 0, Qt.AlignmentFlag.AlignHCenter)
        pixmap = QPixmap.fromImage(image)
        pixmap.setDevicePixelRatio(image.width() / PAGE_WIDTH)
        self.pages[number].setPixmap(pixmap)

    def keep_pages(self, count: int) -> None:
        while len(self.pages) > count:
            self.pages.pop().deleteLater()

    def set_ready(self, ready: bool) -> None:
        self.print.setEnabled(ready)
        self.save.setEnabled(ready)
        self.dicom.setEnabled(ready and not self.anonymous.isChecked())

    def _tick(self, item: QListWidgetItem) -> None:
        self._left_out ^= {item.data(Qt.ItemDataRole.UserRole)}
        self.changed.emit()

    def _lay_out(self) -> None:
        desk = QWidget()
        self._sheets = stack(desk, spacing=12)
        self._sheets.setContentsMargins(12, 12, 12, 12)
        self._sheets.addStretch()
        preview = QScrollArea(widgetResizable=True)
        preview.setFrameShape(QFrame.Shape.NoFrame)
        preview.setWidget(desk)
        close = _button("Close")
        close.clicked.connect(self.reject)
        side = QWidget()
        side.setFixedWidth(310)
        column = QVBoxLayout(side)
        column.addWidget(Label("Sections", "heading"))
        for box in self.sections.values():
            column.addWidget(box)
        column.addSpacing(6)
        column.addWidget(Label("Images", "heading"))
        column.addWidget(self.images, 1)
        column.addSpacing(6)
        column.addWidget(Label("Letterhead", "heading"))
        column.addWidget(self.institution)
        column.addLayout(_row(self.choose_logo, self.paper))
        column.addSpacing(6)
        column.addWidget(self.anonymous)
        column.addWidget(self.status)
        column.addLayout(_row(self.print, self.dicom))
        column.addLayout(_row(close, self.save))
        whole = _row(preview, side)
        whole.setContentsMargins(0, 0, 0, 0)
        self.setLayout(whole)


def _button(text: str) -> QPushButton:
    return QPushButton(text, autoDefault=False)


def _row(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget, 1)
    return row
