"""Small studies of different patients, as DICOM files."""

from types import SimpleNamespace

import numpy as np
import pydicom
from PIL import Image
from pydicom.uid import VLEndoscopicImageStorage, generate_uid

from study.clinical import ClinicalRecord
from study.simulation.cystoscopy import simulate_frame
from study.simulation.dicom import write_study
from study.volume import Grid, Volume


def write_mri(folder, seed, size=48, **tags):
    """The patient is Test^P<seed>, with ID P<seed>, aged 40 + seed."""
    rng = np.random.default_rng(seed)
    grid = Grid(
        (5, size, size), np.array([[0, 0, 3, 0], [0, 3, 0, 0], [5, 0, 0, 0], [0, 0, 0, 1.0]])
    )

    def volume(highest):
        return Volume(rng.integers(1, highest, grid.shape).astype(np.float32), grid)

    examination = SimpleNamespace(
        seed=seed,
        t2=lambda: (volume(900), None),
        diffusion=lambda: ({50: volume(500), 800: volume(200)}, volume(3000), None),
    )
    write_study(examination, ClinicalRecord(age=40 + seed, sex="male"), folder)
    for file in folder.rglob("*.dcm"):
        image = pydicom.dcmread(file)
        image.SpecificCharacterSet = "ISO_IR 192"
        image.update({"PatientName": f"Test^P{seed}", "PatientID": f"P{seed}", **tags})
        image.save_as(file)
    return folder


def write_frames(folder, *seeds):
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"frame {seed}.png" for seed in seeds]
    for seed, file in zip(seeds, files, strict=True):
        Image.fromarray(simulate_frame(seed, tumour=seed % 2 == 1)).save(file, compress_level=1)
    return files


def write_dicom_frame(file, patient_id):
    image = pydicom.Dataset()
    image.set_pixel_data(simulate_frame(1), "RGB", 8)
    image.SOPClassUID, image.Modality = VLEndoscopicImageStorage, "ES"
    image.StudyInstanceUID, image.SeriesInstanceUID = generate_uid(), generate_uid()
    image.PatientID, image.PatientName = patient_id, f"Test^{patient_id}"
    image.save_as(file, enforce_file_format=True)
    return file
