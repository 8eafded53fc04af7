import numpy as np
import pytest
from PySide6.QtCore import Qt

from study.findings import Shape
from study.series import Role
from tests.viewer.phantoms import MARKER, make_grid, make_series, make_study
from tests.viewer.screen import drag, pixels_of
from viewer.state import Tool


@pytest.fixture
def view(state, view_of):
    state.open(study := make_study())
    state.jump_to(MARKER, study.chosen[Role.T2])
    return view_of(1)


def draw(state, view, tool, *positions, **keys):
    state.set_tool(tool)
    drag(view.viewport(), *positions, **keys)
    return state.history.current.drawn


def test_a_ruler_is_drawn_edited_moved_deleted_and_undone(state, view, view_of, qtbot):
    millimetre = view.sight.scale
    (ruler,) = draw(state, view, Tool.RULER, (100, 300), (100 + 30 * millimetre, 300))
    assert ruler.lengths == pytest.approx([30])
    (longer,) = draw(state, view, Tool.WINDOW, (101, 301), (100 - 10 * millimetre, 300))
    assert longer.lengths == pytest.approx([40])
    (moved,) = draw(state, view, Tool.WINDOW, (140, 301), (140, 351))
    assert moved.lengths == pytest.approx([40])
    assert view.sight.to_screen(moved.points)[:, 1] == pytest.approx([350, 350])
    assert pixels_of(view)[349:352, 140].max() > 200
    state.step(1)
    assert pixels_of(view_of(1))[349:352, 140].max() < 50
    qtbot.keyClick(view, Qt.Key.Key_Delete)
    for expected in ((), (moved,), (longer,), (ruler,), ()):
        assert state.history.current.measurements == expected
        state.history.undo()
    state.history.redo()
    assert state.history.current.measurements == (ruler,)


def test_the_second_axis_is_drawn_and_stays_at_right_angles(state, view):
    draw(state, view, Tool.TWO_AXES, (100, 300), (200, 300))
    (size,) = draw(state, view, Tool.TWO_AXES, (150, 280), (170, 330))
    assert np.array(size.lengths) * view.sight.scale == pytest.approx([100, 50])
    (size,) = draw(state, view, Tool.TWO_AXES, (200, 300), (200, 360))
    a, b, c, d = np.array(size.points)
    assert (b - a) @ (d - c) == pytest.approx(0, abs=1e-6)
    assert size.lengths[1] * view.sight.scale == pytest.approx(50)


def test_regions_read_source_values_whatever_the_window(state, view):
    state.set_window(view.sight.stack, (400, 410))
    draw(state, view, Tool.ELLIPSE, (60, 300), (140, 360))
    ellipse, square = draw(
        state, view, Tool.FREEHAND, (200, 340), (260, 340), (260, 400), (200, 400)
    )
    assert (ellipse.shape, square.shape) == (Shape.ELLIPSE, Shape.FREEHAND)
    assert ellipse.area * view.sight.scale**2 == pytest.approx(np.pi * 40 * 30, rel=1e-3)
    assert square.area * view.sight.scale**2 == pytest.approx(3600)
    assert [ellipse.statistics.mean, square.statistics.mean] == pytest.approx([100, 100], abs=0.01)


def test_a_freehand_region_is_reshaped_by_a_handle_and_moved_by_its_line(state, view):
    edge = [(x, 340) for x in range(200, 261, 6)]
    draw(state, view, Tool.FREEHAND, *edge, (260, 400), (200, 400))
    (cut,) = draw(state, view, Tool.WINDOW, (260, 400), (230, 400))
    assert cut.area * view.sight.scale**2 == pytest.approx(3600 - 30 * 60 / 2)
    (bulged,) = draw(state, view, Tool.WINDOW, (200, 340), (200, 320))
    assert view.sight.to_screen(bulged.points)[:6, 1] == pytest.approx(
        [320, 325, 330, 335, 340, 340]
    )
    (moved,) = draw(state, view, Tool.WINDOW, (200, 370), (180, 370))
    assert moved.area == pytest.approx(bulged.area) and moved.points != bulged.points


def test_a_click_or_an_escaped_drag_measures_nothing(state, view):
    assert draw(state, view, Tool.RULER, (100, 300), (101, 300)) == ()
    draw(state, view, Tool.RULER, (100, 300), (200, 300), release=False)
    state.cancel()
    assert draw(state, view, Tool.WINDOW, (300, 400)) == ()


def test_a_drag_does_not_carry_over_into_the_next_study(state, view, view_of):
    draw(state, view, Tool.RULER, (100, 300), (200, 300), release=False)
    state.open(make_study(key="b"))
    assert draw(state, view_of(1), Tool.RULER, (300, 300)) == ()


def test_an_uncalibrated_image_is_measured_in_pixels(state, view_of):
    grid = make_grid()
    state.open(make_study(make_series(grid=grid, calibrated=False)))
    view = view_of(1)
    ends = view.sight.to_screen(grid.to_patient([(7, 10, 10), (7, 40, 50)]))
    (ruler,) = draw(state, view, Tool.RULER, *ends)
    assert (ruler.calibrated, ruler.lengths) == (False, pytest.approx([50]))


def test_a_measurement_joins_the_lesion_that_it_lies_on(state, view, view_of):
    at = view.sight.to_screen(MARKER)
    draw(state, view, Tool.RULER, at - 20, at + 20)
    state.add_lesion()
    draw(state, view_of(0), Tool.ELLIPSE, at - 8, at + 8)
    drawn = draw(state, view_of(0), Tool.ELLIPSE, (60, 340), (90, 370))
    findings = state.history.current
    (lesion,) = findings.lesions
    assert [item.lesion for item in drawn] == [lesion.id, lesion.id, None]
    assert findings.size_of(lesion) == drawn[0].lengths
    assert findings.adc_of(lesion).mean > 700


def test_measurements_on_an_earlier_study_stay_apart(state, view, view_of):
    state.add_lesion()
    state.show_earlier(make_study(key="earlier"))
    (ruler,) = draw(state, view_of(4), Tool.RULER, (150, 100), (220, 100))
    assert (state.history.current.comparisons, ruler.lesion) == ((ruler,), None)
    state.go_to_slice(7)
    state.activate(state.panes[1])
    state.go_to_slice(7)
    assert view_of(4).sight.measurements(state) == [ruler]
    assert view_of(1).sight.measurements(state) == []
