"""Writes oblique test volumes of unequal spacing, with pydicom and SimpleITK."""

import copy
import itertools
import shutil
import subprocess
import zipfile
from dataclasses import dataclass, field

import numpy as np
import pytest
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage
from scipy.spatial.transform import Rotation

from study.reading import open_paths

T2 = {"ScanningSequence": "SE", "RepetitionTime": 4500, "EchoTime": 100}
T1 = {"ScanningSequence": "GR", "RepetitionTime": 4.5, "EchoTime": 1.6}
EPI = {"ScanningSequence": "EP", "RepetitionTime": 3000, "EchoTime": 70}
ADC = EPI | {"ImageType": ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]}

_numbers = itertools.count(1)


def uid():
    return f"2.25.{next(_numbers)}"


def turned(*degrees):
    """Rows: where a row, a column and the slices run."""
    return Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T


@dataclass
class Block:
    shape: tuple = (5, 12, 10)
    spacing: tuple = (3.5, 1.25, 0.75)
    axes: np.ndarray = field(default_factory=lambda: turned(14, -9, 21))
    origin: tuple = (-11.0, 7.5, 30.25)

    def points(self):
        index = np.moveaxis(np.indices(self.shape), 0, -1)
        return (index * self.spacing) @ self.axes[::-1] + self.origin

    def values(self):
        """No two are alike."""
        return 100 + np.arange(np.prod(self.shape)).reshape(self.shape)


OBLIQUE = Block()
SAGITTAL = Block(axes=turned(-84, 5, 93))
CORONAL = Block(axes=turned(-80, 4, 6))


def decimals(numbers):
    return [f"{number:.9g}" for number in np.ravel(numbers)]


def image(pixels, **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    pixels = np.asarray(pixels)
    colour = pixels.dtype == np.uint8 and pixels.shape[-1] == 3
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels).astype(np.int16 if pixels.min() < 0 else np.uint16)
    dataset.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8 * pixels.itemsize)
    usual = {
        "SOPClassUID": MRImageStorage,
        "SOPInstanceUID": uid(),
        "StudyInstanceUID": "2.25.1000000",
        "SeriesInstanceUID": uid(),
        "FrameOfReferenceUID": "2.25.2000000",
        "PatientID": "0042",
        "PatientName": "Test^A",
        "StudyDate": "20240305",
        "Modality": "ES" if colour else "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
    }
    dataset.update({key: value for key, value in (usual | elements).items() if value is not None})
    return dataset


def slices(values=None, block=OBLIQUE, **elements):
    values = block.values() if values is None else np.broadcast_to(values, block.shape)
    shared = {
        "SeriesInstanceUID": uid(),
        "SeriesNumber": next(_numbers),
        "ImageOrientationPatient": decimals(block.axes[:2]),
        "PixelSpacing": decimals(block.spacing[1:]),
        "SliceThickness": 3,
    }
    return [
        image(
            pixels,
            **shared
            | {"ImagePositionPatient": decimals(corner), "InstanceNumber": i + 1}
            | elements,
        )
        for i, (pixels, corner) in enumerate(zip(values, block.points()[:, 0, 0], strict=True))
    ]


def diffusion(signals, block=OBLIQUE, **elements):
    """One series, from pairs of a b-value and its signal."""
    shared = EPI | {"SeriesInstanceUID": uid(), "SeriesNumber": next(_numbers)} | elements
    return [
        one for b, signal in signals for one in slices(signal, block, DiffusionBValue=b, **shared)
    ]


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def private(datasets, group, creator, offset, vr, value):
    for dataset in datasets:
        dataset.private_block(group, creator, create=True).add_new(offset, vr, value)
    return datasets


def enhanced(datasets, **elements):
    """The same slices as one multi-frame image."""
    first = datasets[0]
    joined = image(np.stack([one.pixel_array for one in datasets]), **elements)
    joined.SOPClassUID = "1.2.840.10008.5.1.4.1.1.4.1"
    joined.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing)],
            PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
            MRTimingAndRelatedParametersSequence=[item(RepetitionTime=first.RepetitionTime)],
            MREchoSequence=[item(EffectiveEchoTime=float(first.EchoTime))],
        )
    ]
    joined.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=one.ImagePositionPatient)])
        for one in datasets
    ]
    for groups, one in zip(joined.PerFrameFunctionalGroupsSequence, datasets, strict=True):
        if "DiffusionBValue" in one:
            groups.MRDiffusionSequence = [item(DiffusionBValue=one.DiffusionBValue)]
    return joined


def write(folder, *groups):
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for dataset in itertools.chain(*groups):
        paths.append(folder / f"{next(_numbers):06}.dcm")
        copy.copy(dataset).save_as(paths[-1], enforce_file_format=True)
    return paths


def write_volume(path, values=None, block=OBLIQUE):
    import SimpleITK

    values = block.values() if values is None else values
    volumes = np.broadcast_to(values, (*np.shape(values)[:-3], *block.shape)).astype(np.float32)
    parts = [SimpleITK.GetImageFromArray(one) for one in volumes.reshape(-1, *block.shape)]
    for part in parts:
        part.SetSpacing(block.spacing[::-1])
        part.SetOrigin(block.origin)
        part.SetDirection(block.axes.T.ravel())
    path.parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(SimpleITK.JoinSeries(parts) if volumes.ndim == 4 else parts[0], str(path))
    return path


def zipped(archive, folder):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        for path in sorted(folder.rglob("*")):
            out.write(path, path.relative_to(folder))
    return archive


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, capture_output=True).stdout


def study_of(folder, *groups):
    write(folder, *groups)
    (study,) = open_paths([folder]).studies
    return study


def series_of(folder, *groups):
    (series,) = study_of(folder, *groups).series
    return series


def reasons(opened):
    return {one.path.replace("\\", "/").rpartition("/")[2]: one.reason for one in opened.skipped}


def assert_holds(series, values=None, block=OBLIQUE, kept=slice(None)):
    """Every voxel of the block is in the series, at its own place in the patient."""
    values = block.values() if values is None else np.broadcast_to(values, block.shape)
    index = series.grid.to_index(block.points()[kept])
    whole = np.rint(index).astype(int)
    np.testing.assert_allclose(index, whole, atol=2e-3)
    assert whole.min() >= 0
    assert series.read().size == values[kept].size
    read = series.read()[tuple(np.moveaxis(whole, -1, 0))]
    np.testing.assert_allclose(read, values[kept], rtol=1e-5)
