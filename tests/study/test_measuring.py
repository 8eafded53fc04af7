import numpy as np
import pytest
from matplotlib.path import Path

from study.findings import Measurement, Shape
from study.measuring import as_point, describe, measured
from study.reading import open_paths
from study.series import Role
from tests.real_data import DATA, needs_real_data
from tests.viewer.phantoms import make_grid, make_series

GRID = make_grid(spacing=(4, 1.5, 0.5), tilt=(35, -20, 10))
NOISE = np.random.default_rng(0).normal(1000, 100, GRID.shape)


def measure(shape, corners, series=None, index=3):
    series = series or make_series(Role.ADC, GRID, NOISE, unit="10⁻⁶ mm²/s")
    points = series.grid.to_patient([(index, *corner) for corner in corners])
    drawn = Measurement(shape=shape, series_key="", points=tuple(map(as_point, points)))
    return measured(drawn, series, series.read_slice(index))


def test_lengths_are_millimetres_on_an_oblique_anisotropic_slice():
    size = measure(Shape.TWO_AXES, [(0, 0), (2, 8), (10, 10), (30, 90)])
    assert size.lengths == pytest.approx((50, 5))
    assert describe(size) == ("50.0 × 5.0 mm",)


def test_an_uncalibrated_series_gets_no_millimetres():
    series = make_series(grid=GRID, calibrated=False)
    assert describe(measure(Shape.RULER, [(0, 0), (3, 4)], series)) == ("5.0 px",)
    triangle = measure(Shape.FREEHAND, [(0, 0), (0, 10), (10, 0)], series)
    assert describe(triangle)[1].endswith("50.0 px²")


def test_an_ellipse_holds_the_pixels_of_its_equation():
    region = measure(Shape.ELLIPSE, [(40.3, 70.1), (20.3, 30.1)])
    rows, columns = np.indices(GRID.shape[1:])
    inside = NOISE[3][((rows - 30.3) / 10) ** 2 + ((columns - 50.1) / 20) ** 2 <= 1]
    found = region.statistics
    assert found.pixels == inside.size
    expected = inside.mean(), inside.std(), inside.min()
    assert (found.mean, found.deviation, found.minimum) == pytest.approx(expected)
    assert region.area == pytest.approx(np.pi * 15 * 10, rel=1e-3)
    assert describe(region)[0].endswith("×10⁻⁶ mm²/s")


@pytest.mark.parametrize("seed", range(5))
def test_a_freehand_region_agrees_with_matplotlib_also_past_the_edge(seed):
    random = np.random.default_rng(seed)
    angles = np.sort(random.uniform(0, 2 * np.pi, 25))
    corners = (np.array([np.sin(angles), np.cos(angles)]) * random.uniform(10, 70, 25)).T + 45
    inside = Path(corners).contains_points(np.argwhere(np.ones(GRID.shape[1:])))
    found = measure(Shape.FREEHAND, corners).statistics
    assert (found.pixels, found.mean) == (
        inside.sum(),
        pytest.approx(NOISE[3].ravel()[inside].mean()),
    )


@pytest.mark.parametrize("corners", [[(-30, -30), (-9, -9)], [(5.1, 5.1), (5.4, 5.4)]])
def test_a_region_that_holds_no_pixel_has_no_mean(corners):
    assert measure(Shape.ELLIPSE, corners).statistics is None


SQUARE = [(10, 10), (10, 50), (30, 50), (30, 10)]


@pytest.mark.parametrize(
    ("corners", "pixels"), [([SQUARE[at] for at in (0, 2, 1, 3)], 400), (SQUARE * 2, 800)]
)
def test_an_outline_that_crosses_or_repeats_itself_measures_what_it_encloses(corners, pixels):
    region = measure(Shape.FREEHAND, np.add(corners, 0.1))
    assert region.area == pytest.approx(pixels * 1.5 * 0.5, rel=1e-3)
    assert region.statistics.pixels == pixels


@needs_real_data
def test_the_ice_water_phantom_reads_as_water_at_zero_degrees():
    (study,) = open_paths(list((DATA / "vendors").glob("ice-water-phantom*"))).studies
    adc = study.chosen[Role.ADC]
    middle = (np.array(adc.grid.shape[1:]) - 1) / 2
    reach = 6 / adc.grid.spacing[1:]
    region = measure(Shape.ELLIPSE, [middle - reach, middle + reach], adc, adc.grid.shape[0] // 2)
    assert region.statistics.mean == pytest.approx(1109, rel=0.02)
    assert region.area == pytest.approx(np.pi * 36, rel=1e-3)
