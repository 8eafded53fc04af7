"""The findings of the open study, with undo and redo."""

from study.findings import Findings
from viewer.events import Event


class History:
    def __init__(self) -> None:
        self.edited: Event[[Findings]] = Event()
        """The reader changed the findings, so they need saving."""
        self.changed: Event[[]] = Event()
        """The findings were edited, or replaced by those of another study."""
        self.reset(Findings())

    @property
    def current(self) -> Findings:
        return self._steps[self._position]

    @property
    def can_undo(self) -> bool:
        return self._position > 0

    @property
    def can_redo(self) -> bool:
        return self._position < len(self._steps) - 1

    def reset(self, findings: Findings) -> None:
        self._steps = [findings]
        self._position = 0
        self._typing_in = ""
        self.changed.emit()

    def commit(self, findings: Findings, typing_in: str = "") -> None:
        """Edits in a row that name the same field in `typing_in` are undone together."""
        if findings == self.current:
            return
        position = self._position + (not typing_in or typing_in != self._typing_in)
        self._steps[position:] = [findings]
        self._move(position, typing_in)

    def undo(self) -> None:
        if self.can_undo:
            self._move(self._position - 1)

    def redo(self) -> None:
        if self.can_redo:
            self._move(self._position + 1)

    def _move(self, position: int, typing_in: str = "") -> None:
        self._position, self._typing_in = position, typing_in
        self.edited.emit(self.current)
        self.changed.emit()
