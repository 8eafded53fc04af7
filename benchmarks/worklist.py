"""Listing a folder of many patients, against SimpleITK's scan for series."""

import os
import sys

import SimpleITK

from benchmarks.inputs import Inputs
from benchmarks.timing import race, show
from study.reading.worklist import scan_folder

_FILES = 2000


def main(inputs: Inputs) -> None:
    root, cache = inputs.cohort(_FILES), inputs.scratch / "worklist.json"

    def again() -> None:
        assert len({listing.key for listing in scan_folder(root, cache)}) == len([*root.iterdir()])

    def first() -> None:
        cache.unlink(missing_ok=True)
        again()

    def peer() -> None:
        for folder, _, files in os.walk(root):
            assert not files or SimpleITK.ImageSeriesReader.GetGDCMSeriesIDs(folder)

    seconds = race({"the first time": first, "seen before": again, "SimpleITK": peer}, 3)
    scan = {"SimpleITK": seconds.pop("SimpleITK")}
    for when, taken in seconds.items():
        show(f"Worklist of {_FILES:,} files, {when}", {"Vesica": taken} | scan)


if __name__ == "__main__":
    main(Inputs(*sys.argv[1:]))
