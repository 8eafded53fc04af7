"""A simulated examination as classic DICOM files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian, MRImageStorage, generate_uid

from study.clinical import ClinicalRecord
from study.simulation.scanning import Examination
from study.volume import Volume

_DATE, _TIME = "20250115", "090000"


def write_study(examination: Examination, record: ClinicalRecord, folder: Path) -> None:
    """T2, every b-value and ADC. The same seed gives the same UIDs."""
    seed = examination.seed
    t2, _ = examination.t2()
    images, adc, _ = examination.diffusion()

    header = _series(seed, record, 1, "T2 TSE axial", ["ORIGINAL", "PRIMARY", "M", "NONE"])
    header.ScanningSequence, header.RepetitionTime, header.EchoTime = "SE", 4500, 100
    header.EchoTrainLength = 19
    _write(header, t2, float(np.percentile(t2.values[:, ::4, ::4], 99.7)), folder / "t2")

    header = _series(seed, record, 2, "DWI axial", ["ORIGINAL", "PRIMARY", "DIFFUSION", "TRACEW"])
    for b_value, image in images.items():
        header.DiffusionBValue = float(b_value)
        _write(header, image, float(np.percentile(image.values, 99.97)), folder / "dwi")

    header = _series(seed, record, 3, "ADC axial", ["DERIVED", "PRIMARY", "DIFFUSION", "ADC"])
    header.RescaleIntercept, header.RescaleSlope, header.RescaleType = 0, 1, "10^-6 mm2/s"
    _write(header, adc, 3400, folder / "adc")


def _uid(*parts: object) -> UID:
    return generate_uid(entropy_srcs=["Vesica simulation", repr(parts)])


def _series(
    seed: int, record: ClinicalRecord, number: int, description: str, image_type: Sequence[str]
) -> Dataset:
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    elements = {
        "SOPClassUID": MRImageStorage,
        "PatientName": "Simulated^Study",
        "PatientID": f"SIMULATED-{seed}",
        "PatientBirthDate": "",
        "PatientAge": "" if record.age is None else f"{record.age:03}Y",
        "PatientSex": (record.sex or "")[:1].upper(),
        "PatientPosition": "HFS",
        "StudyInstanceUID": _uid(seed, "study"),
        "StudyDescription": "Simulated bladder MRI, not a patient",
        "StudyDate": _DATE,
        "StudyTime": _TIME,
        "StudyID": "1",
        "AccessionNumber": "",
        "ReferringPhysicianName": "",
        "FrameOfReferenceUID": _uid(seed, "frame"),
        "PositionReferenceIndicator": "",
        "Modality": "MR",
        "Manufacturer": "Vesica",
        "BodyPartExamined": "BLADDER",
        "SeriesInstanceUID": _uid(seed, "series", number),
        "SeriesNumber": number,
        "SeriesDescription": f"{description} (simulated)",
        "ImageType": list(image_type),
        "InstanceNumber": 0,
        "MRAcquisitionType": "2D",
        "ScanningSequence": ["SE", "EP"],
        "SequenceVariant": "SK",
        "ScanOptions": "",
        "RepetitionTime": 5000,
        "EchoTime": 70,
        "EchoTrainLength": "",
    }
    for keyword, value in elements.items():
        setattr(header, keyword, value)
    return header


def _write(header: Dataset, volume: Volume, brightest: float, folder: Path) -> None:
    """Adds a volume's slices to the series, numbering on from those already written."""
    folder.mkdir(parents=True, exist_ok=True)
    grid = volume.grid
    thickness, *pixel = grid.spacing.round(6).tolist()
    directions = (grid.affine[:3, :3] / grid.spacing).round(8)
    header.ImageOrientationPatient = [*directions[:, 2].tolist(), *directions[:, 1].tolist()]
    header.SliceThickness, header.SpacingBetweenSlices = thickness, thickness
    header.PixelSpacing = pixel
    header.WindowCenter, header.WindowWidth = round(brightest / 2), round(brightest)
    for index, pixels in enumerate(volume.values.astype(np.uint16)):
        header.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        header.InstanceNumber += 1
        header.SOPInstanceUID = _uid(header.SeriesInstanceUID, int(header.InstanceNumber))
        header.ImagePositionPatient = grid.to_patient((index, 0, 0)).round(5).tolist()
        header.save_as(folder / f"{int(header.InstanceNumber):03}.dcm", enforce_file_format=True)
