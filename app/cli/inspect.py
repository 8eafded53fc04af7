"""`vesica inspect`: what was found and what was skipped."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from study.errors import InputError

if TYPE_CHECKING:
    from study.series import Clip, Opened, Series, Study

Entry = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder, file or zip")
    parser.add_argument("--json", action="store_true", help="write JSON in place of a table")


def run(arguments: Namespace) -> int:
    from study.reading import open_paths

    opened = open_paths(arguments.paths)
    try:
        listing = _listing(opened)
    except InputError:
        # The means need every pixel, and only now has some file turned out not to decode.
        listing = _listing(open_paths(arguments.paths, thorough=True))
    if arguments.json:
        print(json.dumps(listing, indent=2))
    else:
        for line in _lines(listing):
            print("".join(c if c.isprintable() else " " for c in line).rstrip())
    return 0


def _listing(opened: "Opened") -> Entry:
    return {
        "studies": [_study(study) for study in opened.studies],
        "skipped": [{"path": one.path, "reason": one.reason} for one in opened.skipped],
    }


def _study(study: "Study") -> Entry:
    chosen = {series.key for series in study.chosen.values()}
    return {
        "source": study.source,
        "patient_id": study.patient.id,
        "patient_name": study.patient.name,
        "date": study.examined and study.examined.isoformat(),
        "description": study.description,
        "series": [
            *(_series(series, series.key in chosen) for series in study.series),
            *map(_clip, study.clips),
        ],
        "offered": [_series(series, chosen=False) for series in study.offered],
    }


def _series(series: "Series", chosen: bool) -> Entry:
    slices = series.grid.shape[0]
    mean = sum(float(series.read_slice(i).mean(dtype="float64")) for i in range(slices)) / slices
    spacing = [round(mm, 5) for mm in series.grid.spacing.tolist()]
    return {
        "description": series.description,
        "role": series.role,
        "role_reason": series.role_reason,
        "plane": series.grid.plane if series.calibrated else None,
        "b_value": series.b_value,
        "chosen": chosen,
        "shape": series.grid.shape,
        "spacing_mm": spacing if series.calibrated else None,
        "mean": float(f"{mean:.7g}"),
        "unit": series.unit,
        "seconds": series.seconds,
        "notes": series.notes,
        "uid" if series.source_images else "file": series.source,
        "files": series.files,
    }


def _clip(clip: "Clip") -> Entry:
    frames = range(1 if clip.frames_per_second else clip.shape[0])
    mean = sum(float(clip.read(index).mean()) for index in frames) / len(frames)
    rate = clip.frames_per_second
    return {
        "description": Path(clip.file).name,
        "role": "endoscopy",
        "plane": None,
        "b_value": None,
        "chosen": True,
        "shape": clip.shape,
        "spacing_mm": None,
        "mean": float(f"{mean:.7g}"),
        "frames_per_second": rate,
        "notes": [f"Video at {rate:.4g} frames a second; the mean is its first"] if rate else [],
        "file": clip.file,
        "files": [clip.file],
    }


def _lines(listing: Entry) -> Iterator[str]:
    for study in listing["studies"]:
        about = (study[key] for key in ("patient_name", "patient_id", "date", "description"))
        yield "  ".join([study["source"], *filter(None, about)])
        yield f"    {'Role':10}{'b':>5}  {'Plane':9}{'Shape':17}{'Spacing, mm':20}{'Mean':>8}  Description"
        for entry in study["series"]:
            shape = " x ".join(map(str, entry["shape"]))
            spacing = " x ".join(f"{mm:.3g}" for mm in entry["spacing_mm"] or ())
            b_value = "" if entry["b_value"] is None else entry["b_value"]
            yield (
                f"  {'*' if entry['chosen'] else ' '} {entry['role']:10}{b_value:>5}  "
                f"{entry['plane'] or '':9}{shape:17}{spacing:20}{entry['mean']:8.5g}  "
                f"{entry['description']}"
            )
            for remark in filter(None, (entry.get("role_reason"), *entry["notes"])):
                yield f"{'':21}{remark}"
        yield ""
    yield "* goes to a network"
    for one in listing["skipped"]:
        yield f"Skipped {one['path']}: {one['reason']}"
