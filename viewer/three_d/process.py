"""The window's end of the renderer.

VTK takes half a second to import, can take as long over one picture, and crashes with some
drivers. In a process of its own, none of that reaches the window or the reader's work.
"""

import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock

from study.errors import InputError
from study.volume import Rgb
from viewer.three_d.scene import Bulk, Scene

UNAVAILABLE = "The 3D view needs OpenGL 3.2, which did not start here. All else works without it."


class RenderProcess:
    """`draw` belongs to one thread, and `close` may come from another."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._bulk: Bulk | None = None
        self._lock = Lock()
        self._closed = False

    def draw(self, scene: Scene) -> Rgb:
        with self._lock:
            if self._closed:
                raise InputError("3D", UNAVAILABLE)
            process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(
                replace(scene, bulk=None) if scene.bulk is self._bulk else scene, process.stdin
            )
            process.stdin.flush()
            picture: Rgb = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            self._stop()
            raise InputError("3D", UNAVAILABLE) from error
        self._bulk = scene.bulk
        return picture

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        with self._lock:
            process, self._process, self._bulk = self._process, None, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", "viewer.three_d.renderer"],
        cwd=Path(__file__).parents[2],  # so that no file beside a study is taken for a module
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
