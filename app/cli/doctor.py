"""`vesica doctor`: checks this installation, and says how to mend each fault."""

import platform
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from app import VERSION, system
from app.cli.options import add_network_options
from study.errors import InputError

_REINSTALL = "install Vesica again"
_DECODERS = (
    ("NIfTI, NRRD, MHA", "SimpleITK", "SimpleITK"),
    ("JPEG Lossless", "gdcm", "python-gdcm"),
    ("JPEG 2000", "openjpeg", "pylibjpeg-openjpeg"),
    ("JPEG-LS", "jpeg_ls", "pyjpegls"),
    ("Video", "cv2", "opencv-python-headless"),
)
_START_QT = """
from PySide6 import QtCore, QtWidgets
application = QtWidgets.QApplication([])
print("Qt", QtCore.qVersion(), "on", application.platformName())
"""
_START_OPENGL = """
import re, vtkmodules.vtkRenderingOpenGL2
from vtkmodules.vtkRenderingCore import vtkRenderWindow
window = vtkRenderWindow(off_screen_rendering=True)
window.Render()
print(re.search("OpenGL renderer string: *(.+)", window.ReportCapabilities())[1])
"""


class Check(NamedTuple):
    state: Literal["ok", "limited", "FAILED"]
    name: str
    found: str
    remedy: str = ""


def add_arguments(parser: ArgumentParser) -> None:
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    print(f"Vesica {VERSION}, Python {platform.python_version()}, {platform.platform()}")
    failed = []
    for checks in (_qt(), _decoders(), _networks(arguments), _data_folder()):
        for check in checks:
            print(f"{check.state:9}{check.name:18}{check.found}", flush=True)
            if check.remedy:
                print(f"{'':27}To mend: {check.remedy}")
            if check.state == "FAILED":
                failed.append(check.name)
    if failed:
        raise InputError("this installation", f"failed: {', '.join(failed)}")
    return 0


def _qt() -> Iterator[Check]:
    if missing := system.missing_libraries(system.DRAWING):
        advice = system.install_advice(missing + system.missing_libraries(system.X11))
        yield Check("FAILED", "Qt's libraries", "no window and no PDF", advice)
    elif missing := system.missing_libraries(system.X11):
        yield Check("limited", "Qt's libraries", "no window on X11", system.install_advice(missing))
    else:
        yield Check("ok", "Qt's libraries", "all present")
    if not system.has_display():
        remedy = "start Vesica from a desktop, or set DISPLAY"
        yield Check("limited", "Window", "no display; the commands work without one", remedy)
    elif found := _try(_START_QT):
        yield Check("ok", "Window", found)
    else:
        remedy = "check DISPLAY and QT_QPA_PLATFORM; QT_DEBUG_PLUGINS=1 vesica shows the cause"
        yield Check("FAILED", "Window", "Qt cannot open the display", remedy)
    if missing := system.missing_fonts():
        found = "reports cannot show every script"
        yield Check("limited", "Fonts", found, system.install_advice(missing))
    else:
        yield Check("ok", "Fonts", "Latin, Arabic and Chinese")
    if found := _try(_START_OPENGL):
        yield Check("ok", "OpenGL", found)
    else:
        remedy = "update the graphics driver"
        if sys.platform == "linux":
            remedy = system.install_advice(["libgl1-mesa-dri", "libosmesa6"])
        yield Check("limited", "OpenGL", "no 3D view; the rest works", remedy)


def _decoders() -> Iterator[Check]:
    for name, module, package in _DECODERS:
        if _try(f"import {module}; print('loaded')"):
            yield Check("ok", name, package)
        else:
            remedy = f"{sys.executable} -m pip install --force-reinstall --no-deps {package}"
            yield Check("limited", name, "such files will be skipped", remedy)


def _networks(arguments: Namespace) -> Iterator[Check]:
    try:
        import torch

        from inference.engine import Engine
    except (ImportError, OSError, RuntimeError) as error:
        yield Check("FAILED", "PyTorch", str(error), _REINSTALL)
        return
    if torch.cuda.is_available():
        yield Check("ok", "CUDA", f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}")
    elif torch.version.cuda:
        remedy = f"for an NVIDIA card, install a driver for CUDA {torch.version.cuda} or later"
        yield Check("limited", "CUDA", "no GPU found; the networks run on the CPU", remedy)
    else:
        remedy = "for an NVIDIA card, install the CUDA build of torch from pytorch.org"
        yield Check("limited", "CUDA", "not in this torch; the networks run on the CPU", remedy)
    try:
        engine = Engine(device=arguments.device, weights=arguments.weights)
        engine.load()
    except InputError as error:
        remedy = "check --weights and --device; for the bundled weights, "
        yield Check("FAILED", "Weights", str(error), remedy + _REINSTALL)
    else:
        yield Check("ok", "Weights", f"both networks load on {engine.device_name}")


def _data_folder() -> Iterator[Check]:
    from study.store.home import data_folder

    try:
        folder: Path = data_folder()
        tempfile.TemporaryFile(dir=folder).close()
    except (InputError, OSError) as error:
        yield Check(
            "FAILED", "Data folder", str(error), "set VESICA_HOME to a folder you can write"
        )
    else:
        yield Check("ok", "Data folder", str(folder))


def _try(code: str) -> str:
    """What the code prints in a process of its own, where a crash does no harm; "" if it fails."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code], capture_output=True, text=True, timeout=60
        )
    except subprocess.TimeoutExpired:
        return ""
    return "" if done.returncode else done.stdout.strip()
