import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from study.series import Role
from tests.viewer.phantoms import AXIAL, MARKER, blob, make_grid, make_series, make_study
from tests.viewer.screen import drag, middle_of, pixels_of
from viewer.three_d.scene import Camera, to_block
from viewer.volume_view import VolumeView

PATIENCE = 60_000


@pytest.fixture
def display(monkeypatch):
    if sys.platform != "linux" or os.environ.get("DISPLAY"):
        yield
        return
    if not shutil.which("Xvfb"):
        pytest.skip("OpenGL needs a display, and Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        yield
        server.terminate()


def test_pixels_lie_where_the_patient_is(display, state, shown, qtbot):
    def look(change):
        old = view.picture
        change()
        qtbot.waitUntil(
            lambda: view.picture not in (old, None) or view.fault != "", timeout=PATIENCE
        )
        assert view.fault == ""
        pixels = pixels_of(view)
        pixels[:70] = pixels[-100:] = pixels[:, -50:] = 0
        return np.moveaxis(pixels, 2, 0)

    def marker():
        return pytest.approx(view.camera.to_screen(MARKER, view.width(), view.height()), abs=4)

    grid = make_grid((30, 90, 110), (2, 1.1, 0.9), np.array(AXIAL) * [[1], [-1], [1]])
    series = make_series(grid=grid, values=1000 * blob(grid, radius=6).values)
    state.open(make_study(series))
    view = shown(VolumeView(state), 500, 500)
    view.slices.setChecked(False)
    assert middle_of(look(view.update)[2] > 12) == marker()

    view.tissue.setChecked(False)
    view.slices.setChecked(True)
    assert look(view.update)[0].max() < 150
    state.jump_to(MARKER, series)
    assert middle_of(look(state.cancel)[0] > 200) == marker()

    view.slices.setChecked(False)
    drag(view, (100, 100), (190, 140))
    red, green, _ = look(lambda: state.overlays.set_heatmaps({series: blob(grid)}, 0.25))
    assert middle_of(red > green + 10) == marker()

    state.overlays.set_visible(False)
    red, green, _ = look(lambda: state.add_lesion_at(tuple(MARKER), series))
    assert not (red > green + 10).any()
    assert middle_of((green > 225) & (red < 100)) == marker()

    state.open(make_study(key="b"))
    assert view.picture is None
    assert "vtkmodules" not in sys.modules


@pytest.mark.skipif(sys.platform != "linux", reason="takes OpenGL away as only Linux can")
def test_without_opengl_it_says_so(state, shown, qtbot, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("VTK_DEFAULT_OPENGL_WINDOW", "vtkXOpenGLRenderWindow")
    state.open(make_study())
    view = shown(VolumeView(state), 300, 300)
    qtbot.waitUntil(lambda: "OpenGL" in view.fault, timeout=PATIENCE)
    assert view.picture is None


def test_from_the_front_the_patients_left_is_on_the_right_and_the_head_is_up():
    camera = Camera((0, 0, 0), span=100, turn=0, tilt=0)
    assert camera.to_screen((10, 0, 20), 100, 100) == pytest.approx((60, 30))
    assert camera.axes[2] == pytest.approx((0, -1, 0))


def test_uneven_slices_keep_their_true_places():
    grid = make_grid((3, 4, 4), uneven=(0, 1, 4))
    series = make_series(Role.T2, grid, np.arange(3).repeat(16).reshape(grid.shape))
    block = to_block(series.read(), grid, (0, 255))
    assert list(block.levels[:, 0, 0]) == [0, 1, 1, 2, 2]
    assert block.affine[:3] @ (4, 0, 0, 1) == pytest.approx(grid.to_patient((2, 0, 0)))
