"""What the networks said, in the terms in which it is drawn.

Heatmaps and marks are looked up by the series or frame object itself, never by a name, so that
those of one study cannot appear on another.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from study.series import Frame, Series
from study.volume import Values, Volume
from viewer.colours import DEFAULT_MAP, heat_table
from viewer.events import Event


@dataclass(frozen=True, eq=False, kw_only=True)
class FrameMark:
    label: str
    """A few words, for a thumbnail."""
    cancer: float | None = None
    detail: str = ""
    heatmap: Values | None = None
    box: tuple[int, int, int, int] | None = None
    """Left, top, right and bottom of what the heatmap covers, if not the whole frame."""


class Overlays:
    def __init__(self) -> None:
        self.restyled: Event[[]] = Event()
        self.heatmaps_changed: Event[[]] = Event()
        self.marks_changed: Event[[]] = Event()
        self.name = ""
        self.threshold = 0.0
        self.visible = True
        self.concealed = False
        self.opacity = 0.55
        self.colour_map = DEFAULT_MAP
        self._heatmaps: dict[Series, Volume] = {}
        self._marks: dict[Frame, FrameMark] = {}
        self._restyle()

    @property
    def heatmaps(self) -> Mapping[Series, Volume]:
        return {} if self.concealed else self._heatmaps

    @property
    def marks(self) -> Mapping[Frame, FrameMark]:
        return {} if self.concealed else self._marks

    def set_heatmaps(
        self, heatmaps: Mapping[Series, Volume], threshold: float = 0.0, name: str = ""
    ) -> None:
        """Each is on its series' grid, with strengths from 0 to 1."""
        for series, heatmap in heatmaps.items():
            if heatmap.values.shape != series.grid.shape:
                raise ValueError("A heatmap must lie on the grid of its series")
        if heatmaps:
            self._set_threshold(threshold)
        if (heatmaps, name) != (self._heatmaps, self.name):
            self._heatmaps, self.name = dict(heatmaps), name
            self.heatmaps_changed.emit()

    def add_frame_marks(self, marks: Mapping[Frame, FrameMark], threshold: float) -> None:
        self._set_threshold(threshold)
        self._marks.update(marks)
        self.marks_changed.emit()

    def clear_frame_marks(self) -> None:
        self._marks = {}
        self.marks_changed.emit()

    def set_visible(self, visible: bool) -> None:
        self.visible = visible
        self._restyle()

    def set_opacity(self, opacity: float) -> None:
        self.opacity = opacity
        self._restyle()

    def set_colour_map(self, name: str) -> None:
        self.colour_map = name
        self._restyle()

    def set_concealed(self, concealed: bool) -> None:
        if concealed != self.concealed:
            self.concealed = concealed
            self.heatmaps_changed.emit()
            self.marks_changed.emit()

    def _set_threshold(self, threshold: float) -> None:
        if threshold != self.threshold:
            self.threshold = threshold
            self._restyle()

    def _restyle(self) -> None:
        self.table = heat_table(self.threshold, self.opacity, self.colour_map)
        self.restyled.emit()
