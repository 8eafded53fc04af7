"""Imports the heavy libraries with as little waiting as they allow."""

import builtins
import ctypes
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path


def import_pyqtgraph() -> None:
    importlib.import_module("PySide6.QtCore")
    # PySide's hook reads the source of every later import, to serve its unused __feature__.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    # pyqtgraph would load the CUDA bindings that come with torch, for a widget that is not used.
    sys.modules["cuda.bindings"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("pyqtgraph")
    finally:
        del sys.modules["cuda.bindings"]


def import_engine() -> None:
    """For a worker thread."""
    if "inference.engine" not in sys.modules:
        loader = _TorchLoader()
        sys.meta_path.insert(0, loader)
        try:
            importlib.import_module("inference.engine")
        finally:
            sys.meta_path.remove(loader)
        # These modules stay for good, and walking them would stall each collection.
        gc.freeze()


def importing_engine() -> bool:
    return any(isinstance(finder, _TorchLoader) for finder in sys.meta_path)


class _TorchLoader:
    """Python holds its lock while it loads a library, and ctypes lets go of it during a call.

    So torch's largest libraries are loaded through ctypes, just when torch would load them:
    any earlier, and they could bind to the system's CUDA rather than to torch's own.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name == "torch._C" and path and sys.platform == "linux":
            library = os.fsencode(Path(path[0], "lib", "libtorch.so"))
            ctypes.CDLL(None).dlopen(library, sys.getdlopenflags())
