"""One painted step of each gesture, over three linked series with heatmaps."""

import sys

from benchmarks.inputs import Inputs
from benchmarks.launch import run_viewers
from benchmarks.timing import show


def main(inputs: Inputs) -> None:
    for size, study in {"as scanned": inputs.study(), "60 x 1024 x 1024": inputs.large()}.items():
        figures = run_viewers(study, inputs.file_list(study), "gestures")
        for gesture in ("scroll", "window/level", "zoom", "pan"):
            show(f"One {gesture} step, {size}", {n: own[gesture] for n, own in figures.items()})


if __name__ == "__main__":
    main(Inputs(*sys.argv[1:]))
