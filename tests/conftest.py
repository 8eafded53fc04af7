"""Every test runs without a display, in a data folder of its own, and leaves nothing running."""

import os
import sys
import threading

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Threads that spin while they wait make small tests many times slower on a busy machine.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session", autouse=True)
def _home_of_wider_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VESICA_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home") / "vesica"
    monkeypatch.setenv("VESICA_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def _nothing_left_running():
    before = _threads() | _timers()
    yield
    for thread in _threads() - before:
        thread.join(2)
    assert not (_threads() | _timers()) - before, "the test left these running"


def _threads():
    """Those that would keep the process from ending."""
    return {thread for thread in threading.enumerate() if not thread.daemon}


def _timers():
    """The repeating timers of every window."""
    widgets = sys.modules.get("PySide6.QtWidgets")
    if not widgets or not isinstance(widgets.QApplication.instance(), widgets.QApplication):
        return set()
    from PySide6.QtCore import QTimer

    return {
        timer
        for window in widgets.QApplication.topLevelWidgets()
        for timer in window.findChildren(QTimer)
        if timer.isActive() and not timer.isSingleShot()
    }
