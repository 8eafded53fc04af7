"""Arguments that several commands share."""

from argparse import ArgumentParser
from pathlib import Path


def add_paths(parser: ArgumentParser, nargs: str = "+") -> None:
    parser.add_argument(
        "paths", nargs=nargs, type=Path, metavar="PATH", help="a folder, a file or a zip archive"
    )


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        choices=("auto", "cuda", "cpu"),
        default="auto",
        help="where the networks run (default: CUDA where there is one)",
    )


def add_network_options(parser: ArgumentParser) -> None:
    add_device(parser)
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


def add_report_options(parser: ArgumentParser) -> None:
    sections = ("clinical", "findings", "risk", "networks", "key-images", "gates", "cystoscopy")
    group = parser.add_argument_group("the report (letterhead and paper default to the window's)")
    group.add_argument("--institution", metavar="NAME", help="the name at the top")
    group.add_argument("--logo", type=Path, metavar="FILE", help="the picture at the top")
    group.add_argument("--paper", type=str.capitalize, choices=("A4", "Letter"))
    group.add_argument(
        "--without",
        action="append",
        default=[],
        choices=sections,
        metavar="SECTION",
        help=f"leave out one of {', '.join(sections)}; can be repeated",
    )
