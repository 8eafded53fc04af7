"""A series as it is hung: its axes on screen, its window and the pixels read so far."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from study.measuring import nearest_slice
from study.series import Series, Study
from study.volume import Floats, Values
from viewer.colours import Window
from viewer.labels import orientation_letters


def hangable(study: Study) -> tuple[Series, ...]:
    return study.series + study.offered


class Stack:
    """Slices are indexed as stored. Only their mapping to the screen is radiological."""

    def __init__(self, study: Study, series: Series) -> None:
        self.study, self.series, self.grid = study, series, series.grid
        self.count = self.grid.shape[0]
        change = self.grid.to_radiological()
        self.upright = self.grid.reoriented(change) if series.calibrated else self.grid
        self.direction = -1 if series.calibrated and 0 in change.flips else 1
        """The step in stored slices that leads to the next slice on screen."""
        right, down = self.upright.affine[:3, 2], self.upright.affine[:3, 1]
        down = down - right * (down @ right) / (right @ right)
        self.axes = np.array([right / np.linalg.norm(right), down / np.linalg.norm(down)])
        self.letters = orientation_letters(self.upright)
        self.normal = self.grid.normal
        self.plane = self.grid.plane
        self.spacing = abs(float(self.grid.affine[:3, 0] @ self.normal))
        self.extent = float((self.grid.spacing * self.grid.shape)[1:].max())
        self.space: Hashable = (study.key, series.frame_of_reference) if series.calibrated else self
        """Equal for stacks in which a point means the same place."""
        self.window: Window | None = None
        self.default_window: Window | None = None
        self.volume: Values | None = None
        self.slices: dict[int, Values] = {}
        self.faults: dict[int, str] = {}

    def pixels(self, index: int) -> Values | None:
        return self.slices.get(index) if self.volume is None else self.volume[index]

    def place_of(self, index: int) -> int:
        """A stored slice's place in the order of reading, from 0; and the reverse."""
        return index if self.direction > 0 else self.count - 1 - index

    def slice_number(self, point: ArrayLike) -> int:
        """As the reader is shown it."""
        return self.place_of(nearest_slice(self.grid, point)) + 1

    def corners(self, index: int) -> Floats:
        """Of a slice's outer edge, starting at its first pixel and going along its first row."""
        _, rows, columns = np.array(self.grid.shape) - 0.5
        around = [(-0.5, -0.5), (-0.5, columns), (rows, columns), (rows, -0.5)]
        return self.grid.to_patient([(index, row, column) for row, column in around])

    def onto_slice(self, point: ArrayLike, index: int) -> Floats:
        point = np.asarray(point, dtype=np.float64)
        height = (point - self.grid.to_patient((index, 0, 0))) @ self.normal
        return np.asarray(point - height * self.normal)

    def miss(self, point: ArrayLike) -> float:
        """Millimetres to the nearest slice from a point that no slice covers, else 0."""
        nearest = self.onto_slice(point, nearest_slice(self.grid, point))
        distance = float(np.linalg.norm(np.subtract(nearest, point)))
        return distance if distance > 0.55 * self.spacing else 0.0

    def slice_showing(self, point: ArrayLike) -> int | None:
        return None if self.miss(point) else nearest_slice(self.grid, point)

    def value_at(self, point: ArrayLike) -> float | None:
        index = self.slice_showing(point)
        if index is None or (pixels := self.pixels(index)) is None:
            return None
        _, row, column = np.floor(self.grid.to_index(self.onto_slice(point, index)) + 0.5)
        if 0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1]:
            return float(pixels[int(row), int(column)])
        return None

    def family(self) -> list[Series]:
        """The b-values or phases that it is one of, in order."""
        name = self.series.family
        members = [series for series in hangable(self.study) if name and series.family == name]
        return sorted(members, key=lambda series: (series.b_value or 0, series.seconds or 0))
