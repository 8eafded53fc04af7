import numpy as np
import pytest

from tests.viewer.phantoms import make_grid, make_series
from viewer import colours
from viewer.labels import orientation_letters, scale_bar

# Shares of linear red, green and blue in lightness: as usual, with red weak, and with green weak.
LIGHTNESS = [(0.2126, 0.7152, 0.0722), (0.10, 0.84, 0.06), (0.29, 0.68, 0.03)]


@pytest.mark.parametrize("name", colours.COLOUR_MAPS)
@pytest.mark.parametrize("shares", LIGHTNESS)
def test_a_stronger_value_is_lighter_without_the_help_of_hue(name, shares):
    lightness = (colours.heat_table(0.25, name=name)[64::12, :3] / 255) ** 2.2 @ shares
    assert (np.diff(lightness) > 0).all()


def test_a_heatmap_leaves_the_picture_alone_below_the_threshold():
    heat = colours.heat_colours(np.float32([[0.24, 1]]), colours.heat_table(0.25, 0.5))
    blended = colours.blend(np.uint8([[100, 100]]), heat)
    assert blended.tolist() == [[[100, 100, 100], [174, 172, 95]]]


def test_a_frames_heatmap_stays_inside_its_box():
    frame = np.zeros((10, 20, 3), np.uint8)
    table = colours.heat_table(0.25)
    blended = colours.blend_frame(frame, np.ones((2, 2), np.float32), (5, 2, 9, 8), table)
    assert np.ptp(np.argwhere(blended.any(axis=2)), axis=0).tolist() == [5, 3]
    assert blended[2, 5].any()
    assert not frame.any()


@pytest.mark.parametrize("value", [0, 7e-6, np.nan])
def test_a_flat_series_still_gets_a_window(value):
    grid = make_grid()
    series = make_series(grid=grid, values=np.full(grid.shape, value), window=None)
    low, high = colours.default_window(series)
    assert np.isfinite([low, high]).all()
    assert low < high


def test_a_steep_tilt_adds_a_second_letter():
    assert orientation_letters(make_grid(tilt=(30, 0, 0))) == ("R", "AI", "L", "PS")


@pytest.mark.parametrize(
    ("width", "bar"), [(200, (50, "5 cm")), (7, (2, "2 mm")), (30, (10, "1 cm"))]
)
def test_the_scale_bar_is_a_round_length(width, bar):
    assert scale_bar(width) == bar


@pytest.mark.parametrize(
    ("given", "kept"), [((0, 1200), True), ((0, 12), False), ((0, 9e4), False)]
)
def test_the_files_window_is_used_only_where_it_suits_the_values(given, kept):
    grid = make_grid()
    values = np.random.default_rng(0).uniform(0, 1000, grid.shape)
    window = colours.default_window(make_series(grid=grid, values=values, window=given))
    assert window == (given if kept else pytest.approx((0, 1000), abs=10))
