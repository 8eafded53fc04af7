"""What the viewers' programs share. Imports little, since it is on the path to the first image."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer
from PySide6.QtWidgets import QApplication, QWidget

if TYPE_CHECKING:
    from study.volume import Values

SIZE = (1600, 900)
THRESHOLD = 0.3
Gestures = Mapping[str, Callable[[int], object]]
"""Each takes 1 or -1, for one step forth or back."""

_STEPS = 24
_PATIENCE_SECONDS = 300


class Paints(QObject):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self.count = 0
        widget.installEventFilter(self)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        self.count += event.type() == QEvent.Type.Paint
        return False

    def time(self, change: Callable[[], object]) -> float:
        """Seconds from a change until the widget is painted and the display has the picture."""
        before, start = self.count, time.perf_counter()
        change()
        QApplication.processEvents()
        wait_for(lambda: self.count > before)
        QApplication.sync()
        return time.perf_counter() - start


def wait_for(condition: Callable[[], object], milliseconds: int = 1) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()


def blob(shape: tuple[int, ...]) -> "Values":
    """A heatmap that covers about a quarter of every slice."""
    import numpy as np

    axes = (np.linspace(-1, 1, size, dtype=np.float32) ** 2 for size in shape)
    slices, rows, columns = np.ix_(*axes)
    return np.asarray(np.exp(-slices / 4) * np.exp(-3.5 * (rows + columns)))


def measure(canvas: QWidget, heated: Callable[[], Gestures]) -> NoReturn:
    """Call once the three series are painted. `heated` lays the heatmaps over them."""
    QApplication.sync()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    figures = {"shown": time.monotonic(), "bytes": pages * os.sysconf("SC_PAGE_SIZE")}
    paints = Paints(canvas)
    for name, gesture in heated().items() if sys.argv[-1] == "gestures" else ():
        signs = [1 if (step + 3) // 6 % 2 else -1 for step in range(_STEPS)]
        figures[name] = statistics.median(paints.time(partial(gesture, sign)) for sign in signs)
        before = _screenshot()
        paints.time(partial(gesture, 1))
        assert _screenshot() != before, f"{name} changed nothing on screen"
    print(json.dumps(figures), flush=True)
    os._exit(0)


def _screenshot() -> object:
    return QApplication.primaryScreen().grabWindow().toImage()
