"""Brings a stack's pixels in from the disk: the slice that is wanted, then all the others."""

from collections.abc import Callable
from weakref import WeakSet

from PySide6.QtCore import QObject

from study.volume import Values
from viewer.colours import Window, default_window, fitted_window
from viewer.hanging import Pane
from viewer.loading import Loader
from viewer.stack import Stack
from viewer.state import ReadingState


class PixelSupply:
    def __init__(self, state: ReadingState, parent: QObject, arrived: Callable[[], None]) -> None:
        self._slices, self._volumes = Loader(state, parent), Loader(state, parent)
        self._arrived = arrived
        self._begun: WeakSet[Stack] = WeakSet()

    def ask(self, pane: Pane, stack: Stack, index: int) -> None:
        series, window = stack.series, stack.default_window

        def read() -> tuple[Values, Window]:
            pixels = series.read_slice(index)
            try:
                return pixels, window or default_window(series)
            except Exception:  # another slice is damaged, and says so when it is shown
                return pixels, series.window_fitting(pixels) or fitted_window(pixels)

        def keep(result: tuple[Values, Window]) -> None:
            stack.slices[index], stack.default_window = result
            stack.window = stack.window or stack.default_window
            self._arrived()
            self._read_whole(stack)

        def fail(cause: str) -> None:
            stack.faults[index] = cause
            self._arrived()

        self._slices.submit(pane, read, keep, fail)

    def _read_whole(self, stack: Stack) -> None:
        """Where this fails, slices go on being read singly, so damage costs only its own."""

        def keep(volume: Values) -> None:
            stack.volume, stack.slices = volume, {}

        if stack not in self._begun:
            self._begun.add(stack)
            self._volumes.submit(stack, stack.series.read, keep)
