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
    """Any thread may call this."""
    if "inference.engine" in sys.modules:
        return
    # Huge pages for large tensors on Linux: a tenth of the page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    loader, collecting = _TorchLoader(), gc.isenabled()
    sys.meta_path.insert(0, loader)
    # These modules stay for good. Walking them would slow the import, each collection and the exit.
    gc.disable()
    try:
        importlib.import_module("inference.engine")
        gc.freeze()
    finally:
        sys.meta_path.remove(loader)
        if collecting:
            gc.enable()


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
