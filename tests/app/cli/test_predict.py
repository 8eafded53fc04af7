import json

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from app.cli.main import main
from app.export.heatmaps import _nifti
from study.reading import open_one
from study.volume import Grid, Volume
from tests.networks import frame_weights, mri_weights
from tests.reports import GRID, write_capture, write_mri

CLINICAL = """{"age": 67, "sex": "male", "hospitalizations": 2, "tumor_size_cm": 3.2,
"tumor_count": 3, "t_stage": "T1", "grade": "G3", "cis": false, "prior_recurrences_per_year": 0,
"very_high_risk_features": false}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    mri_weights(folder / "mri-weights")
    frame_weights(folder / "frame-weights")
    write_mri(folder / "mri")
    write_capture(folder / "capture.png")
    Image.new("RGB", (200, 200)).save(folder / "black.png")
    (folder / "mri" / "notes.txt").write_text("not an image")
    (folder / "patient.json").write_text(CLINICAL)
    return folder


@pytest.fixture
def predict(folder, monkeypatch, capsys):
    def run(*words):
        weights = ["--weights=mri-weights", "--weights=frame-weights", "--device=cpu"]
        return main(["predict", *map(str, words), *weights]), *capsys.readouterr()

    monkeypatch.chdir(folder)
    return run


def test_json_has_the_public_keys_and_heatmaps_lie_on_the_series(predict, tmp_path):
    paths = ("mri", "capture.png", "black.png")
    status, out, err = predict(*paths, "--clinical=patient.json", "--json", "--heatmaps", tmp_path)
    result = json.loads(out)
    (study,) = result["studies"]
    assert (status, result["device"], study["patient_id"]) == (0, "cpu", "004711")
    assert result["skipped"][0]["path"].endswith("notes.txt") and "notes.txt" in err
    assert study["eau"]["group"] == ["high", "high"]
    assert study["eortc"] == {
        "recurrence_1y": [0.38, 0.38],
        "recurrence_5y": [0.62, 0.62],
        "progression_1y": [0.17, 0.17],
        "progression_5y": [0.45, 0.45],
    }
    mri = study["mri"]
    assert 0 < mri["score"] < 1
    assert (mri["probability"], mri["withheld"], mri["missing"]) == (None, None, [])
    assert list(mri["gates"]) == ["ADC", "T2", "DWI", "clinical"]
    assert sum(mri["path_gates"]["T2"].values()) == pytest.approx(1, abs=0.01)
    frames = {frame["file"].split(".")[-2][-5:]: frame for frame in study["endoscopy"]}
    classes = frames["pture"]["probabilities"]
    assert frames["pture"]["cancer"] == pytest.approx(classes["HGC"] + classes["LGC"])
    assert frames["black"]["withheld"] and frames["black"]["cancer"] is None

    assert sorted(study["heatmaps"]) == sorted(map(str, tmp_path.iterdir()))
    (picture,) = tmp_path.glob("*.png")
    with Image.open(picture) as image:
        assert image.size == (320, 200)
    heatmap = sitk.ReadImage(next(tmp_path.glob("*T2_gradcam.nii.gz")))
    grid = open_one(["mri"]).studies[0].chosen["T2"].grid
    assert heatmap.GetSize()[::-1] == grid.shape
    corner = heatmap.TransformIndexToPhysicalPoint((59, 39, 4))
    assert corner == pytest.approx(grid.to_patient((4, 39, 59)), abs=0.01)


def test_a_heatmap_over_a_gap_keeps_true_positions(tmp_path):
    values = np.zeros(GRID.shape, np.float32)
    values[3, 30, 10] = 1
    grid = Grid(GRID.shape, GRID.affine, uneven_slices=(0, 1, 3, 4, 5))
    (tmp_path / "map.nii.gz").write_bytes(_nifti(Volume(values, grid)))
    image = sitk.ReadImage(tmp_path / "map.nii.gz")
    assert image[image.TransformPhysicalPointToIndex(grid.to_patient((3, 30, 10)))] == 1
    assert sitk.GetArrayFromImage(image).sum() == 1


def test_without_clinical_data_each_study_says_what_is_missing(predict):
    status, out, _ = predict("mri", "capture.png", "--json")
    studies = sorted(json.loads(out)["studies"], key=lambda study: study["patient_id"])
    assert (status, studies[0]["mri"], studies[1]["mri"]["missing"]) == (0, None, ["t_stage"])
    assert studies[1]["eortc"] is studies[1]["eau"] is None
    text = predict("mri")[1]
    assert "Research score" in text and "the T stage is unknown" in text and "research use" in text


def test_unusable_input_is_one_line_and_exit_1(predict, tmp_path):
    write_mri(tmp_path / "other", seed=2, PatientID="B")
    (tmp_path / "empty").mkdir()
    (tmp_path / "b.json").write_text('{"patient_id": "B"}')
    for words, cause in (
        ([tmp_path / "empty"], "empty"),
        (["mri", "--clinical", "absent.json"], "absent.json: cannot be read"),
        (["mri", "--clinical", tmp_path / "b.json"], "patient ID, 004711"),
        (["mri", tmp_path / "other", "--clinical", "patient.json"], "batch"),
        (["mri", "--heatmaps", "patient.json"], "patient.json: the folder cannot be made"),
    ):
        status, out, err = predict(*words)
        assert (status, out, len(err.splitlines())) == (1, "", 1) and cause in err
