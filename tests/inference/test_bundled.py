"""What the bundled weights do. The real cases here were trained on, so these tests guard the
path from file to result; the figures on unseen patients are in the cards."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image, ImageDraw, ImageFilter
from sklearn.datasets import load_sample_images

from inference.device import CPU, fastest_precision
from inference.engine import Engine
from inference.mri import MriReader
from inference.results import FAINT, MapKind
from inference.validation.localisation import is_hit
from models.card import bundled_folder
from models.frame_preparation import prepare_frame
from models.h_cnn_vit import HCnnVit
from models.training.bundled.banks import simulated_scan
from models.weights import load_weights
from resources import FOLDER
from study.clinical import ClinicalRecord
from study.reading import open_paths
from study.series import SEQUENCES, Clip, Frame, Role, Study
from tests.agreement import frame_agreement, mri_agreement
from tests.real_data import DATA, needs_real_data

WITH_TUMOUR = 200_001


@pytest.fixture(scope="module")
def engine():
    return Engine("cpu")


@pytest.fixture(scope="module")
def scan():
    return simulated_scan(WITH_TUMOUR, t2=True)


def opened(path):
    return open_paths([DATA / path]).studies[0]


def mri(engine, study):
    return engine.predict(study, ClinicalRecord()).mri


def classify(engine, pictures):
    arrays = [np.asarray(picture.convert("RGB")) for picture in pictures]
    clip = Clip(key="a", file="a", read=arrays.__getitem__, shape=(len(arrays), 1, 1))
    return list(engine.classify([Frame(clip, index) for index in range(len(arrays))]))


def real_frames(step):
    return [Image.open(path) for path in sorted(DATA.glob("cystoscopy/*/*.jpg"))[::step]]


def test_predicting_loads_neither_torchvision_nor_the_compiler():
    script = """
import sys
from benchmarks.phantom import phantom_study
from inference.engine import Engine
engine = Engine("cpu")
engine.load()
engine.read_mri(phantom_study())
print(*{"torchvision", "torch._dynamo", "sympy"} & set(sys.modules), end="")
"""
    assert not subprocess.check_output([sys.executable, "-c", script], cwd=FOLDER.parent)


def test_every_sequence_finds_a_simulated_tumour(engine, scan):
    result = mri(engine, Study.of(scan.volumes))
    assert result.score > 0.8
    for role in SEQUENCES:
        assert is_hit(result.sequences[role].heatmaps[result.default_map], scan.tumour(role))


def test_quiet_diffusion_does_not_cancel_a_tumour_on_t2(engine, scan):
    quiet = simulated_scan(WITH_TUMOUR + 1, t2=False).volumes
    assert mri(engine, Study.of({**quiet, Role.T2: scan.volumes[Role.T2]})).score > 0.8


def test_both_maps_collapse_when_the_weights_are_randomised(engine, scan):
    study = Study.of({Role.T2: scan.volumes[Role.T2]})
    network, _, card = load_weights(bundled_folder("h-cnn-vit"))
    torch.manual_seed(0)
    network.image_paths = HCnnVit(network.config).image_paths
    random = MriReader(network, {}, card, CPU, torch.float32).read(study)(ClinicalRecord())
    trained = mri(engine, study)
    for kind in MapKind:
        maps = (r.sequences[Role.T2].heatmaps[kind].volume.values for r in (trained, random))
        assert not abs(np.corrcoef(*(heat.ravel() for heat in maps))[0, 1]) > 0.2


def test_photographs_and_screenshots_get_no_number(engine):
    pictures = [Image.fromarray(photograph) for photograph in load_sample_images().images]
    pictures.append(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    pictures.append(Image.open(FOLDER.parent / "docs" / "images" / "demo.png"))
    for result in classify(engine, pictures):
        assert result.cancer is None and result.heatmap is None and result.withheld


@needs_real_data
def test_a_real_tumour_is_found_and_a_free_bladder_stays_dim(engine):
    ill = mri(engine, opened("bladder-t2/c1_002_t2.nii.gz"))
    outline = opened("bladder-t2/c1_002_tumours.nii.gz").series[0].volume()
    assert is_hit(ill.sequences[Role.T2].heatmaps[ill.default_map], outline)
    free = mri(engine, opened("pelvis-dicom/ProstateX-0002.zip"))
    assert free.sequences[Role.T2].heatmaps[free.default_map].strength < FAINT
    assert free.score < 0.5 < ill.score


@needs_real_data
@pytest.mark.parametrize("archive", ["philips-dwi", "siemens-xa30-enhanced", "ice-water-phantom"])
def test_heads_and_phantoms_get_no_number_even_without_their_tags(engine, archive):
    study = opened(f"vendors/{archive}.zip")
    untagged = {role: replace(series, body_part="") for role, series in study.chosen.items()}
    result = mri(engine, replace(study, chosen=untagged))
    assert result.score is None and "pelvis" in result.withheld


@needs_real_data
def test_a_frame_keeps_its_class_inside_a_capture_and_loses_it_when_blurred(engine):
    frames, captures = real_frames(200), []
    for frame in frames:
        capture = Image.new("RGB", (1920, 1080))
        capture.paste(frame.resize((1000, 1000), Image.Resampling.BICUBIC), (560, 40))
        ImageDraw.Draw(capture).text((30, 40), "Test^A\n2026-01-02\nWLI", "white", font_size=48)
        captures.append(capture)
    for plain, captured in zip(classify(engine, frames), classify(engine, captures), strict=True):
        assert captured.probabilities == pytest.approx(plain.probabilities, abs=0.1)
    blurred = [frame.filter(ImageFilter.GaussianBlur(6)) for frame in frames]
    assert all("blurred" in result.withheld for result in classify(engine, blurred))


@needs_real_data
@pytest.mark.parametrize("precision", sorted({fastest_precision(CPU), torch.float32}, key=str))
def test_the_fast_path_agrees_with_float32_and_stock_captum(precision):
    prepared = np.stack([prepare_frame(np.asarray(f), 300).pixels for f in real_frames(400)])
    for difference, correlation in (
        mri_agreement([opened("pelvis-nifti/ProstateX-0003")], CPU, precision),
        frame_agreement(prepared, CPU, precision),
    ):
        assert difference < 0.01 and correlation > 0.99
