"""A small oblique study with a bright marker, and reports of it."""

import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pydicom
from PIL import Image
from pypdf import PdfReader
from scipy.spatial.transform import Rotation

from app.report.content import Report
from inference.results import FrameResult, Heatmap, MapKind, MriResult, Prediction, SequenceResult
from study.clinical import ClinicalRecord
from study.findings import Findings, Lesion, Measurement, Shape, Site
from study.measuring import as_point, measured
from study.reading import open_one
from study.series import Role
from study.simulation.cystoscopy import simulate_frame
from study.simulation.dicom import write_study
from study.virads import Categories
from study.volume import Grid, Volume
from tests.networks import FRAME_CARD, MRI_CARD

RECORD = ClinicalRecord(
    age=67,
    sex="male",
    tumor_size_cm=3.2,
    tumor_count=3,
    t_stage="T1",
    grade_1973="G3",
    cis=False,
    prior_recurrences_per_year=0,
    very_high_risk_features=False,
)

# Stored upside down and mirrored, tilted, and with unequal spacing.
_AFFINE = np.array([[0, 0, -2.0, 60], [0, -3, 0, 60], [5, 0, 0, -10], [0, 0, 0, 1]])
_AFFINE[:3] = Rotation.from_euler("x", 10, degrees=True).as_matrix() @ _AFFINE[:3]
GRID = Grid((5, 40, 60), _AFFINE)
MARKER = as_point(GRID.to_patient((3, 30, 10)))
"""On the patient's left, towards the front."""


def write_mri(folder, seed=1, **tags):
    def volume(plain, marked):
        values = np.full(GRID.shape, plain, np.float32)
        values[3, 28:33, 8:13] = marked
        return Volume(values, GRID)

    examination = SimpleNamespace(
        seed=seed,
        t2=lambda: (volume(200, 900), None),
        diffusion=lambda: ({800: volume(40, 200)}, volume(1500, 2900), None),
    )
    write_study(examination, ClinicalRecord(age=67, sex="male"), folder)
    identity = {"PatientName": "Test^Person", "PatientID": "004711", "PatientBirthDate": "19500102"}
    for file in folder.rglob("*.dcm"):
        image = pydicom.dcmread(file)
        image.SpecificCharacterSet = "ISO_IR 192"
        image.update(identity | tags)
        image.save_as(file)
    return folder


def write_capture(path):
    """A scope's circle with a white caption beside it and in its box's corner."""
    capture = np.zeros((200, 320, 3), np.uint8)
    capture[:, 120:] = simulate_frame(1, tumour=True, size=200)
    capture[5:8, 5:150] = 255
    Image.fromarray(capture).save(path)
    return path


def open_study(folder, **tags):
    paths = [write_mri(folder / "mri", **tags), write_capture(folder / "Person left wall.png")]
    return open_one(paths).studies[0]


def prediction_of(study, record=RECORD):
    """Every heatmap is hot on the marker."""
    sequences = {}
    for role, series in study.chosen.items():
        hot = Volume((series.read() == series.read().max()).astype(np.float32), series.grid)
        maps = {MapKind.GRAD_CAM: Heatmap(hot, MARKER, 1.0)}
        sequences[role] = SequenceResult(series, {"cnn": 0.61, "vit": 0.39}, maps)
    mri = MriResult(
        card=replace(MRI_CARD, sha256="ab" * 32),
        record=record,
        score=0.81,
        baseline=0.5,
        gates={"ADC": 0.27, "T2": 0.33, "DWI": 0.24, "clinical": 0.16},
        contributions={"ADC": 0.05, "T2": 0.3, "DWI": -0.07, "clinical": 0.03},
        sequences=sequences,
    )
    frames = tuple(
        FrameResult(
            card=FRAME_CARD,
            frame=frame,
            cancer=0.97,
            probabilities={"HGC": 0.51, "LGC": 0.46, "NST": 0.02, "NTL": 0.01},
            field_of_view=(130, 10, 310, 190),
            heatmap=np.eye(4, dtype=np.float32),
        )
        for frame in study.frames()
    )
    return Prediction(study_key=study.key, device="cpu", mri=mri, frames=frames)


def findings_of(study):
    """One lesion on the marker: 24 by 18 mm, with an ADC of 2900."""
    lesion = Lesion(number=1, site=Site.LEFT_WALL, categories=Categories(t2=3, dwi=4), final=4)

    def drawn(role, shape, *offsets):
        series = study.chosen[role]
        centre = series.grid.to_index(MARKER).round()
        points = tuple(as_point(series.grid.to_patient(np.add(centre, (0, *at)))) for at in offsets)
        item = Measurement(shape=shape, series_key=series.key, points=points, lesion=lesion.id)
        return measured(item, series, series.read_slice(int(centre[0])))

    measurements = (
        drawn(Role.T2, Shape.TWO_AXES, (0, -4.5), (0, 4.5), (-4, 0), (4, 0)),
        drawn(Role.ADC, Shape.ELLIPSE, (-2, -2), (2, 2)),
    )
    return Findings(lesions=(lesion,), measurements=measurements, impression="Fine fibrils.")


def report_of(study, **changes):
    parts = {"record": RECORD, "prediction": prediction_of(study), "findings": findings_of(study)}
    return Report(study=study, **parts | changes)


def page_texts(pdf):
    reader = PdfReader(io.BytesIO(pdf) if isinstance(pdf, bytes) else pdf, strict=True)
    return [" ".join(page.extract_text().split()) for page in reader.pages]
