"""Why each series has its role, a way to change it, and the files that were skipped."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from app.window.widgets import Paragraph, plain_table
from study.series import SEQUENCES, Role, Series
from study.store.work import Work
from viewer.controls import Choice
from viewer.labels import description_of, series_title, variant_name

_COLUMNS = ("Series", "Images", "Role", "Why")
_ROLES = (*SEQUENCES, Role.DCE, Role.OTHER)
_MOST_SKIPPED = 2000


class SeriesDialog(QDialog):
    role_given = Signal(object, object)
    """The role and the series."""
    reset_asked = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Series and roles")
        self.resize(980, 520)
        self.table = plain_table(QTableWidget(0, len(_COLUMNS)))
        self.table.setHorizontalHeaderLabels(_COLUMNS)
        self.table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.table.setWordWrap(True)
        for header in (self.table.horizontalHeader(), self.table.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setSectionResizeMode(2, QHeaderView.ResizeMode.Fixed)
        self.table.setColumnWidth(2, 175)
        self.table.verticalHeader().setMinimumSectionSize(36)
        self.skipped = QPlainTextEdit(readOnly=True)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.table, "Series")
        self.tabs.addTab(self.skipped, "")
        self.fault = Paragraph("fault")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.reset = buttons.addButton("Reset the roles", QDialogButtonBox.ButtonRole.ResetRole)
        self.reset.setAutoDefault(False)
        self.reset.clicked.connect(self.reset_asked)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.tabs, self.fault, buttons):
            layout.addWidget(widget)

    def show_work(self, work: Work, hidden: bool, fault: str = "") -> None:
        self.fault.say(fault)
        self.reset.setEnabled(bool(work.stored.roles))
        every = work.study.series + work.study.offered
        self.table.setRowCount(len(every))
        for row, series in enumerate(every):
            plane = f" {series.grid.plane}" if series.calibrated else ""
            name = series.label[:60] + f", {variant_name(series)}" * (series.seconds is not None)
            texts = {
                0: name if description_of(series, hidden) else series_title(series),
                1: f"{series.grid.shape[0]}{plane}",
                3: "\n".join(filter(None, (series.role_reason, *series.notes))),
            }
            for column, text in texts.items():
                self.table.setItem(row, column, QTableWidgetItem(text))
            self.table.setCellWidget(row, 2, self._chooser(series, work))
        self.tabs.setTabText(1, f"Skipped files ({len(work.skipped)})")
        listed = work.skipped[:_MOST_SKIPPED]
        lines = [each.reason if hidden else f"{each.path}: {each.reason}" for each in listed]
        if len(listed) < len(work.skipped):
            lines.append("… and more; vesica inspect lists them all.")
        self.skipped.setPlainText("\n".join(lines))

    def _chooser(self, series: Series, work: Work) -> Choice:
        options: dict[Role | None, str] = {
            role: f"{role}, network input" if role in SEQUENCES else role for role in _ROLES
        }
        spare = series.role in SEQUENCES and series not in work.study.chosen.values()
        chooser = Choice(f"Role of {series_title(series)}", options)
        chooser.set_options(({None: series.role} if spare else {}) | options)
        chooser.show_value(None if spare else series.role)
        chooser.chosen.connect(partial(self._choose, chooser, series))
        return chooser

    def _choose(self, chooser: Choice, series: Series) -> None:
        if chooser.value:
            self.role_given.emit(chooser.value, series)
