"""Whole commands on every other kind of input, at the usual size and at ten times that."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

from pydicom.uid import JPEG2000Lossless, JPEGLSLossless

from app.cli.main import COMMANDS
from benchmarks.inputs import Inputs
from benchmarks.timing import race, show

_FILES_A_STUDY, _VIDEO_SECONDS = 180, 5


def vesica(*words: object) -> float:
    command, start = [sys.executable, "-m", "app.cli.main", *map(str, words)], time.perf_counter()
    if (ran := subprocess.run(command, capture_output=True, text=True)).returncode:
        sys.exit(ran.stderr)
    return time.perf_counter() - start


def main(inputs: Inputs) -> None:
    for command in ("--help", *(f"{name} --help" for name in COMMANDS)):
        show(f"vesica {command}", race({"Vesica": partial(vesica, *command.split())}, 3))

    cpu, scratch = ("--device", "cpu"), inputs.scratch
    rows: dict[str, Callable[[int], Sequence[object]]] = {
        "plain DICOM": lambda times: ["inspect", inputs.stacks(times)],
        "zip": lambda times: ["inspect", inputs.zipped(times)],
        "JPEG-LS": lambda times: ["inspect", inputs.stacks(times, JPEGLSLossless)],
        "JPEG 2000": lambda times: ["inspect", inputs.stacks(times, JPEG2000Lossless)],
        "enhanced DICOM": lambda times: ["inspect", inputs.enhanced(times)],
        "MRI": lambda times: ["predict", inputs.stacks(times), *cpu],
        "video": lambda times: ["predict", inputs.video(times * _VIDEO_SECONDS), *cpu],
        "MRI to PDF": lambda times: ["report", inputs.stacks(times), "-o", scratch / "a.pdf", *cpu],
        "a cohort": lambda times: [
            *("batch", inputs.cohort(times * _FILES_A_STUDY)),
            *("-o", scratch / f"batch-{times}", *cpu),
        ],
    }
    # Not counted: these compile the bytecode that the rows need.
    vesica(*rows["MRI to PDF"](1))
    vesica(*rows["JPEG 2000"](1))
    for kind, words in rows.items():
        usual, large = words(1), words(10)
        seconds = {"Vesica": vesica(*usual), "at ten times the size": vesica(*large)}
        show(f"vesica {usual[0]}, {kind}", seconds)


if __name__ == "__main__":
    main(Inputs(*sys.argv[1:]))
