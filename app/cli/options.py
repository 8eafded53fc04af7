"""Arguments that several commands share."""

from argparse import ArgumentParser
from pathlib import Path


def add_paths(parser: ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument(
        "paths", nargs=nargs, type=Path, metavar="PATH", help="a folder, a file or a zip archive"
    )


def add_network_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        choices=("auto", "cuda", "cpu"),
        default="auto",
        help="where the networks run (default: CUDA where there is one)",
    )
    parser.add_argument(
        "--weights",
        action="append",
        default=[],
        type=Path,
        metavar="DIR",
        help="weights that replace the bundled network named in their card; once for each network",
    )


def add_clinical_record(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--clinical",
        type=Path,
        metavar="FILE",
        help="the patient's clinical data, as JSON or as one row of a CSV or xlsx table",
    )
