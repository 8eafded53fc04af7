"""Every command, declared once. Menus, toolbar, keys and the shortcut sheet come from here."""

# ruff: noqa: E501

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from app.window import help_pages
from app.window.pages import Page
from inference.results import MapKind
from inference.wording import MAP_NAMES
from viewer.colours import COLOUR_MAPS
from viewer.state import LAYOUTS, PRESETS, Tool

if TYPE_CHECKING:
    from app.window.main_window import MainWindow

RECENT = "File/Open recent"
EARLIER = "View/Compare with an earlier study"
LAYOUT = "View/Layout"

_TOOLS = {
    Tool.WINDOW: ("W", "window-level"),
    Tool.PAN: ("P", "pan"),
    Tool.ZOOM: ("Z", "zoom"),
    Tool.CURSOR: ("C", "cursor"),
    Tool.RULER: ("R", "ruler"),
    Tool.TWO_AXES: ("T", "two-axis"),
    Tool.ELLIPSE: ("E", "ellipse"),
    Tool.FREEHAND: ("F", "freehand"),
}
_PAGE_KEYS = {Page.MRI: "F2", Page.CYSTOSCOPY: "F3", Page.VOLUME: "F4"}

TOOLBAR = (
    ("Worklist", "patient", *_PAGE_KEYS),
    tuple(_TOOLS),
    ("Add a lesion", "Keep as key image"),
    (LAYOUT, "Reset the view", "Hide identity"),
    ("Show heatmaps", "opacity", "Go to the hottest slice"),
    ("Export PDF",),
)
"""Commands by title, menus by path, and the two widgets."""

WELCOME = (
    "Open folder…",
    "Open files or zip…",
    "Scan a folder of studies…",
    "Open the simulated study",
)

GESTURES = (
    ("Next or previous slice", "Wheel, Up, Down"),
    ("First or last slice", "Home, End"),
    ("Other b-value, phase or frame", "Left, Right"),
    ("Current tool", "Left drag"),
    ("Pan", "Middle or Shift+drag"),
    ("Zoom", "Right drag, Ctrl+wheel"),
    ("Maximise a pane", "Double click"),
    ("Delete the measurement", "Delete"),
    ("Play a video", "Space"),
)
"""What the images answer to by themselves."""


@dataclass(frozen=True)
class Command:
    title: str
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""
    when: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None


Group = tuple[str, list[Command]]
"""The path of a menu, and commands that stand together in it."""


def switch(
    title: str,
    get: Callable[[], bool],
    put: Callable[[bool], object],
    keys: str = "",
    icon: str = "",
    when: Callable[[], object] = lambda: True,
) -> Command:
    return Command(title, lambda: put(not get()), keys, icon, when, get)


def option(
    title: str,
    value: object,
    get: Callable[[], object],
    put: Callable[..., object],
    keys: str = "",
    icon: str = "",
    when: Callable[[], object] = lambda: True,
) -> Command:
    return Command(title, partial(put, value), keys, icon, when, lambda: get() == value)


