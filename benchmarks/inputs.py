"""The files that the benchmarks read, all made from the public data sets."""

import json
import shutil
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, dcmread
from pydicom.uid import UID, generate_uid

from study.reading import open_paths
from study.series import SEQUENCES

_PATIENT = "ProstateX-0002"
_VIDEO_SIZE, _VIDEO_RATE = (1280, 720), 25


class Inputs:
    def __init__(self, data: str, scratch: str) -> None:
        self.data, self.scratch = Path(data), Path(scratch)

    def study(self) -> Path:
        """As the scanner wrote it: 180 files in nine series."""
        return self._unpacked(self.data / "pelvis-dicom" / f"{_PATIENT}.zip")

    def stacks(self, times: int = 1, syntax: UID | None = None) -> Path:
        """Its ADC, T2 and DWI alone, with each slice so many times."""

        def write(folder: Path) -> None:
            for number, slices in enumerate(self._sequences()):
                if syntax:
                    for dataset in slices:
                        dataset.compress(syntax)
                _write_stack(slices, times * len(slices), folder / str(number))

        return self._once(f"stacks-{times}-{syntax}", write)

    def large(self) -> Path:
        """Its ADC, T2 and DWI, each enlarged to 60 slices of 1024 x 1024."""

        def write(folder: Path) -> None:
            for number, slices in enumerate(self._sequences()):
                for dataset in slices:
                    pixels = dataset.pixel_array
                    spacing = np.multiply(dataset.PixelSpacing, pixels.shape) / 1024
                    dataset.PixelSpacing = spacing.round(6).tolist()
                    enlarged = Image.fromarray(pixels).resize((1024, 1024))
                    dataset.set_pixel_data(np.asarray(enlarged), "MONOCHROME2", 16)
                _write_stack(slices, 60, folder / str(number))

        return self._once("large", write)

    def zipped(self, times: int) -> Path:
        folder = self.stacks(times)
        return Path(shutil.make_archive(str(folder), "zip", folder))

    def enhanced(self, times: int) -> Path:
        """Three multi-frame files of 39 slices, with each slice so many times."""

        def write(folder: Path) -> None:
            source = self._unpacked(self.data / "vendors" / "siemens-xa30-enhanced.zip")
            for path in source.rglob("*.dcm"):
                dataset = dcmread(path)
                frames = dataset.PerFrameFunctionalGroupsSequence
                planes = [frame.PlanePositionSequence[0] for frame in frames]
                spread = []
                for index, position in _spread(planes, times * len(frames)):
                    spread.append(deepcopy(frames[index]))
                    spread[-1].PlanePositionSequence[0].ImagePositionPatient = position
                dataset.PixelData = dataset.pixel_array.repeat(times, 0).tobytes()
                dataset.PerFrameFunctionalGroupsSequence = spread
                dataset.NumberOfFrames = len(spread)
                dataset.save_as(folder / path.name)

        return self._once(f"enhanced-{times}", write)

    def cohort(self, files: int) -> Path:
        """Copies of the study under other patient IDs."""

        def write(folder: Path) -> None:
            study = self.study()
            paths = sorted(study.rglob("*.dcm"))
            for patient, path in islice(((n, path) for n in count() for path in paths), files):
                copy = folder / str(patient) / path.relative_to(study)
                copy.parent.mkdir(parents=True, exist_ok=True)
                renamed = f"{_PATIENT[:-4]}{patient:04}".encode()
                copy.write_bytes(path.read_bytes().replace(_PATIENT.encode(), renamed))

        return self._once(f"cohort-{files}", write)

    def video(self, seconds: int) -> Path:
        """MPEG-4, with another cystoscopy frame each second."""
        import cv2

        path, (width, height) = self.scratch / f"{seconds}.mp4", _VIDEO_SIZE
        writer = cv2.VideoWriter(
            str(path), cv2.VideoWriter_fourcc(*"mp4v"), _VIDEO_RATE, _VIDEO_SIZE
        )
        picture, left = np.zeros((height, width, 3), np.uint8), (width - height) // 2
        for still in sorted((self.data / "cystoscopy" / "HGC").iterdir())[:seconds]:
            picture[:, left : left + height] = cv2.resize(cv2.imread(str(still)), (height, height))
            for _ in range(_VIDEO_RATE):
                writer.write(picture)
        writer.release()
        return path

    def file_list(self, study: Path) -> Path:
        """Tells a peer which files are the ADC, T2 and DWI, which it cannot work out."""
        path = self.scratch / f"{study.name}.json"
        path.write_text(json.dumps(_chosen_files(study)))
        return path

    def _sequences(self) -> list[list[Dataset]]:
        return [[dcmread(file) for file in files] for files in _chosen_files(self.study())]

    def _unpacked(self, archive: Path) -> Path:
        return self._once(archive.stem, lambda folder: shutil.unpack_archive(archive, folder))

    def _once(self, name: str, write: Callable[[Path], object]) -> Path:
        folder = self.scratch / name
        if not folder.exists():
            folder.mkdir()
            write(folder)
        return folder


def _chosen_files(study: Path) -> list[list[str]]:
    chosen = open_paths([study]).studies[0].chosen
    return [list(chosen[role].files) for role in SEQUENCES]


def _spread(planes: list[Dataset], slices: int) -> Iterator[tuple[int, list[float]]]:
    """For each of so many slices over the same length: the plane to copy, and its position."""
    first, last = (np.array(planes[end].ImagePositionPatient, float) for end in (0, -1))
    for index, position in enumerate(np.linspace(first, last, slices)):
        yield index * len(planes) // slices, position.round(5).tolist()


def _write_stack(sources: list[Dataset], slices: int, folder: Path) -> None:
    folder.mkdir()
    for number, (index, position) in enumerate(_spread(sources, slices), 1):
        dataset = sources[index]
        dataset.ImagePositionPatient, dataset.InstanceNumber = position, number
        dataset.SOPInstanceUID = generate_uid()
        dataset.save_as(folder / f"{number:04}.dcm")
