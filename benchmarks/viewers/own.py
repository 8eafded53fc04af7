"""Vesica's window, started by its own command."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from app.cli.main import main
from app.window import launch
from benchmarks.viewers.screen import SIZE, THRESHOLD, Gestures, blob, measure, wait_for

if TYPE_CHECKING:
    from app.window.main_window import MainWindow


def drive(arguments: list[str], script: Callable[[MainWindow], object]) -> None:
    """Runs `vesica` with a script in the reader's place."""

    class Driven(QApplication):
        def exec(self) -> int:  # type: ignore[override]
            from app.window.main_window import MainWindow

            (window,) = (each for each in self.topLevelWidgets() if isinstance(each, MainWindow))
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.setGeometry(0, 0, *SIZE)
            sys.excepthook = sys.__excepthook__
            try:
                script(window)
            finally:
                window.close()
            return 0

    vars(launch)["QApplication"] = Driven
    main([*arguments, "--device", "cpu"])


def images_shown(window: MainWindow) -> bool:
    return sum(bool(frame.view.sight) for frame in window.pages.area.frames.values()) == 3


def _script(window: MainWindow) -> None:
    from study.volume import Volume

    state = window.state

    def heated() -> Gestures:
        stacks = [pane.stack for pane in state.shown if pane.stack]
        wait_for(lambda: not window.predicting.running)
        wait_for(lambda: all(stack.volume is not None for stack in stacks))
        heatmaps = {stack.series: Volume(blob(stack.grid.shape), stack.grid) for stack in stacks}
        state.overlays.set_heatmaps(heatmaps, THRESHOLD)
        # Until the search for hot spots has ended.
        wait_for(lambda: all(thread.name != "viewer-loader" for thread in threading.enumerate()))

        def level(sign: int) -> None:
            assert stacks[1].window
            state.set_window(stacks[1], (0, stacks[1].window[1] * 1.05**sign))

        return {
            "scroll": state.step,
            "window/level": level,
            "zoom": lambda sign: state.hanging.zoom(t2, 1.05**sign, t2.centre),
            "pan": lambda sign: state.hanging.move(t2, pan=2 * sign * stacks[1].axes[0]),
        }

    wait_for(lambda: images_shown(window))
    t2 = state.shown[1]
    measure(window.pages.area.frames[t2].view.viewport(), heated)


if __name__ == "__main__":
    drive([sys.argv[1]], _script)
