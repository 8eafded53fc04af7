"""The studies of a folder as a table."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt

from app.window import identity
from app.window.theme import colour
from study.reading.worklist import Listing
from study.series import Role
from study.store.stored import State

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ROLE_NAMES = {role: role.value for role in (Role.ADC, Role.T2, Role.DWI, Role.DCE)}
_ROLE_NAMES[Role.ENDOSCOPY] = "cystoscopy"
_STATE_COLOURS = {State.UNREAD: "muted", State.IN_PROGRESS: "caution", State.REPORTED: "accent"}
_IDENTIFYING = ("Patient", "ID", "Date", "Accession", "Where")


class WorklistModel(QAbstractTableModel):
    """Filters and sorts in Python: a proxy would call back into it for every comparison."""

    def __init__(self) -> None:
        super().__init__()
        self.listings: dict[str, Listing] = {}
        self.rows: list[Listing] = []
        self._states: dict[str, State] = {}
        self._searchable: dict[str, str] = {}
        self._words: list[str] = []
        self.hidden = False
        self._order = ("Date", True)
        self.columns: dict[str, Callable[[Listing], str]] = {
            "Patient": lambda row: identity.patient_name(row.patient, row.source),
            "ID": lambda row: row.patient.id,
            "Date": lambda row: identity.day(row.examined),
            "Description": lambda row: row.description,
            "Sequences": lambda row: ", ".join(n for r, n in _ROLE_NAMES.items() if r in row.roles),
            "Reading": lambda row: self._state(row).value,
            "Accession": lambda row: row.accession,
            "Where": lambda row: row.source,
        }
        self._names = tuple(self.columns)

    def clear(self) -> None:
        self.listings, self._searchable = {}, {}
        self._arrange()

    def add(self, listings: Iterable[Listing]) -> None:
        cells = [cell for name, cell in self.columns.items() if name not in ("Reading", "Where")]
        for row in listings:
            self.listings[row.key] = row
            self._searchable[row.key] = " ".join(cell(row) for cell in cells).casefold()
        self._arrange()

    def set_states(self, states: Mapping[str, State]) -> None:
        self._states = dict(states)
        self._arrange()

    def search(self, text: str) -> None:
        self._words = text.casefold().replace(",", " ").replace("^", " ").split()
        self._arrange()

    def hide_identity(self, hidden: bool) -> None:
        if hidden != self.hidden:
            self.hidden = hidden
            self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = (self._names[column], order == Qt.SortOrder.DescendingOrder)
        self._arrange()

    def place_of(self, key: str) -> int | None:
        return next((place for place, row in enumerate(self.rows) if row.key == key), None)

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self._names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self._names[section] if across and role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> Any:
        row, name = self.rows[index.row()], self._names[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return "•••" if self.hidden and name in _IDENTIFYING else self.columns[name](row)
        if role == Qt.ItemDataRole.ForegroundRole and name in ("Reading", "Where"):
            return colour(_STATE_COLOURS[self._state(row)] if name == "Reading" else "muted")
        return None

    def _state(self, row: Listing) -> State:
        return self._states.get(row.key, State.UNREAD)

    def _matches(self, row: Listing) -> bool:
        text = f"{self._searchable[row.key]} {self._state(row)}"
        return all(word in text for word in self._words)

    def _arrange(self) -> None:
        """Rows that tie stay in the order in which they were found."""
        name, descending = self._order
        cell = self.columns[name]
        rows = [row for row in self.listings.values() if not self._words or self._matches(row)]
        self.beginResetModel()
        self.rows = sorted(rows, key=lambda row: cell(row).casefold(), reverse=descending)
        self.endResetModel()
