"""Starts the window."""

import gc
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from app.importing import import_pyqtgraph
from app.window.theme import apply_theme
from app.window.worker import explain

_SWITCH_SECONDS = 0.0005
"""Painting asks for the interpreter many times, and waits this long each time a worker has it."""


def run(
    paths: Sequence[Path], *, demo: bool = False, device: str = "auto", weights: Sequence[Path] = ()
) -> int:
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()  # Until the window's collector takes over.
    import_pyqtgraph()
    from app.window.main_window import MainWindow

    application = QApplication(["vesica"])
    application.setApplicationName("Vesica")
    application.setDesktopFileName("vesica")
    apply_theme(application)
    window = MainWindow(device, weights)
    sys.excepthook = lambda kind, error, trace: window.notice.alarm(explain(error))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    if demo:
        window.opening.open_demo()
    elif paths:
        window.opening.open(paths)
    else:
        QTimer.singleShot(300, window.predicting.prepare)
    window.show()
    return application.exec()
