"""Which series hangs in which pane, and how the panes move together."""

from collections.abc import Hashable
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from study.measuring import nearest_slice
from study.series import SEQUENCES, Role, Series, Study
from study.volume import Floats, Plane
from viewer.events import Event
from viewer.stack import Stack

ROWS_OF_PANES = {
    2: ((1, 2),),
    3: ((0, 1, 2),),
    4: ((0, 1), (2, 3)),
    5: ((0, 1, 2), (3, 4)),
    6: ((0, 1, 2), (3, 4, 5)),
}
"""The layout of one pane shows whichever is active."""
_ZOOM_LIMITS = (1 / 40, 4)
"""Of the span that fits a slice."""


class Link(StrEnum):
    LINKED = "Linked"
    BY_HAND = "Linked by hand"
    NONE = "Not linked"


class Pane:
    """The position is a point in the patient; the slice follows from it."""

    def __init__(self, role: Role | None) -> None:
        self.role = role
        self.changed: Event[[]] = Event()
        self.stack: Stack | None = None
        self.group: Hashable = self
        """Panes of one group move together."""
        self.cursor: Floats = np.zeros(3)
        self.centre: Floats = np.zeros(3)
        self.span = 1.0
        """Millimetres across the shorter side."""

    @property
    def index(self) -> int:
        return nearest_slice(self.stack.grid, self.cursor) if self.stack else 0

    def follow(self, other: "Pane") -> None:
        self.cursor, self.centre, self.span = other.cursor, other.centre, other.span
        self.group = other.group


class Hanging:
    def __init__(self) -> None:
        self.panes = [Pane(role) for role in (*SEQUENCES, None, None, None)]

    @property
    def _t2_first(self) -> list[Pane]:
        return [self.panes[number] for number in (1, 0, 2, 4, 3, 5)]

    def hang(self, pane: Pane, stack: Stack | None) -> None:
        old, pane.stack = pane.stack, stack
        if stack is None:
            pane.group = pane
        elif old is None or old.space != stack.space:
            if mates := [p for p in self._in_space(stack) if p is not pane and p.group is not p]:
                pane.follow(mates[0])
            else:
                pane.group = stack.space
                pane.cursor = stack.onto_slice(stack.grid.centre, stack.count // 2)
                pane.centre, pane.span = stack.grid.centre, stack.extent
        pane.changed.emit()

    def linked_with(self, pane: Pane) -> list[Pane]:
        """Itself included."""
        return [other for other in self.panes if other.stack and other.group == pane.group]

    def link_of(self, pane: Pane) -> Link:
        leader = self._leader(pane)
        if not (pane.stack and leader and leader.stack and leader.group == pane.group):
            return Link.NONE
        return Link.LINKED if leader.stack.space == pane.stack.space else Link.BY_HAND

    def toggle_link(self, pane: Pane) -> None:
        """Series in another frame of reference are linked where they stand."""
        leader = self._leader(pane)
        if not (pane.stack and leader and leader.stack):
            return
        same_space = leader.stack.space == pane.stack.space
        followers = [p for p in self._in_space(pane.stack) if p.group == pane.group]
        if pane.group == leader.group:
            for other in [pane] if same_space else followers:
                other.group = pane if same_space else pane.stack.space
        elif same_space:
            pane.follow(leader)
        else:
            for other in followers:
                other.group, other.span = leader.group, leader.span
        for other in self.panes:
            other.changed.emit()

    def move(
        self, pane: Pane, cursor: ArrayLike | None = None, pan: ArrayLike = 0, zoom: float = 1
    ) -> None:
        step = 0 if cursor is None else np.subtract(cursor, pane.cursor)
        linked = self.linked_with(pane)
        for other in linked:
            other.cursor, other.centre = other.cursor + step, np.add(other.centre, pan)
            other.span /= zoom
        for other in linked:
            other.changed.emit()

    def go_to_slice(self, pane: Pane, place: int) -> None:
        if stack := pane.stack:
            index = stack.place_of(min(max(place, 0), stack.count - 1))
            self.move(pane, stack.onto_slice(pane.cursor, index))

    def zoom(self, pane: Pane, factor: float, about: Floats) -> None:
        """Keeps the point `about` where it is on screen."""
        if stack := pane.stack:
            least, most = (stack.extent * limit for limit in _ZOOM_LIMITS)
            span = min(max(pane.span / factor, min(least, pane.span)), max(most, pane.span))
            offset = stack.axes.T @ stack.axes @ (about - pane.centre)
            self.move(pane, pan=offset * (1 - span / pane.span), zoom=pane.span / span)

    def fit(self, pane: Pane) -> None:
        if stack := pane.stack:
            self.move(pane, pan=stack.grid.centre - pane.centre, zoom=pane.span / stack.extent)

    def _in_space(self, stack: Stack) -> list[Pane]:
        return [p for p in self._t2_first if p.stack and p.stack.space == stack.space]

    def _leader(self, pane: Pane) -> Pane | None:
        """The pane whose group is the main one, as seen from `pane`."""
        hung = [other for other in self._t2_first if other.stack]
        hung.sort(key=lambda other: other.group is other)
        others = [other for other in hung if other is not pane]
        if hung and hung[0] is pane:
            mates = [other for other in others if other.group == pane.group]
            return next(iter(mates or others), None)
        return next(iter(others), None)


def further_series(study: Study) -> list[Series]:
    """For the panes beyond the three sequences: T2 in other planes and DCE come first."""

    def rank(series: Series) -> tuple[bool, bool, bool]:
        across = series.role is Role.T2 and series.grid.plane is not Plane.AXIAL
        return not across, series.role is not Role.DCE, series.role is Role.OTHER

    families = {series.family for series in study.chosen.values()}
    further = []
    for series in sorted(study.series, key=rank):
        if series not in study.chosen.values() and not (
            series.family and series.family in families
        ):
            further.append(series)
            families.add(series.family)
    return further
