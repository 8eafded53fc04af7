"""Paths in, studies out."""

import hashlib
import io
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from study.errors import InputError
from study.progress import silent
from study.series import SEQUENCES, Clip, Opened, Patient, Role, Series, Skipped, SourceImage, Study
from study.volume import Grid, Plane


def open_paths(paths, progress=silent):
    import pydicom
    from PIL import Image

    files = []
    for path in map(Path, paths):
        if path.is_dir():
            files += [
                (f, str(f.parent), f.read_bytes) for f in sorted(path.rglob("*")) if f.is_file()
            ]
        elif not path.exists():
            raise InputError(path, "there is no such file or folder")
        elif path.suffix == ".zip":
            archive = zipfile.ZipFile(path)
            files += [
                (path / n, str(path), partial(archive.read, n))
                for n in archive.namelist()
                if n[-1] != "/"
            ]
        else:
            files.append((path, "", path.read_bytes))
    dicom, loose, skipped = defaultdict(lambda: defaultdict(list)), defaultdict(list), []
    for done, (path, holder, read) in enumerate(files):
        progress("Reading", done, len(files))
        try:
            data = read()
            key = hashlib.sha256(data).hexdigest()[:32]
            if data[128:132] == b"DICM":
                image = pydicom.dcmread(io.BytesIO(data))
                b = image.get(
                    "DiffusionBValue", image[0x0019100C].value if 0x0019100C in image else None
                )
                b = None if b is None or "ADC" in image.ImageType else round(float(b))
                dicom[image.StudyInstanceUID][image.SeriesInstanceUID, b].append(image)
            elif path.name.endswith((".nii", ".nii.gz", ".nrrd", ".mha")):
                loose[holder].append(_volume(path, key))
            else:
                width, height = Image.open(io.BytesIO(data)).size
                pixels = partial(
                    lambda d, _: np.asarray(Image.open(io.BytesIO(d)).convert("RGB")), data
                )
                loose[holder].append(
                    Clip(key=key, file=str(path), read=pixels, shape=(1, height, width))
                )
        except Exception as error:
            skipped.append(Skipped(str(path), str(error)))
    studies = []
    for uid, stacks in dicom.items():
        first = next(iter(stacks.values()))[0]
        series = [_stack(images, *key) for key, images in stacks.items()]
        age = first.get("PatientAge")
        patient = Patient(
            id=first.PatientID,
            name=str(first.PatientName),
            age=int(age[:3]) if age else None,
            sex={"M": "male", "F": "female"}.get(first.get("PatientSex")),
        )
        examined = datetime.strptime(first.StudyDate, "%Y%m%d").date()
        studies.append(
            Study(
                key=str(uid),
                source=str(paths[0]),
                patient=patient,
                examined=examined,
                series=tuple(series),
                chosen=_choose(series),
            )
        )
    for holder, items in loose.items():
        series = [item for item in items if isinstance(item, Series)]
        key = hashlib.sha256("".join(sorted(item.key for item in items)).encode()).hexdigest()[:32]
        clips = tuple(item for item in items if isinstance(item, Clip))
        studies.append(
            Study(
                key=key,
                source=holder or str(Path(paths[0]).parent),
                series=tuple(series),
                chosen=_choose(series),
                clips=clips,
            )
        )
    if not studies:
        raise InputError(paths[0], "holds no image that can be read")
    return Opened(tuple(studies), tuple(skipped))


def open_one(paths, progress=silent):
    opened = open_paths(paths, progress)
    scans = [study for study in opened.studies if study.series] or opened.studies[:1]
    if len(scans) > 1:
        raise InputError(paths[0], f"holds {len(scans)} studies")
    clips = tuple(clip for study in opened.studies for clip in study.clips)
    return replace(opened, studies=(replace(scans[0], clips=clips),))


def assign(study, role, series):
    chosen = {r: s for r, s in study.chosen.items() if s.key != series.key}
    return replace(study, chosen={**chosen, role: series})


def _role(name):
    for role, pattern in (
        (Role.ADC, "adc"),
        (Role.DWI, "dwi|diff|hbv"),
        (Role.OTHER, "loc"),
        (Role.T2, "t2"),
    ):
        if re.search(pattern, name.lower()):
            return role
    return Role.OTHER


def _choose(series):
    fit = [s for s in series if s.grid.plane is Plane.AXIAL and "CALC" not in s.description]
    return {s.role: s for s in sorted(fit, key=lambda s: s.b_value or 0) if s.role in SEQUENCES}


def _series(read, description, **fields):
    role = _role(description)
    unit = "10⁻⁶ mm²/s" if role is Role.ADC else ""
    return Series(
        read=read,
        read_slice=lambda i: read()[i],
        description=description,
        role=role,
        unit=unit,
        **fields,
    )


def _stack(images, uid, b):
    along_row, along_column = np.array(images[0].ImageOrientationPatient, float).reshape(2, 3)
    normal = np.cross(along_row, along_column)
    images.sort(key=lambda image: np.array(image.ImagePositionPatient, float) @ normal)
    first, last = (np.array(images[i].ImagePositionPatient, float) for i in (0, -1))
    step = (last - first) / (len(images) - 1) if len(images) > 1 else normal
    rows, columns = map(float, images[0].PixelSpacing)
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, along_column * rows, along_row * columns, first])
    read = cache(
        lambda: np.stack(
            [
                i.pixel_array * float(i.get("RescaleSlope", 1))
                + float(i.get("RescaleIntercept", 0))
                for i in images
            ]
        ).astype(np.float32)
    )
    return _series(
        read,
        images[0].get("SeriesDescription", ""),
        key=f"{uid}/{b}",
        source=str(uid),
        b_value=b,
        grid=Grid((len(images), images[0].Rows, images[0].Columns), affine),
        body_part=images[0].get("BodyPartExamined", ""),
        frame_of_reference=str(images[0].get("FrameOfReferenceUID", "")),
        family="" if b is None else str(uid),
        source_images=tuple(SourceImage(partial(lambda i: i, i)) for i in images),
    )


def _volume(path, key):
    import SimpleITK as sitk

    image = sitk.ReadImage(str(path))
    values = sitk.GetArrayFromImage(image).astype(np.float32)
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    b = re.search(r"_b(\d+)", path.name)
    return _series(
        lambda: values,
        path.name.split(".")[0],
        key=key,
        source=str(path),
        grid=Grid(values.shape, affine),
        b_value=b and int(b[1]),
        frame_of_reference="files",
    )
