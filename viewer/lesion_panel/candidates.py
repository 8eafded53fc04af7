"""The heatmaps' hot spots, for the reader to accept as lesions or to dismiss."""

import math
from dataclasses import replace
from functools import partial

from viewer.controls import Section
from viewer.hot_spots import SAME_SPOT_MM, HotSpot, find_hot_spots
from viewer.labels import series_title
from viewer.loading import Loader
from viewer.state import ReadingState


class Candidates(Section):
    def __init__(self, state: ReadingState) -> None:
        super().__init__("Hot spots", "None to review. That does not rule out a tumour.")
        self._state = state
        self._loader = Loader(state, self)
        self._spots: list[HotSpot] | None = None
        self.setToolTip("The network’s suggestions. None is a finding until you accept it.")
        self.add_button("Accept", "Add it to your lesions", self._accept)
        self.add_button("Dismiss", "Take it off this list", self._dismiss)
        self.picked.connect(self._visit)
        state.overlays.heatmaps_changed.connect(self._search)
        state.history.changed.connect(self._refresh)
        self._search()

    def _search(self) -> None:
        overlays = self._state.overlays
        self._loader.forget()
        self._keep(None)
        if overlays.heatmaps:
            work = partial(find_hot_spots, dict(overlays.heatmaps), overlays.threshold)
            self._loader.submit("spots", work, self._keep)

    def _keep(self, spots: list[HotSpot] | None) -> None:
        self._spots = spots
        self._refresh()

    def _refresh(self) -> None:
        findings = self._state.history.current
        settled = [*findings.dismissed, *(item.point for item in findings.lesions if item.point)]
        items = {}
        for spot in self._spots or ():
            stack = self._state.stack_of(spot.series)
            if stack and all(math.dist(spot.point, point) > SAME_SPOT_MM for point in settled):
                where = f"{series_title(spot.series)}, slice {stack.slice_number(spot.point)}"
                items[spot] = f"{where} · strength {spot.strength:.2f}"
        self.show_items(items, self.current)
        self.setHidden(self._spots is None)

    def _visit(self, spot: HotSpot) -> None:
        self._state.jump_to(spot.point, spot.series)
        self._refresh()

    def _accept(self) -> None:
        if spot := self.current:
            self._state.add_lesion_at(spot.point, spot.series, from_heatmap=True)

    def _dismiss(self) -> None:
        if spot := self.current:
            history = self._state.history
            dismissed = (*history.current.dismissed, spot.point)
            history.commit(replace(history.current, dismissed=dismissed))
