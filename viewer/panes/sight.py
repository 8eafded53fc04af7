"""A slice as it lies on screen."""

import numpy as np
from numpy.typing import ArrayLike

from study.findings import Measurement
from study.measuring import nearest_slice
from study.volume import Floats
from viewer.hanging import Pane
from viewer.stack import Stack
from viewer.state import ReadingState


class Sight:
    """Maps points in the patient to a pane's pixels, x rightwards and y downwards, and back."""

    def __init__(self, pane: Pane, stack: Stack, index: int, width: int, height: int) -> None:
        self.stack, self.index, self.width, self.height = stack, index, width, height
        self.scale = max(1, min(width, height)) / pane.span
        """Pixels to a millimetre."""
        self._middle = np.array([width, height]) / 2
        self._centre = stack.onto_slice(pane.centre, index)

    def to_screen(self, points: ArrayLike) -> Floats:
        offsets = np.subtract(points, self._centre) @ self.stack.axes.T
        return np.asarray(offsets * self.scale + self._middle)

    def to_patient(self, positions: ArrayLike) -> Floats:
        offsets = np.subtract(positions, self._middle) / self.scale
        return np.asarray(self._centre + offsets @ self.stack.axes)

    def earlier_study(self, state: ReadingState) -> str:
        return "" if self.stack.study is state.study else self.stack.study.key

    def measurements(self, state: ReadingState) -> list[Measurement]:
        source = self.stack.series.key, self.earlier_study(state)
        return [
            item
            for item in state.history.current.drawn
            if (item.series_key, item.earlier_study) == source
            and nearest_slice(self.stack.grid, item.points[0]) == self.index
        ]
