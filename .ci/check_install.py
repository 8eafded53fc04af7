"""Installs a wheel, or the given git URL, outside the checkout, then runs a report and the demo.

The new environment borrows this one's libraries, which saves several GB, but not its Vesica.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

from pypdf import PdfReader

CHECKOUT = Path(__file__).resolve().parents[1]

WRITE_STUDY = """
import pathlib, sys, resources
from study.simulation.demo import write_demo
assert resources.FOLDER.is_relative_to(sys.prefix), f"imported from {resources.FOLDER}"
write_demo(pathlib.Path("demo"))
"""

# Runs the real command, and closes its window once a label shows the network's score.
RUN_DEMO = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel
from app.cli.main import main

def close_on_result():
    labels = [widget for widget in QApplication.allWidgets() if isinstance(widget, QLabel)]
    if any(label.isVisible() and label.text().startswith("Research score") for label in labels):
        QApplication.closeAllWindows()
    else:
        QTimer.singleShot(200, close_on_result)

def watched(self, loop=QApplication.exec):
    QTimer.singleShot(0, close_on_result)
    return loop()

QApplication.exec = watched
sys.exit(main(["demo"]))
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        settings = os.environ | {"VESICA_HOME": str(folder / "home"), "PYTHONPATH": ""}
        if sys.platform == "linux":
            settings["QT_QPA_PLATFORM"] = "offscreen"

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, env=settings, check=True, timeout=300)

        source = sys.argv[1] if sys.argv[1:] else CHECKOUT
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", source)
        venv.create(folder / "env", with_pip=True)
        paths = sysconfig.get_paths("venv", {"base": folder / "env", "platbase": folder / "env"})
        python, vesica = (Path(paths["scripts"], name) for name in ("python", "vesica"))
        run(python, "-m", "pip", "install", "--quiet", "--no-deps", *folder.glob("vesica-*.whl"))
        Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

        run(python, "-c", WRITE_STUDY)
        run(vesica, "report", "demo", "-o", "report.pdf")
        if "Research score" not in PdfReader(folder / "report.pdf").pages[0].extract_text():
            sys.exit("The installed Vesica's report has no score.")
        run(python, "-c", RUN_DEMO)
    print(f"{source} installs, writes a report and runs the demo.")


if __name__ == "__main__":
    main()
