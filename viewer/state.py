"""Everything that the widgets draw, without Qt. Only the GUI thread may touch it."""

from dataclasses import replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from study.findings import Findings, KeyImage, Lesion, Measurement
from study.measuring import as_point
from study.series import SEQUENCES, Role, Series, Study
from study.volume import Plane, Point
from viewer.colours import Window, fitted_window
from viewer.events import Event
from viewer.hanging import ROWS_OF_PANES, Hanging, Pane, further_series
from viewer.history import History
from viewer.overlays import Overlays
from viewer.stack import Stack, hangable

LAYOUTS = (1, *ROWS_OF_PANES)
PRESETS = ("Default", "Fit this slice", "Full range", "Bladder wall", "Bright signal")
_SHARES_OF_DEFAULT = {"Default": (0, 1), "Bladder wall": (0, 0.55), "Bright signal": (0.25, 1.6)}
_SAME_LESION_MM = 15.0


class Tool(StrEnum):
    WINDOW = "Window/level"
    PAN = "Pan"
    ZOOM = "Zoom"
    CURSOR = "Cursor"
    RULER = "Ruler"
    TWO_AXES = "Two-axis size"
    ELLIPSE = "Ellipse"
    FREEHAND = "Freehand region"


class ReadingState:
    def __init__(self) -> None:
        self.opened: Event[[]] = Event()
        """Another study, or none. Whatever is on screen must go."""
        self.study_changed: Event[[]] = Event()
        """Also when the same study gains or changes series, clips or an earlier study."""
        self.changed: Event[[]] = Event()
        self.identity_toggled: Event[[]] = Event()
        self.choice_made: Event[[Role, Series]] = Event()
        self.hovered: Event[[str]] = Event()
        self.cancelled: Event[[]] = Event()
        self.closing: Event[[]] = Event()
        self.history = History()
        self.overlays = Overlays()
        self.hanging = Hanging()
        self.panes = self.hanging.panes
        self.tool = Tool.WINDOW
        self.layout = 3
        self.reference_lines = True
        self.identity_hidden = False
        self.earlier: Study | None = None
        self._layout_alone = self.layout
        self.open(None)

    def open(self, study: Study | None, findings: Findings | None = None) -> None:
        if self.earlier:
            self.layout = self._layout_alone
        self.study, self.earlier = study, None
        self.active = self.panes[1]
        self.maximised = self.cine = self.cursor_shown = False
        self.selected_measurement: str | None = None
        self.selected_lesion: str | None = None
        self._stacks: dict[Series, Stack] = {}
        for pane in self.panes:
            self.hanging.hang(pane, None)
        self.opened.emit()
        self.history.reset(findings or Findings())
        self.overlays.set_heatmaps({})
        self.overlays.clear_frame_marks()
        if study:
            self._hang_sequences(study, self.panes[:3])
            self._hang_further(study)
            hung = [pane for pane in (self.panes[1], self.panes[2], self.panes[0]) if pane.stack]
            self.active = next(iter(hung), self.active)
            self.maximised = len(hangable(study)) == 1 or self.active not in self.shown
        self._announce_study()

    def update_study(self, study: Study) -> None:
        if self.study is None or study.key != self.study.key:
            raise ValueError("Another study must be opened, not updated")
        old, self.study = self.study, study
        by_key = {series.key: series for series in hangable(study)}
        for gone in set(hangable(old)).difference(hangable(study)):
            self._stacks.pop(gone, None)
        for stack in self._stacks.values():
            if stack.study is old:
                stack.study = study
        for pane in self.panes:
            if pane.role and study.chosen.get(pane.role) is not old.chosen.get(pane.role):
                self._hang(pane, study.chosen.get(pane.role))
            elif pane.stack and pane.stack.study is old:
                self._hang(pane, by_key.get(pane.stack.series.key))
        self._announce_study()

    def show_earlier(self, earlier: Study | None) -> None:
        if self.study is None or not (earlier or self.earlier):
            return
        if self.earlier is None:
            self._layout_alone = self.layout
        for pane in self.panes:
            if pane.role is None:
                self._hang(pane, None)
            elif pane.stack and pane.stack.study is self.earlier:
                self._hang(pane, self.study.chosen.get(pane.role))
        self._stacks = {s: stack for s, stack in self._stacks.items() if stack.study is self.study}
        self.earlier = earlier
        if earlier:
            self._hang_sequences(earlier, self.panes[3:])
        else:
            self._hang_further(self.study)
        self.set_layout(6 if earlier else self._layout_alone)
        self._announce_study()

    def close(self) -> None:
        self.closing.emit()

    @property
    def rows(self) -> list[list[Pane]]:
        if self.maximised or self.layout == 1:
            return [[self.active]]
        return [[self.panes[number] for number in row] for row in ROWS_OF_PANES[self.layout]]

    @property
    def shown(self) -> list[Pane]:
        return [pane for row in self.rows for pane in row]

    def find_series(self, key: str, earlier_study: str = "") -> Series | None:
        study = self.earlier if earlier_study else self.study
        if study is None or earlier_study not in ("", study.key):
            return None
        return next((series for series in hangable(study) if series.key == key), None)

    def stack_of(self, series: Series) -> Stack | None:
        """None for a series that belongs to neither study."""
        for study in (self.study, self.earlier):
            if series not in self._stacks and study and series in hangable(study):
                self._stacks[series] = Stack(study, series)
        return self._stacks.get(series)

    def set_tool(self, tool: Tool) -> None:
        self.tool = tool
        self.changed.emit()

    def set_layout(self, count: int) -> None:
        self.layout, self.maximised = count, False
        self.activate(self.active if self.active in self.shown else self.panes[1])

    def toggle_maximised(self) -> None:
        self.maximised = not self.maximised
        self.changed.emit()

    def set_cine(self, playing: bool) -> None:
        self.cine = playing and self.active.stack is not None
        self.changed.emit()

    def set_reference_lines(self, shown: bool) -> None:
        self.reference_lines = shown
        self.changed.emit()

    def set_identity_hidden(self, hidden: bool) -> None:
        self.identity_hidden = hidden
        self.identity_toggled.emit()
        self.changed.emit()

    def activate(self, pane: Pane) -> None:
        self.active = pane
        self.changed.emit()

    def show(self, series: Series, pane: Pane | None = None) -> None:
        pane = pane or self.active
        self._hang(pane, series)
        self.activate(pane)

    def drop(self, series: Series, pane: Pane) -> None:
        """Hangs it. On the pane of its own role it also becomes what the network reads."""
        self.show(series, pane)
        if pane.role is series.role and self.could_choose(pane):
            self.choice_made.emit(series.role, series)

    def could_choose(self, pane: Pane) -> bool:
        """Whether a sequence's pane shows an axial series other than the one chosen for it."""
        stack = pane.stack
        return bool(
            pane.role
            and stack
            and stack.study is self.study
            and stack.plane is Plane.AXIAL
            and stack.series.calibrated
            and not stack.series.barred
            and stack.study.chosen.get(pane.role) is not stack.series
        )

    def step(self, slices: int, pane: Pane | None = None) -> None:
        pane = pane or self.active
        if pane.stack:
            self.hanging.go_to_slice(pane, pane.stack.place_of(pane.index) + slices)

    def go_to_slice(self, place: int) -> None:
        if stack := self.active.stack:
            self.hanging.go_to_slice(self.active, place % stack.count)

    def step_variant(self, step: int) -> None:
        if (stack := self.active.stack) and (family := stack.family()):
            self.show(family[(family.index(stack.series) + step) % len(family)])

    def toggle_link(self, pane: Pane | None = None) -> None:
        self.hanging.toggle_link(pane or self.active)
        self.changed.emit()

    def reset_view(self) -> None:
        for pane in sorted(self.shown, key=lambda pane: pane is self.active):
            self.hanging.fit(pane)
            if pane.stack and pane.stack.default_window:
                self.set_window(pane.stack, pane.stack.default_window)

    def set_window(self, stack: Stack, window: Window) -> None:
        stack.window = window
        for pane in self.panes:
            if pane.stack is stack:
                pane.changed.emit()

    def apply_preset(self, name: str) -> None:
        stack = self.active.stack
        if not (stack and stack.default_window):
            return
        if name in _SHARES_OF_DEFAULT:
            (low, high), (start, stop) = stack.default_window, _SHARES_OF_DEFAULT[name]
            self.set_window(stack, (low + start * (high - low), low + stop * (high - low)))
        elif (pixels := stack.pixels(self.active.index)) is not None:
            self.set_window(stack, fitted_window(pixels, 0 if name == "Full range" else 1))

    def place_cursor(self, pane: Pane, point: ArrayLike) -> None:
        self.cursor_shown = True
        self.hanging.move(pane, point)

    def jump_to(self, point: ArrayLike, series: Series) -> None:
        if (stack := self.stack_of(series)) is None:
            return
        rows = ROWS_OF_PANES.get(self.layout, ROWS_OF_PANES[3])
        panes = [self.panes[number] for row in rows for number in row]
        holding = (pane for pane in panes if pane.stack is stack)
        suited = (pane for pane in panes if pane.role is series.role and stack.study is self.study)
        pane = next(holding, None) or next(suited, self.active)
        self.show(series, pane)
        self.place_cursor(pane, point)
        if np.abs(stack.axes @ (pane.cursor - pane.centre)).max() > 0.4 * pane.span:
            self.hanging.move(pane, pan=pane.cursor - pane.centre)

    def select(self, measurement: str | None = None, lesion: str | None = None) -> None:
        """A lesion stays selected until another one is."""
        owned = self.history.current.measurement(measurement)
        self.selected_measurement = measurement
        self.selected_lesion = lesion or (owned and owned.lesion) or self.selected_lesion
        self.changed.emit()

    def cancel(self) -> None:
        self.cine = self.cursor_shown = False
        self.cancelled.emit()
        self.select()

    def delete_selected(self) -> None:
        if self.selected_measurement:
            self.history.commit(self.history.current.without_measurement(self.selected_measurement))
            self.select()

    def add_measurement(self, measurement: Measurement) -> None:
        """It joins the lesion that it lies on, or else a selected one that has no place yet."""
        findings = self.history.current
        series = self.find_series(measurement.series_key, measurement.earlier_study)
        lesion = self.lesion_near(_middle(measurement), series) if series else None
        selected = findings.lesion(self.selected_lesion)
        if lesion is None and selected and selected.point is None:
            lesion = selected
        self.assign(measurement, lesion)

    def assign(self, measurement: Measurement, lesion: Lesion | None) -> None:
        findings = self.history.current
        if lesion and not measurement.earlier_study:
            if lesion.point is None:
                place = _middle(measurement)
                lesion = replace(lesion, series_key=measurement.series_key, point=place)
            findings = findings.with_lesion(lesion)
        owner = lesion.id if lesion else None
        self.history.commit(findings.with_measurement(replace(measurement, lesion=owner)))
        self.select(measurement.id)

    def add_lesion(self) -> None:
        """At the selected measurement, or else at the cursor if the reader has placed it."""
        if self.study is None:
            return
        drawn = self.history.current.measurement(self.selected_measurement)
        stack = self.active.stack
        if drawn and not drawn.lesion and not drawn.earlier_study:
            self.assign(drawn, self._new_lesion())
        elif self.cursor_shown and stack and stack.study is self.study:
            self.add_lesion_at(as_point(self.active.cursor), stack.series)
        else:
            self._add(self._new_lesion())

    def add_lesion_at(self, point: Point, series: Series, from_heatmap: bool = False) -> None:
        lesion = self._new_lesion()
        self._add(replace(lesion, series_key=series.key, point=point, from_heatmap=from_heatmap))

    def add_key_image(self) -> None:
        pane, stack = self.active, self.active.stack
        if stack and stack.window and stack.study is self.study:
            lesion = self.history.current.lesion(self.selected_lesion)
            on_slice = lesion and lesion.point and stack.slice_showing(lesion.point) == pane.index
            image = KeyImage(
                series_key=stack.series.key,
                point=as_point(stack.onto_slice(pane.centre, pane.index)),
                span=pane.span,
                window=stack.window,
                lesion=self.selected_lesion if on_slice else None,
            )
            self.history.commit(self.history.current.with_key_image(image))

    def return_to(self, item: Lesion | Measurement | KeyImage) -> None:
        earlier = item.earlier_study if isinstance(item, Measurement) else ""
        point = _middle(item) if isinstance(item, Measurement) else item.point
        if point and (series := self.find_series(item.series_key, earlier)):
            self.jump_to(point, series)
            if isinstance(item, KeyImage) and (stack := self.active.stack):
                pane = self.active
                self.cursor_shown = False
                self.hanging.move(pane, pan=pane.cursor - pane.centre, zoom=pane.span / item.span)
                self.set_window(stack, item.window)
        if isinstance(item, Measurement):
            self.select(item.id)
        else:
            self.select(lesion=item.id if isinstance(item, Lesion) else item.lesion)

    def lesions_in(self, series: Series) -> list[tuple[Lesion, Point]]:
        """Those whose place is known in the series' frame of reference."""
        stack = self.stack_of(series)
        return [
            (lesion, lesion.point)
            for lesion in self.history.current.lesions
            if lesion.point
            and (own := self.find_series(lesion.series_key))
            and (own_stack := self.stack_of(own))
            and stack
            and own_stack.space == stack.space
        ]

    def lesion_near(self, point: Point, series: Series) -> Lesion | None:
        distances = {
            float(np.linalg.norm(np.subtract(point, place))): lesion
            for lesion, place in self.lesions_in(series)
        }
        nearest = min(distances, default=np.inf)
        return distances[nearest] if nearest <= _SAME_LESION_MM else None

    def _new_lesion(self) -> Lesion:
        numbers = (lesion.number for lesion in self.history.current.lesions)
        return Lesion(number=max(numbers, default=0) + 1)

    def _add(self, lesion: Lesion) -> None:
        self.history.commit(self.history.current.with_lesion(lesion))
        self.select(lesion=lesion.id)

    def _hang(self, pane: Pane, series: Series | None) -> None:
        self.hanging.hang(pane, self.stack_of(series) if series else None)

    def _hang_sequences(self, study: Study, panes: list[Pane]) -> None:
        for number in (1, 0, 2):  # T2 comes first, because the others take their view from it
            self._hang(panes[number], study.chosen.get(SEQUENCES[number]))
        if not study.chosen:
            self._hang(panes[1], next(iter(further_series(study)), None))

    def _hang_further(self, study: Study) -> None:
        further = further_series(study)[0 if study.chosen else 1 :]
        for pane, series in zip(self.panes[3:], further, strict=False):
            self._hang(pane, series)

    def _announce_study(self) -> None:
        self.study_changed.emit()
        self.changed.emit()


def _middle(measurement: Measurement) -> Point:
    return as_point(np.mean(measurement.points, axis=0))
