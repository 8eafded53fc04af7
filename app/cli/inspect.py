"""`vesica inspect`: what was found and what was skipped."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.messages import plain, progress
from app.cli.options import add_paths
from study.errors import InputError

if TYPE_CHECKING:
    from study.series import Clip, Opened, Series, Study

Entry = dict[str, Any]

_ROW = "  {:2}{:10}{:>5}  {:9}{:17}{:20}{:>8}  {}"


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--json", action="store_true", help="write JSON in place of a table")


def run(arguments: Namespace) -> int:
    from study.reading import open_paths

    opened = open_paths(arguments.paths, progress)
    try:
        listing = _listing(opened)
    except InputError:
        # The means need every pixel, and only now has some file turned out not to decode.
        listing = _listing(open_paths(arguments.paths, progress, thorough=True))
    if arguments.json:
        print(json.dumps(listing, indent=2))
    else:
        for line in _lines(listing):
            print(plain(line).rstrip())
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
        "part": series.part,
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
        yield _ROW.format("", "Role", "b", "Plane", "Shape", "Spacing, mm", "Mean", "Description")
        for entry in study["series"]:
            yield _ROW.format(
                "*" if entry["chosen"] else "",
                entry["role"],
                "" if entry["b_value"] is None else entry["b_value"],
                entry["plane"] or "",
                " x ".join(map(str, entry["shape"])),
                " x ".join(f"{mm:.3g}" for mm in entry["spacing_mm"] or ()),
                f"{entry['mean']:.5g}",
                f"{entry['description']}  {entry.get('part', '')}",
            )
            for remark in filter(None, (entry.get("role_reason"), *entry["notes"])):
                yield f"{'':21}{remark}"
        yield ""
    yield "* goes to a network"
    for one in listing["skipped"]:
        yield f"Skipped {one['path']}: {one['reason']}"
