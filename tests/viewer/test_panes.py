import threading
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QDropEvent

from study.errors import InputError
from study.series import Role
from tests.viewer.phantoms import (
    AXIAL,
    CORONAL,
    MARKER,
    SAGITTAL,
    blob,
    make_grid,
    make_series,
    make_study,
)
from tests.viewer.screen import LEFT, PLAIN, drag, middle_of, pixels_of, send_mouse, turn_wheel
from viewer.panes.marks import reference_lines
from viewer.series_strip import SeriesDrag, SeriesStrip

INNER = np.s_[80:-80, 30:-30]
"""Clear of the lettering."""


def inner(mask):
    kept = np.zeros_like(mask)
    kept[INNER] = mask[INNER]
    return kept


def tissue(view):
    """The grey at a place far from the marker."""
    return pixels_of(view)[300, view.width() // 2 - 100, 0]


def bright(view):
    return inner(pixels_of(view).min(axis=2) > 150)


def coloured(view):
    red, _, blue = np.moveaxis(pixels_of(view), 2, 0)
    return inner(red > blue + 40)


def go_to_marker(state, series):
    state.jump_to(MARKER, series)
    state.cancel()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("axes", "expected", "letters"),
    [(AXIAL, (18, -12), "RALP"), (CORONAL, (18, -8), "RSLI"), (SAGITTAL, (-12, -8), "ASPI")],
)
def test_any_storage_order_is_shown_radiologically(state, view_of, axes, expected, letters, seed):
    random = np.random.default_rng(seed)
    order = [0, 2, 1] if seed % 2 else [0, 1, 2]
    stored = (np.array(axes) * random.choice([-1, 1], (3, 1)))[order]
    series = make_series(grid=make_grid((25, 90, 110), (2, 1.1, 0.9), stored, tilt=(0, 0, 0)))
    state.open(make_study(series))
    state.overlays.set_visible(False)
    state.overlays.set_heatmaps({series: blob(series.grid)}, 0.25)
    go_to_marker(state, series)
    view = view_of(1)
    middle = np.array([view.width(), view.height()]) / 2
    assert (middle_of(bright(view)) - middle) / view.sight.scale == pytest.approx(expected, abs=0.3)
    assert "".join(view.sight.stack.letters) == letters
    state.overlays.set_visible(True)
    hot = (middle_of(coloured(view)) - middle) / view.sight.scale
    assert hot == pytest.approx(expected, abs=0.3)


def test_panes_on_different_grids_show_a_point_at_one_place(state, area, view_of):
    state.open(study := make_study())
    go_to_marker(state, study.chosen[Role.T2])
    view = view_of(1)
    turn_wheel(view.viewport(), 240, (260, 200), Qt.KeyboardModifier.ControlModifier)
    drag(view_of(0).viewport(), (200, 300), (170, 330), button=Qt.MouseButton.MiddleButton)
    places = [middle_of(bright(view_of(number))) for number in range(3)]
    assert np.ptp(places, axis=0).max() < 2
    assert places[1] == pytest.approx(view.sight.to_screen(MARKER), abs=1)


def test_zoom_keeps_the_point_under_the_mouse(state, view_of):
    state.open(make_study())
    before = view_of(1).sight
    drag(view_of(1).viewport(), (300, 150), (300, 60), button=Qt.MouseButton.RightButton)
    after = view_of(1).sight
    assert after.scale > 1.5 * before.scale
    assert after.to_patient((300, 150)) == pytest.approx(before.to_patient((300, 150)))
    state.reset_view()
    assert view_of(1).sight.scale == pytest.approx(before.scale)


def test_wheel_and_keys_move_through_slices(state, view_of, qtbot):
    state.open(make_study())
    view = view_of(1)
    for angle in (60, 60, 120):
        turn_wheel(view.viewport(), angle)
    assert view_of(1).sight.index == 9
    assert view_of(0).sight.index == 7
    keys = ((Qt.Key.Key_Down, 8), (Qt.Key.Key_End, 14), (Qt.Key.Key_Up, 14), (Qt.Key.Key_Home, 0))
    for key, index in keys:
        qtbot.keyClick(view, key)
        assert view_of(1).sight.index == index


def test_a_drag_windows_only_its_own_series(state, view_of):
    state.open(make_study())
    before = [tissue(view_of(number)) for number in range(3)]
    drag(view_of(1).viewport(), (100, 300), (100, 200))
    after = [tissue(view_of(number)) for number in range(3)]
    assert before == [26, 26, 26]
    assert after == [26, 89, 26]
    state.apply_preset("Default")
    assert tissue(view_of(1)) == 26