def table(w: MainWindow) -> list[Group]:
    state, pages, files, results = w.state, w.pages, w.files, w.results
    history, overlays, predicting = state.history, state.overlays, w.predicting

    def study() -> bool:
        return w.session.work is not None

    def reading() -> bool:
        return study() and pages.current is not Page.WORKLIST

    def panes() -> bool:
        return pages.current is Page.MRI and study()

    def revealed() -> bool:
        return reading() and not results.concealed

    # fmt: off
    return [
        ("File", [
            Command("Open folder…", files.ask_for_folder, "Ctrl+O", "open-folder"),
            Command("Open files or zip…", files.ask_for_files, "Ctrl+Shift+O", "open-files"),
            Command("Open the simulated study", w.opening.open_demo),
        ]),
        (RECENT, []),
        ("File", [
            switch("Worklist", lambda: pages.current is Page.WORKLIST, files.show_worklist, "Ctrl+L", "worklist"),
            Command("Scan a folder of studies…", files.ask_for_worklist, "Ctrl+Shift+L"),
            Command("Next study", partial(files.step, 1), "Ctrl+N", when=partial(files.neighbour, 1)),
            Command("Previous study", partial(files.step, -1), "Ctrl+B", when=partial(files.neighbour, -1)),
        ]),
        ("File", [
            Command("Add cystoscopy files…", files.ask_for_frames, "Ctrl+I", "add-frames", study),
            Command("Remove this cystoscopy file…", files.remove_frame, when=files.attached_clip),
            Command("Series and roles…", w.roles.show_dialog, "Ctrl+R", when=study),
            Command("Export PDF", w.export, "Ctrl+E", when=reading),
        ]),
        ("File", [
            Command("Close the study", w.opening.close_study, "Ctrl+W", when=study),
            Command("Delete its stored data…", files.offer_erasing, icon="delete", when=study),
            Command("Quit", w.close, "Ctrl+Q"),
        ]),
        ("Edit", [
            Command("Undo", history.undo, "Ctrl+Z", "undo", lambda: reading() and history.can_undo),
            Command("Redo", history.redo, "Ctrl+Shift+Z", "redo", lambda: reading() and history.can_redo),
            Command("Cancel", w.cancel, "Esc"),
        ]),
        ("Edit", [
            Command("Add a lesion", w.add_lesion, "L", "lesion", reading),
            Command("Keep as key image", w.add_key_image, "K", "key-image", panes),
        ]),
        ("View", [
            option(page, page, lambda: pages.current, pages.go, keys, when=study)
            for page, keys in _PAGE_KEYS.items()
        ]),
        (LAYOUT, [
            option(f"{count} pane{'s' * (count > 1)}", count, lambda: state.layout, state.set_layout, f"Ctrl+{count}", when=panes)
            for count in LAYOUTS
        ]),
        ("View/Window preset", [
            Command(name, partial(state.apply_preset, name), str(digit), when=panes)
            for digit, name in enumerate(PRESETS, 1)
        ]),
        (EARLIER, [
            Command("From a folder…", partial(files.ask_for_earlier, True), icon="earlier", when=study),
            Command("From files or a zip…", partial(files.ask_for_earlier, False), when=study),
            Command("Stop comparing", partial(state.show_earlier, None), when=lambda: state.earlier),
        ]),
        ("View", [
            Command("Reset the view", state.reset_view, "0", "fit", panes),
            Command("Maximise the pane", state.toggle_maximised, "M", when=panes),
            Command("Link or unlink the pane", state.toggle_link, "U", "link", panes),
            switch("Reference lines", lambda: state.reference_lines, state.set_reference_lines, "X", when=panes),
            switch("Cine", lambda: state.cine, state.set_cine, "V", "play", panes),
        ]),
        ("View", [
            switch("Hide identity", lambda: state.identity_hidden, state.set_identity_hidden, "Ctrl+Shift+H", "identity"),
            switch("Side panel", lambda: not w.panel.isHidden(), w.panel.setVisible, "F9", "panel"),
            switch("Full screen", w.isFullScreen, w.set_full_screen, "F11"),
        ]),
        ("Tools", [
            option(tool, tool, lambda: state.tool, state.set_tool, keys, icon, panes)
            for tool, (keys, icon) in _TOOLS.items()
        ]),
        ("Networks", [
            switch("Show heatmaps", lambda: overlays.visible, overlays.set_visible, "H", "heatmap", revealed),
            Command("Go to the hottest slice", w.go_to_peak, "J", "peak", lambda: reading() and results.hottest),
        ]),
        ("Networks", [
            option(MAP_NAMES[kind], kind, lambda: results.map_kind, results.show_map, keys, when=revealed)
            for kind, keys in zip(MapKind, "GA", strict=True)
        ]),
        ("Networks/Heatmap colours", [
            option(name, name, lambda: overlays.colour_map, overlays.set_colour_map)
            for name in COLOUR_MAPS
        ]),
        ("Networks", [
            switch("Read first: hide results until asked", lambda: results.read_first, results.set_read_first),
            Command("Show the results", partial(results.conceal, False), "F6", when=lambda: study() and results.concealed),
        ]),
        ("Networks", [
            Command("Run the networks", predicting.start, "F5", when=lambda: study() and not predicting.running),
            Command("Load trained weights…", files.ask_for_weights),
            Command("Use the bundled weights", partial(predicting.load_weights, None), when=lambda: predicting.weights),
        ]),
        ("Help", [
            Command("Keys and mouse", lambda: help_pages.show_keys(w, w.menus.groups, GESTURES), "F1", "keys"),
            Command("About Vesica", partial(help_pages.show_about, w)),
        ]),
    ]
    # fmt: on
