import subprocess
import sys
from collections import Counter

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QLabel, QToolButton

from app.window.pages import Page


def commands(reader):
    return [command for _, group in reader.window.menus.groups for command in group]


def test_titles_and_keys_are_unique_and_all_keys_are_on_the_sheet(reader):
    keyed = [command for command in commands(reader) if command.keys]
    assert Counter(command.title for command in commands(reader)).most_common(1)[0][1] == 1
    assert len({QKeySequence(command.keys).toString() for command in keyed} - {""}) == len(keyed)
    reader.press("F1")
    sheet = reader.dialog(QDialog)
    shown = {label.text() for label in sheet.findChildren(QLabel)}
    assert {command.title.rstrip("…") for command in keyed} <= shown
    assert sheet.height() < 730 and sheet.width() < 1366


def test_every_command_runs_with_and_without_a_study(reader, ward):
    passed_over = {
        "Quit",
        "Open the simulated study",
        "Close the study",
        "Use the bundled weights",
        "3D",
    }
    for opened in (False, True):
        if opened:
            reader.drop(ward / "p1")
        ran = 0
        for title, action in reader.window.menus.actions.items():
            reader.window.pages.go(Page.MRI if opened else Page.WELCOME)
            if action.isEnabled() and title not in passed_over:
                action.trigger()
                ran += 1
                for dialog in reader.dialogs(QDialog):
                    dialog.close()
        reader.settle()
        assert ran > (45 if opened else 10) and not reader.window.notice.text


def test_the_toolbar_fits_a_small_screen_and_explains_itself(reading):
    bar = reading.window.menus.toolbar
    buttons = [bar.widgetForAction(action) for action in bar.actions()]
    assert all(widget.isVisible() for widget in buttons) and reading.window.name.width() > 200
    for button in (each for each in buttons if isinstance(each, QToolButton)):
        assert button.toolTip() and (
            button.property("tone") or not button.icon().pixmap(20).isNull()
        )


_FIRST_IMAGES = """
import sys
from pathlib import Path
from app.window import launch, predicting

def stop(self, first=None):
    window = self.parent()
    heavy = {"torch", "captum", "vtkmodules", "matplotlib", "SimpleITK"} & set(sys.modules)
    print(window.name.text(), len(window.state.shown), sorted(heavy))
    window.close()

predicting.Predicting.start = stop
sys.exit(launch.run([Path(sys.argv[1])]))
"""


def test_launching_shows_the_study_before_anything_heavy_is_imported(ward):
    command = [sys.executable, "-c", _FIRST_IMAGES, ward / "p1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout == "Test P1 3 []\n"
