"""`python -m benchmarks DATA [NAME...]`: runs each benchmark in a process of its own."""

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.peers import CACHE, peers_python

NAMES = (
    *("launch", "gestures", "worklist", "window"),
    *("networks", "paper", "runtimes", "wide", "training"),
)
_XVFB = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x900x24")


def run(name: str, data: Path, scratch: Path) -> bool:
    python = peers_python() if name == "runtimes" else sys.executable
    arguments = ["cpu"] if name == "networks" else [str(data), str(scratch)]
    environment = os.environ | {
        # Every contender starts from compiled bytecode, however it was installed.
        "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
        # As the command sets them.
        "OPENBLAS_NUM_THREADS": "1",
        "THP_MEM_ALLOC_ENABLE": "1",
        "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
        "VESICA_HOME": str(scratch / f"home-{name}"),
        "NAPARI_CONFIG": str(scratch / "napari.yaml"),
    }
    display = () if "DISPLAY" in os.environ else _XVFB
    command = [*display, python, "-m", f"benchmarks.{name}", *arguments]
    print(f"\n# {name}", flush=True)
    return not subprocess.run(command, env=environment, cwd=Path(__file__).parents[1]).returncode


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description="Vesica against its peers.")
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of public data sets")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these: {', '.join(NAMES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark called {', '.join(sorted(unknown))}")
    if not (arguments.data / "pelvis-dicom").is_dir():
        parser.error(f"{arguments.data} has no folder pelvis-dicom")
    with tempfile.TemporaryDirectory() as scratch:
        names, data = arguments.names or NAMES, arguments.data.resolve()
        failed = [name for name in names if not run(name, data, Path(scratch))]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
