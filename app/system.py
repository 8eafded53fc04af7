"""What Vesica needs of a Linux system. `start.py` runs this before anything is installed."""

import ctypes
import os
import shutil
import subprocess
import sys

from study.errors import InputError

# Each shared library with the Debian package that holds it.
DRAWING = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
# Each fontconfig pattern with a Debian package that meets it.
FONTS = {
    "Liberation Sans": "fonts-liberation",
    ":lang=ar": "fonts-dejavu-core",
    ":lang=zh-cn": "fonts-wqy-microhei",
}


def missing_libraries(libraries: dict[str, str]) -> list[str]:
    """As Debian packages."""
    if sys.platform != "linux":
        return []
    return [package for library, package in libraries.items() if not _loads(library)]


def missing_fonts() -> list[str]:
    """As Debian packages."""
    if sys.platform != "linux":
        return []
    if not shutil.which("fc-list"):
        return ["fontconfig", *FONTS.values()]
    return [
        package
        for pattern, package in FONTS.items()
        if subprocess.run(["fc-list", "--quiet", pattern]).returncode
    ]


def install_advice(packages: list[str]) -> str:
    listed = " ".join(packages)
    if shutil.which("apt-get"):
        return f"sudo apt-get update && sudo apt-get install -y {listed}"
    return f"install what your system has for Debian's {listed}"


def has_display() -> bool:
    named = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(map(os.environ.get, named))


def require_qt(*, window: bool) -> None:
    """Qt aborts the process where this raises `InputError`."""
    if window and not has_display():
        raise InputError("the window", "there is no display; predict and report need none")
    on_x11 = window and (os.environ.get("QT_QPA_PLATFORM") or "xcb") == "xcb"
    on_x11 = on_x11 and not os.environ.get("WAYLAND_DISPLAY")
    if missing := missing_libraries(DRAWING | X11 if on_x11 else DRAWING):
        raise InputError("Qt", f"system libraries are missing: {install_advice(missing)}")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