def test_an_inverted_series_is_inverted_for_display_only(state, view_of):
    state.open(make_study(make_series(inverted=True)))
    view = view_of(1)
    assert tissue(view) in (229, 230)
    assert view.sight.stack.value_at(
        view.sight.stack.grid.to_patient((7, 70, 20))
    ) == pytest.approx(100)


def test_the_value_under_the_mouse_comes_from_each_linked_series(state, view_of, qtbot):
    grid = make_grid(tilt=(0, 0, 0))
    values = np.arange(np.prod(grid.shape)).reshape(grid.shape)
    adc = make_series(Role.ADC, grid, np.full(grid.shape, 1109), unit="10⁻⁶ mm²/s")
    state.open(make_study(adc, make_series(Role.T2, grid, values)))
    texts = []
    state.hovered.connect(texts.append)
    view = view_of(0)
    position = view.sight.to_screen(grid.to_patient((7, 20.2, 80.2)))
    send_mouse(view.viewport(), QEvent.Type.MouseMove, position, Qt.MouseButton.NoButton)
    assert "ADC: 1109 ×10⁻⁶ mm²/s" in texts[-1]
    assert f"T2: {values[7, 20, 80]}" in texts[-1]
    assert "L 23.1  A 26.7" in texts[-1]
    state.step(1)
    qtbot.waitUntil(lambda: f"T2: {values[8, 20, 80]}" in texts[-1])


def test_panes_are_added_under_the_mouse(state, view_of):
    state.open(make_study())
    view = view_of(1)
    # X11 reports this while the first new pane is being shown; the offscreen platform does not.
    state.panes[3].changed.connect(lambda: view.leaveEvent(QEvent(QEvent.Type.Leave)))
    state.set_layout(6)
    assert view_of(5).isVisible()


def test_heatmaps_keep_a_fixed_scale_and_can_be_concealed(state, area, view_of, qtbot):
    state.open(study := make_study())
    t2, strip = study.chosen[Role.T2], area.frames[state.panes[1]].strip
    go_to_marker(state, t2)
    state.overlays.set_heatmaps({t2: blob(t2.grid, strength=0.2)}, 0.25)
    plain = pixels_of(view_of(1))[INNER][60:]
    assert np.ptp(plain, axis=2).max() == 0
    state.overlays.set_heatmaps({t2: blob(t2.grid)}, 0.25)
    assert coloured(view_of(1)).any()
    assert not coloured(view_of(0)).any()
    qtbot.waitUntil(lambda: strip.peaks is not None)
    assert strip.peaks.argmax() == state.panes[1].index
    state.overlays.set_concealed(True)
    assert not coloured(view_of(1)).any()
    assert strip.peaks is None


def test_a_large_heatmap_stays_in_place_when_thinned(state, view_of):
    series = make_series(grid=make_grid((1, 1200, 1000), (4, 0.08, 0.1), tilt=(0, 0, 0)))
    state.open(make_study(series))
    state.overlays.set_heatmaps({series: blob(series.grid, (18, -12, 0))}, 0.25)
    view = view_of(1)
    assert middle_of(coloured(view)) == pytest.approx(view.sight.to_screen((18, -12, 0)), abs=0.3)


def test_a_heatmap_of_another_study_is_never_drawn(state, view_of):
    first, second = make_study(), make_study(key="b")
    state.open(second)
    go_to_marker(state, second.chosen[Role.T2])
    state.overlays.set_heatmaps({one: blob(one.grid) for one in first.series}, 0.25)
    assert not coloured(view_of(1)).any()


def test_a_click_on_the_evidence_strip_goes_to_that_slice(state, area, view_of):
    state.open(make_study(make_series(grid=make_grid(axes=np.array(AXIAL) * [[-1], [1], [1]]))))
    view_of(1)
    strip = area.frames[state.panes[1]].strip
    drag(strip, (strip.width() - 8, 10))
    assert view_of(1).sight.index == 0
    assert state.panes[1].cursor[2] > 20


def test_a_slow_series_blocks_nothing_and_never_reaches_the_next_study(state, area, view_of, qtbot):
    release, readers = threading.Event(), []

    def read_slice(index):
        readers.append(threading.current_thread())
        release.wait(10)
        return np.full((90, 110), 1000, np.float32)

    state.open(make_study(make_series(read_slice=read_slice)))
    qtbot.waitUntil(lambda: bool(area.grab()) and bool(readers))
    assert not area.settled
    state.open(make_study(key="b"))
    release.set()
    assert tissue(view_of(1)) == 26
    assert threading.main_thread() not in readers


def test_opening_another_study_clears_the_panes_at_once(state, area, view_of):
    state.open(make_study())
    view, release = view_of(1), threading.Event()
    state.open(make_study(make_series(read_slice=lambda _: release.wait(10)), key="b"))
    assert tissue(view) == 0
    state.open(None)
    release.set()


