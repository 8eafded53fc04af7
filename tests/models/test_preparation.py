from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from models.admission import frame_objection
from models.frame_preparation import prepare_frame
from models.h_cnn_vit import BUNDLED, PAPER
from models.mri_preparation import Preparation
from models.resampling import spline_matrix
from study.series import Role
from study.volume import Grid, Reorientation

TURNS = [Reorientation(False, ()), Reorientation(True, (0,)), Reorientation(False, (0, 1, 2))]


def oblique(shape=(21, 150, 110), uneven=None):
    affine = np.eye(4)
    axes = np.fliplr(np.diag([1.7, 1.1, 4.0]))
    affine[:3, :3] = Rotation.from_euler("xyz", [25, -12, 18], degrees=True).as_matrix() @ axes
    affine[:3, 3] = -71, 33, 120
    return Grid(shape, affine, uneven)


def ball(grid, centre, radius):
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    return np.exp(-((np.linalg.norm(points - centre, axis=-1) / radius) ** 2)).astype(np.float32)


def test_the_spline_is_scipys_natural_one():
    known, wanted = np.array([0, 1, 2, 4, 5, 6.5]), np.linspace(0, 6.5, 31)
    values = np.random.default_rng(0).normal(size=6)
    expected = CubicSpline(known, values, bc_type="natural")(wanted)
    np.testing.assert_allclose(spline_matrix(known, wanted) @ values, expected, atol=1e-12)


@pytest.mark.parametrize("config", [PAPER, BUNDLED])
@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("uneven", [None, (*range(6), *range(8, 23))])
def test_a_marker_returns_to_its_place_in_an_oblique_anisotropic_volume(config, turn, uneven):
    grid = oblique(uneven=uneven)
    marker = grid.to_patient((14, 41, 83))
    grid = grid.reoriented(turn)
    preparation = Preparation(grid, config)
    prepared = preparation.resample(ball(grid, marker, 9))
    restored = preparation.restore(torch.nn.functional.avg_pool2d(prepared, 4))
    heat = preparation.on_source(restored)
    hottest = grid.to_patient(np.unravel_index(heat.values.argmax(), grid.shape))
    assert heat.values.shape == grid.shape
    np.testing.assert_allclose(hottest, marker, atol=1e-6)
    np.testing.assert_allclose(preparation.locate_peak(restored)[1], marker, atol=1e-6)


def test_the_network_sees_the_patients_left_on_the_right_however_it_was_stored():
    grid = oblique()
    values = ball(grid, grid.centre + np.array([50, 0, 0]), 9)
    inputs = [
        Preparation(grid.reoriented(turn), BUNDLED).prepare(3000 * turn.apply(values), Role.ADC)
        for turn in TURNS
    ]
    assert all(torch.allclose(other, inputs[0], atol=1e-5) for other in inputs)
    assert inputs[0].sum((0, 1)).argmax() > 170


@pytest.mark.parametrize(("config", "least"), [(PAPER, 0.15), (BUNDLED, 0.4)])
def test_a_tumour_in_any_one_of_forty_slices_survives_the_zoom(config, least):
    preparation = Preparation(oblique((40, 8, 8)), replace(config, size=8, field_of_view_mm=None))
    for held in np.eye(40, dtype=np.float32):
        assert preparation.resample(np.tile(held[:, None, None], (1, 8, 8))).max() > least


@pytest.mark.parametrize("role", [Role.T2, Role.DWI])
def test_a_scanners_gain_and_a_stray_nan_change_nothing(role):
    preparation = Preparation(oblique(), BUNDLED)
    values = np.random.default_rng(0).uniform(0, 100, preparation.grid.shape).astype(np.float32)
    values[3, 4, 5] = 0
    expected = preparation.prepare(values, role)
    values[3, 4, 5] = np.nan
    assert torch.allclose(preparation.prepare(40 * values, role), expected, atol=1e-4)


def tissue(size=360, colour=(210, 120, 110)):
    blotches = np.random.default_rng(0).uniform(0.6, 1, (40, 40, 1)) * colour
    picture = Image.fromarray(blotches.astype(np.uint8)).resize((size, size))
    disc = Image.new("L", picture.size)
    ImageDraw.Draw(disc).ellipse((6, 6, size - 7, size - 7), 255)
    return Image.composite(picture, Image.new("RGB", picture.size), disc)


def test_a_capture_with_text_and_a_panel_is_cut_to_the_same_picture():
    capture = Image.new("RGB", (1920, 1080), (8, 8, 8))
    capture.paste(tissue().resize((1000, 1000)), (640, 40))
    draw = ImageDraw.Draw(capture)
    draw.rectangle((20, 0, 330, 1080), (40, 60, 120))
    for top in range(40, 1000, 90):
        draw.text((360, top), "Test^A 2026-01-02", "white", font_size=34)
    cut, plain = (prepare_frame(np.asarray(picture), 300) for picture in (capture, tissue()))
    assert cut.box == pytest.approx((705, 105, 1575, 975), abs=8)
    assert np.abs(cut.pixels.astype(int) - plain.pixels).mean() < 3


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (Image.new("RGB", (1, 1)), "dark"),
        (Image.new("RGB", (640, 480), (3, 2, 2)), "dark"),
        (tissue(colour=(200, 200, 200)), "no colour"),
        (tissue(colour=(40, 30, 200)), "blue light"),
        (tissue().resize((9, 9)).resize((360, 360)), "blurred"),
    ],
)
def test_unreadable_frames_are_refused_with_their_reason(picture, reason):
    assert reason in frame_objection(prepare_frame(np.asarray(picture), 300).pixels)


@pytest.mark.parametrize("colour", [(210, 120, 110), (60, 190, 150)])
def test_white_light_and_nbi_colours_pass(colour):
    assert frame_objection(prepare_frame(np.asarray(tissue(colour=colour)), 300).pixels) is None
