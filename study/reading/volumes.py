"""NIfTI, NRRD and MHA, read by SimpleITK."""

import gzip
import math
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from study.reading import limits
from study.reading.adc import as_adc
from study.reading.diffusion import averaged_note, geometric_mean, nominal_b_values
from study.reading.geometry import UNPLACED_NOTE, unplaced_grid
from study.reading.isolation import isolated
from study.reading.lazy import read_whole
from study.reading.limits import Unreadable
from study.reading.names import Named, b_value_named, kinds_named
from study.reading.roles import Verdict, verdict_by_name
from study.reading.sources import Source, blaming, key_of
from study.series import Role, Series
from study.volume import Floats, Grid, Values

SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".mha")

_Result = TypeVar("_Result")
_DATA_ELSEWHERE = re.compile(rb"(?im)^(?:data ?file\s*:|ElementDataFile\s*=(?!\s*LOCAL\s))")
_PACKED = re.compile(rb"(?im)\A\x1f\x8b|^encoding: *gz|^CompressedData *= *True")
_BEST_PACKING = 1100
_DAMAGED = "is a truncated or damaged volume"
_THICKER = 1.1


@dataclass(frozen=True)
class VolumeFile:
    source: Source
    digest: str
    grid: Grid
    axes: tuple[int, ...]
    """Which axis of the file's array runs across slices, rows and columns."""
    count: int
    calibrated: bool


def stem_of(name: str) -> str:
    return name[: len(name) - len(_suffix(name))]


def _suffix(name: str) -> str:
    return next((end for end in (*SUFFIXES, ".bval") if name.lower().endswith(end)), "")


def read_volume_file(source: Source) -> VolumeFile:
    with source.open() as stream:
        head = stream.read(65536)
    if _DATA_ELSEWHERE.search(head):
        raise Unreadable("keeps its voxels in another file; save it as one file")
    shape, affine, count, calibrated = _through_itk(_header, source)
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    thickest = int(spacing.argmax())
    across = thickest if spacing[thickest] > _THICKER * np.median(spacing) and shape[0] > 1 else 0
    axes = (across, *(axis for axis in range(3) if axis != across))
    shape = shape[axes[0]], shape[axes[1]], shape[axes[2]]
    limits.check_size(shape[0] * count, *shape[1:])
    # ITK would fill all the memory that the header asks for before it finds the file too short.
    if math.prod(shape) * count > source.size * (_BEST_PACKING if _PACKED.search(head) else 1):
        raise Unreadable(_DAMAGED)
    grid = Grid(shape, affine[:, [*axes, 3]])
    if not calibrated:
        grid = unplaced_grid(shape, spacing[axes[1]] / spacing[axes[2]])
    return VolumeFile(source, source.digest(), grid, axes, count, calibrated)


def read_b_values(source: Source, count: int) -> list[float]:
    with blaming(source.path):
        try:
            values = [float(word) for word in re.split(rb"[\s,;]+", source.read(0, 2**20)) if word]
        except ValueError as error:
            raise Unreadable("is not a list of b-values") from error
        if len(values) != count or not all(0 <= value < math.inf for value in values):
            raise Unreadable(f"does not give one b-value for each of {count} volumes")
        return values


def series_of(file: VolumeFile, b_values: list[float] | None) -> list[Series]:
    source, name = file.source, stem_of(file.source.name)
    verdict = verdict_by_name(name, "file name")
    if b_values and verdict.role is not Role.ADC and not verdict.barred:
        verdict = Verdict(Role.DWI, "It has b-values in a .bval file")
    volumes = read_whole(partial(_values, file))["read"]
    key = key_of(file.digest, name.lower())
    family = key if verdict.role is Role.DWI or file.count > 1 else ""

    def stack(indices: list[int], b_value: int | None, part: str = "") -> Series:
        notes = [averaged_note(len(indices))] if len(indices) > 1 else []
        return Series(
            key=key_of(key, indices[0]),
            description=name,
            part=part,
            role=verdict.role,
            role_reason=verdict.reason,
            barred=verdict.barred,
            grid=file.grid,
            source=source.path,
            files=(source.path,),
            b_value=b_value,
            calibrated=file.calibrated,
            frame_of_reference="volumes",
            family=family,
            computed=verdict.role is Role.DWI and Named.COMPUTED_DWI in kinds_named(name),
            notes=(*notes, *([] if file.calibrated else [UNPLACED_NOTE])),
            **read_whole(lambda: geometric_mean([volumes()[index] for index in indices])),
        )

    if b_values and verdict.role is Role.DWI:
        nominal = nominal_b_values(b_values)
        shells = defaultdict(list)
        for index, value in enumerate(b_values):
            shells[nominal[value]].append(index)
        return [stack(shells[b], b) for b in sorted(shells)]
    if file.count > 1:
        series = [stack([i], None, f"volume {i + 1}") for i in range(file.count)]
    else:
        series = [stack([0], b_value_named(name) if verdict.role is Role.DWI else None)]
    return [as_adc(one) if one.role is Role.ADC else one for one in series]


