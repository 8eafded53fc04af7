"""Reads the public data sets, with the ordinary reader."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from models.admission import series_objection
from models.bchtnet import BUNDLED, CLASSES
from models.frame_preparation import prepare_frame
from models.training.bundled.banks import MEASURED_FOLDS, OTHER_BODY_PART, TUMOUR_FREE, Scan
from models.training.bundled.trials import Trials
from models.training.bundled.views import Frames
from models.training.folds import patient_folds
from study.errors import InputError
from study.reading import open_paths
from study.series import SEQUENCES, Role, Study
from study.volume import Rgb


def _rows(path: Path) -> list[dict[str, str]]:
    try:
        return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    except OSError as error:
        raise InputError(
            path, f"this part of the data cannot be read ({error.strerror})"
        ) from error


def _study(path: Path) -> Study:
    return open_paths([path]).studies[0]


def pelvic_scans(data: Path) -> list[Scan]:
    """Every real scan, with its fold."""
    folder = data / "bladder-t2"
    centres = {row["scan"]: row["centre"] for row in _rows(folder / "tumours.csv")}
    scans = [
        Scan(
            name,
            f"hospital {centre}",
            {Role.T2: _study(folder / f"{name}_t2.nii.gz").series[0].volume()},
            {Role.T2: _study(folder / f"{name}_tumours.nii.gz").series[0].volume()},
        )
        for name, centre in sorted(centres.items())
    ]
    for path in sorted([*data.glob("pelvis-dicom/*"), *data.glob("pelvis-nifti/*")]):
        chosen = _study(path).chosen
        volumes = {role: series.volume() for role, series in chosen.items()}
        scans.append(Scan(path.stem, TUMOUR_FREE, volumes, {}, chosen[Role.DWI].b_value))
    folds = patient_folds([scan.name for scan in scans], [scan.source for scan in scans])
    return [replace(scan, fold=int(fold)) for scan, fold in zip(scans, folds, strict=True)]


def maker_scans(data: Path) -> list[Scan]:
    """The scanner makers' samples: heads, a phantom and one pelvis. An archive stays in one fold.

    Images at b = 0 stand for T2, whose contrast they have.
    """
    scans = []
    for number, path in enumerate(sorted(data.glob("vendors/*.zip"))):
        source = TUMOUR_FREE if "pelvis" in path.stem else OTHER_BODY_PART
        for series in _study(path).series:
            role = Role.T2 if series.role is Role.DWI and series.b_value == 0 else series.role
            if role in SEQUENCES and not series_objection(replace(series, body_part="")):
                volumes = {role: series.volume()}
                scans.append(
                    Scan(path.stem, source, volumes, {}, fold=number % len(MEASURED_FOLDS))
                )
    return scans


def trial_patients(data: Path) -> Trials:
    return Trials.of(_rows(data / "clinical" / "eortc-trials.csv"))


def frame_rows(data: Path) -> list[dict[str, str]]:
    return _rows(data / "cystoscopy" / "labels.csv")


def frame_pictures(data: Path) -> list[Rgb]:
    return [_study(data / "cystoscopy" / row["file"]).clips[0].read(0) for row in frame_rows(data)]


def prepared_frames(rows: list[dict[str, str]], pictures: list[Rgb]) -> Frames:
    pixels = np.stack([prepare_frame(picture, BUNDLED.size).pixels for picture in pictures])
    patients = np.unique([row["patient"] for row in rows], return_inverse=True)[1]
    return Frames(
        torch.from_numpy(pixels).permute(0, 3, 1, 2),
        torch.tensor([CLASSES.index(row["label"]) for row in rows]),
        torch.from_numpy(patients),
    )
