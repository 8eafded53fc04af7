"""The worklist's page, filled while its folder is scanned."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QTableView, QVBoxLayout, QWidget

from app.window import identity
from app.window.theme import icon
from app.window.widgets import Line, counted, plain_table
from app.window.worker import Job, Worker
from app.window.worklist_model import WorklistModel
from study.reading.worklist import Listing, scan_folder
from study.series import Skipped, Study
from study.store.work import worklist_cache
from viewer.painting import tooltip

_SKIPPED_SHOWN = 20
_WIDTHS = (210, 140, 100, 230, 190, 105, 120)


class Worklist(QWidget):
    chosen = Signal(object)
    failed = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker("worklist", self)
        self.model = WorklistModel()
        self.folder: Path | None = None
        """The one that was scanned last, in this run or an earlier one."""
        self.search = QLineEdit(placeholderText="Search by name, ID, date, sequence or state")
        self.search.setAccessibleName("Search")
        self.search.setClearButtonEnabled(True)
        self.search.setFixedWidth(360)
        self.count = Line(tone="row")
        self.choose_folder = QPushButton(icon("open-folder"), "Scan a folder…")
        self.table = plain_table(QTableView())
        self.table.setModel(self.model)
        self.table.setSortingEnabled(True)
        self.table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
        for column, width in enumerate(_WIDTHS):
            self.table.setColumnWidth(column, width)
        self._selected = ""
        self.skipped: list[Skipped] = []
        top = QHBoxLayout()
        top.setSpacing(12)
        top.addWidget(self.search)
        top.addWidget(self.count, 1)
        top.addWidget(self.choose_folder)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(14, 12, 14, 0)
        layout.addLayout(top)
        layout.addWidget(self.table)
        self.setFocusProxy(self.search)
        self.search.textChanged.connect(self.model.search)
        self.search.returnPressed.connect(self._leave_search)
        self.table.activated.connect(lambda index: self.chosen.emit(self.model.rows[index.row()]))
        self.table.selectionModel().currentRowChanged.connect(self._remember)
        self.model.modelReset.connect(self._rearranged)
        self._rearranged()

    def scan(self, folder: Path) -> None:
        skipped: list[Skipped] = []

        def read(job: Job) -> list[Listing]:
            found = scan_folder(folder.absolute(), worklist_cache(), job.progress, skipped)
            return job.stream(found, self.model.add)

        def finish(last: list[Listing]) -> None:
            self.skipped = skipped
            self.model.add(last)
            if not self.model.listings:
                self.failed.emit(f"{folder}: it holds no studies")

        self._clear()
        self.folder = folder.absolute()
        self.worker.submit("Scanning", read, finish, self.failed.emit)

    def list_studies(self, studies: Sequence[Study], paths: Sequence[Path]) -> None:
        """A folder is also scanned, so that each study can be opened without the rest."""
        if len(paths) == 1 and paths[0].is_dir():
            self.scan(paths[0])
        else:
            self._clear()
        self.model.add(Listing.of(study, paths) for study in studies)

    def select(self, key: str) -> None:
        self._selected = key
        self._rearranged()

    def neighbour(self, key: str, step: int) -> Listing | None:
        """In the table's present order. From a study that is not in it, the next is the first."""
        place = self.model.place_of(key)
        place = (-1 if place is None else place) + step
        return self.model.rows[place] if 0 <= place < len(self.model.rows) else None

    def earlier_than(self, study: Study) -> list[Listing]:
        """The same patient's, latest first."""
        rows = [
            row
            for row in self.model.listings.values()
            if identity.same_patient(row.patient, study.patient)
            if row.examined and study.examined and row.examined < study.examined
        ]
        return sorted(rows, key=lambda row: identity.day(row.examined), reverse=True)

    def _clear(self) -> None:
        self.worker.cancel()
        self.skipped = []
        self.search.clear()
        self.model.clear()

    def _remember(self, current: QModelIndex) -> None:
        if current.isValid():
            self._selected = self.model.rows[current.row()].key

    def _leave_search(self) -> None:
        if len(self.model.rows) == 1:
            self.chosen.emit(self.model.rows[0])
        else:
            self.table.setFocus()

    def _rearranged(self) -> None:
        shown, total = len(self.model.rows), len(self.model.listings)
        studies = "1 study" if total == 1 else f"{total} studies"
        text = studies if shown == total else f"{shown} of {studies}"
        if self.skipped:
            text += f"; {counted(len(self.skipped), 'file')} skipped"
        listed = () if self.model.hidden else self.skipped[:_SKIPPED_SHOWN]
        self.count.setToolTip(tooltip(*(f"{each.path}: {each.reason}" for each in listed)))
        self.count.setText(text if total else "Scan a folder to list the studies in it.")
        if (place := self.model.place_of(self._selected)) is not None:
            self.table.setAutoScroll(False)
            self.table.selectRow(place)
            self.table.setAutoScroll(True)
