"""From starting the program to three series on screen."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.peers import peers_python
from benchmarks.timing import show

_ROUNDS = 3


def run_viewers(study: Path, file_list: Path, *options: str) -> dict[str, dict[str, float]]:
    """Each viewer's figures, from one run of each in turn."""
    programs = {
        "Vesica": (sys.executable, "own", study),
        "napari with SimpleITK": (peers_python(), "peer", file_list),
        "bare pyqtgraph": (sys.executable, "floor", file_list),
    }
    figures = {}
    for name, (python, module, given) in programs.items():
        command = [python, "-m", f"benchmarks.viewers.{module}", str(given), *options]
        start = time.monotonic()
        figures[name] = json.loads(subprocess.check_output(command))
        figures[name]["shown"] -= start
    return figures


def main(inputs: Inputs) -> None:
    study, file_list = inputs.study(), inputs.file_list(inputs.study())
    _, *runs = (run_viewers(study, file_list) for _ in range(_ROUNDS + 1))
    seconds, memory = (
        {name: statistics.median(run[name][figure] for run in runs) for name in runs[0]}
        for figure in ("shown", "bytes")
    )
    show("Launch to three series on screen", seconds)
    own = memory.pop("Vesica")
    ratios = (f"; {name} {held / 1e6:.0f} MB, {held / own:.1f} x" for name, held in memory.items())
    print(f"Memory at that moment: {own / 1e6:.0f} MB", *ratios, sep="")


if __name__ == "__main__":
    main(Inputs(*sys.argv[1:]))