@pytest.mark.parametrize("error", [InputError("8.dcm", "it is truncated"), MemoryError()])
def test_a_damaged_slice_costs_only_itself(state, view_of, error):
    def read_slice(index):
        if index == 7:
            raise error
        return np.full((90, 110), 500, np.float32)

    state.open(make_study(make_series(read_slice=read_slice, read=lambda: read_slice(7))))
    assert view_of(1).sight is None
    assert list(state.panes[1].stack.faults) == [7]
    state.step(1)
    assert tissue(view_of(1)) == 128


def test_dropping_a_thumbnail_corrects_a_choice_only_within_its_role(state, area, view_of):
    repeat, across = (
        make_series(key="repeat"),
        make_series(grid=make_grid(axes=SAGITTAL), key="sag"),
    )
    study = make_study(*make_study().series, repeat, across)
    state.open(study)
    choices, frame = [], area.frames[state.panes[1]]
    state.choice_made.connect(lambda *choice: choices.append(choice))
    foreign = make_series(key="foreign")
    for series in (across, study.chosen[Role.ADC], foreign, repeat):
        data = SeriesDrag(series)
        frame.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, PLAIN))
        assert (view_of(1).sight.stack.series is series) == (series is not foreign)
        assert frame.choose.isVisible() == (series is not across)
    assert choices == [(Role.T2, repeat)]
    state.update_study(replace(study, chosen={**study.chosen, Role.T2: repeat}))
    assert not frame.choose.isVisible()


def test_the_selector_changes_b_value_and_keeps_the_place(state, area, view_of):
    state.open(make_study())
    state.step(3)
    index, variants = view_of(2).sight.index, area.frames[state.panes[2]].variants
    assert [variants.itemText(number) for number in range(2)] == ["b50", "b800"]
    variants.activated.emit(0)
    assert (view_of(2).sight.stack.series.b_value, view_of(2).sight.index) == (50, index)


def test_a_click_moves_other_planes_and_their_reference_lines(state, view_of):
    across = make_series(grid=make_grid((41, 90, 110), (1.5, 1, 1), SAGITTAL), key="sag")
    state.open(make_study(make_series(), across))
    state.set_layout(4)
    point = view_of(1).sight.to_patient((350, 90))
    drag(view_of(1).viewport(), (350, 90))
    assert view_of(3).sight.index == round(across.grid.to_index(point)[0])
    (line,) = reference_lines(view_of(1).sight, state.panes[1], state)
    slices = across.grid.to_index(view_of(1).sight.to_patient(line))[:, 0]
    assert slices == pytest.approx([view_of(3).sight.index] * 2)


def test_layouts_and_maximising(state, area, view_of, qtbot):
    def visible():
        return sum(frame.isVisible() for frame in area.frames.values())

    state.open(make_study())
    for count in (6, 1, 2, 4, 5, 3):
        state.set_layout(count)
        assert visible() == count
    send_mouse(view_of(0).viewport(), QEvent.Type.MouseButtonDblClick, (50, 50))
    assert visible() == 1
    qtbot.waitUntil(lambda: view_of(0).width() > 1100)


def test_hiding_the_identity_leaves_no_trace_of_it(state, view_of):
    pictures = []
    for hidden in (False, True):
        state.set_identity_hidden(hidden)
        for key, day in (("a", 1), ("b", 2)):
            state.open(make_study(key=key, examined=date(2020, 1, day)))
            pictures.append(pixels_of(view_of(1)))
    assert not np.array_equal(*pictures[:2])
    assert np.array_equal(*pictures[2:])


def test_cine_goes_round_and_escape_stops_it(state, view_of, qtbot):
    state.open(make_study())
    state.go_to_slice(-1)
    view = view_of(1)
    state.set_cine(True)
    qtbot.waitUntil(lambda: view.sight.index < 14)
    state.cancel()
    assert not state.cine


def test_thumbnails_come_in_and_a_damaged_one_is_marked(state, shown, qtbot):
    def fail(index):
        raise InputError("a.dcm", "it is truncated")

    damaged = make_series(Role.OTHER, read_slice=fail, description="<b>scout")
    state.open(study := make_study(damaged, make_series()))
    strip = shown(SeriesStrip(state), 124, 400)
    qtbot.waitUntil(lambda: sum(image is not None for image in strip.pictures.values()) == 2)
    assert [strip.pictures[stack.series].isNull() for stack in strip.stacks] == [False, True]
    assert "&lt;b&gt;scout" in strip.item(1).toolTip()
    choices = []
    state.choice_made.connect(lambda *choice: choices.append(choice))
    strip.menu_for(strip.stacks[0]).actions()[-1].trigger()
    assert choices == [(Role.DWI, study.chosen[Role.T2])]
