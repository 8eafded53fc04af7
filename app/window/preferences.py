"""How the reader left the window."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings

from study.errors import InputError
from study.store.home import data_folder
from viewer.colours import COLOUR_MAPS
from viewer.state import LAYOUTS

if TYPE_CHECKING:
    from app.window.main_window import MainWindow

_VERSION = 1


def restore(window: MainWindow) -> bool:
    """Returns whether the window has had a size before."""
    try:
        settings = _settings()
        _keep_dialog_history_private()
    except (InputError, OSError):
        return False
    kept = {key: settings.value(key) for key in settings.allKeys()}
    state = window.state
    if str(kept.get("layout")) in map(str, LAYOUTS):
        state.set_layout(int(kept["layout"]))
    if kept.get("colours") in tuple(COLOUR_MAPS):
        state.overlays.set_colour_map(kept["colours"])
    if str(kept.get("opacity")).isdecimal():
        window.opacity.setValue(min(100, int(kept["opacity"])))
    state.set_reference_lines(kept.get("reference_lines") != "no")
    state.set_identity_hidden(kept.get("identity_hidden") == "yes")
    window.results.set_read_first(kept.get("read_first") == "yes")
    window.panel.setHidden(kept.get("side_panel") == "no")
    for name, section in window.panel.sections.items():
        if unfolded := kept.get(f"unfolded/{name}"):
            section.heading.setChecked(unfolded == "yes")
    if folder := kept.get("worklist"):
        window.pages.worklist.folder = Path(str(folder))
    window.pages.splitter.restoreState(_bytes(kept.get("splitter")))
    return window.restoreGeometry(_bytes(kept.get("geometry")))


def store(window: MainWindow) -> None:
    state = window.state
    state.show_earlier(None)
    switches = {
        "reference_lines": state.reference_lines,
        "identity_hidden": state.identity_hidden,
        "read_first": window.results.read_first,
        "side_panel": not window.panel.isHidden(),
        **{f"unfolded/{n}": s.heading.isChecked() for n, s in window.panel.sections.items()},
    }
    values = {
        "version": str(_VERSION),
        "layout": str(state.layout),
        "colours": state.overlays.colour_map,
        "opacity": str(window.opacity.value()),
        "worklist": str(window.pages.worklist.folder or ""),
        "splitter": window.pages.splitter.saveState(),
        "geometry": window.saveGeometry(),
        **{name: "yes" if on else "no" for name, on in switches.items()},
    }
    with suppress(InputError):
        settings = _settings()
        for key, value in values.items():
            settings.setValue(key, value)
        settings.sync()


def _settings() -> QSettings:
    return QSettings(str(data_folder() / "window.ini"), QSettings.Format.IniFormat)


def _keep_dialog_history_private() -> None:
    """Qt's own file dialog records the folders that it visits, and those bear patients' names."""
    folder = data_folder() / "dialogs"
    folder.mkdir(mode=0o700, exist_ok=True)
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(folder))


def _bytes(value: object) -> QByteArray:
    return value if isinstance(value, QByteArray) else QByteArray()