def _values(file: VolumeFile) -> Values:
    with blaming(file.source.path):
        return _through_itk(_voxels, file.source).transpose(0, *(axis + 1 for axis in file.axes))


def _through_itk(function: Callable[[Source, str], _Result], source: Source) -> _Result:
    """ITK reads only from disk. Both processes remove a copy, so that either may be killed."""
    copy = str(Path(tempfile.gettempdir(), f"vesica-{os.urandom(12).hex()}"))
    try:
        return isolated(function, source, copy)
    finally:
        shutil.rmtree(copy, ignore_errors=True)


@contextmanager
def _reader(source: Source, copy: str) -> Iterator[Any]:
    import SimpleITK

    reader = SimpleITK.ImageFileReader()
    suffix = _suffix(source.name)
    try:
        with source.open() as stream:
            if source.members or not (source.file.isascii() and source.file.endswith(suffix)):
                limits.refuse_over(
                    4 * limits.BYTES_IN_MEMORY, source.size, "bytes in a packed volume"
                )
                shutil.rmtree(copy, ignore_errors=True)
                Path(copy).mkdir(mode=0o700)
                path = Path(copy, f"volume{suffix}")
                with path.open("wb") as out:
                    shutil.copyfileobj(stream, out)
            else:
                path = Path(source.file)
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        yield reader
    except RuntimeError as error:
        skewed = "orthonormal" in str(error)
        raise Unreadable("has a skewed grid" if skewed else _DAMAGED) from error
    finally:
        shutil.rmtree(copy, ignore_errors=True)


def _header(source: Source, copy: str) -> tuple[tuple[int, int, int], Floats, int, bool]:
    """The array's shape, its affine, the number of volumes, and whether it has a place."""
    with _reader(source, copy) as reader:
        size, rank = reader.GetSize(), reader.GetDimension()
        if rank > 4:
            raise Unreadable(f"has {rank} dimensions")
        columns, rows, slices = (*size, 1)[:3]
        affine, space = np.eye(4), min(rank, 3)
        directions = np.reshape(reader.GetDirection(), (rank, rank)) * reader.GetSpacing()
        affine[:space, :space] = directions[:space, :space]
        affine[:space, 3] = reader.GetOrigin()[:space]
        count = math.prod(size[3:]) * reader.GetNumberOfComponents()
        codes = [
            reader.GetMetaData(k) for k in ("qform_code", "sform_code") if reader.HasMetaDataKey(k)
        ]
        placed = rank > 2 and codes != ["0", "0"] and abs(np.linalg.det(affine)) > 1e-9
        return (slices, rows, columns), affine[:, [2, 1, 0, 3]], count, bool(placed)


def _voxels(source: Source, copy: str) -> Values:
    """Volumes, slices, rows, columns."""
    import SimpleITK

    with _reader(source, copy) as reader:
        if reader.HasMetaDataKey("vox_offset"):
            _check_nifti_is_whole(source, reader)
        image = reader.Execute()
    values = SimpleITK.GetArrayViewFromImage(image)
    if image.GetNumberOfComponentsPerPixel() > 1:
        values = np.moveaxis(values, -1, 0)
    return np.array(values, np.float32).reshape(-1, *(*image.GetSize(), 1)[2::-1])


def _check_nifti_is_whole(source: Source, reader: Any) -> None:
    """ITK fills the missing part of a truncated NIfTI with zeros and says nothing."""
    voxels = math.prod(reader.GetSize()) * reader.GetNumberOfComponents()
    bits = int(reader.GetMetaData("bitpix"))
    needed = int(float(reader.GetMetaData("vox_offset"))) + voxels * bits // 8
    with source.open() as stream, suppress(EOFError):
        packed = stream.read(2) == b"\x1f\x8b"
        stream.seek(0)
        content = gzip.GzipFile(fileobj=stream) if packed else stream
        content.seek(needed - 1)
        # Reading past the end makes gzip compare its checksum.
        if content.read(2):
            return
    raise Unreadable(_DAMAGED)
