from dataclasses import replace

import numpy as np
import pytest

from study.findings import Findings, Lesion
from study.series import Role
from tests.viewer.phantoms import MARKER, SAGITTAL, blob, make_grid, make_series, make_study
from viewer.hanging import Link
from viewer.labels import series_title
from viewer.state import PRESETS


def links(state):
    return [state.hanging.link_of(pane) for pane in state.shown]


def indices(state):
    return np.array([pane.index for pane in state.shown])


def test_a_pane_can_be_unlinked_and_snaps_back(state):
    state.open(make_study())
    assert links(state) == [Link.LINKED] * 3
    for number in range(3):
        state.toggle_link(state.panes[number])
        assert [link is Link.NONE for link in links(state)] == [n == number for n in range(3)]
        before = indices(state)
        state.step(2, state.panes[number])
        assert list(indices(state) - before) == [2 * (n == number) for n in range(3)]
        state.toggle_link(state.panes[number])
        assert links(state) == [Link.LINKED] * 3
        assert list(indices(state)) == list(before)


def test_another_frame_of_reference_moves_alone_until_linked_by_hand(state):
    apart = make_series(Role.DWI, frame_of_reference="9.9")
    state.open(make_study(make_series(Role.ADC), make_series(), apart))
    assert links(state) == [Link.LINKED, Link.LINKED, Link.NONE]
    state.step(2)
    assert list(indices(state)) == [9, 9, 7]
    state.toggle_link(state.panes[2])
    state.step(1)
    assert links(state) == [Link.LINKED, Link.LINKED, Link.BY_HAND]
    assert list(indices(state)) == [10, 10, 8]


def test_uncalibrated_series_are_neither_linked_nor_reoriented(state):
    grid = make_grid(axes=-np.eye(3), tilt=(0, 0, 0))
    state.open(make_study(make_series(Role.ADC, grid, calibrated=False), make_series()))
    assert links(state)[0] is Link.NONE
    assert state.panes[0].stack.upright is grid


def test_an_earlier_study_hangs_below_and_links_as_a_whole(state):
    state.open(make_study())
    state.show_earlier(earlier := make_study(key="earlier"))
    assert [pane.stack.study is earlier for pane in state.shown] == [False] * 3 + [True] * 3
    assert links(state)[3:] == [Link.NONE] * 3
    state.toggle_link(state.panes[4])
    assert links(state)[3:] == [Link.BY_HAND] * 3
    before = indices(state)
    state.step(3)
    assert (indices(state) > before).all()
    state.drop(earlier.chosen[Role.T2], state.panes[1])
    assert not state.could_choose(state.panes[1])
    state.show_earlier(None)
    assert state.layout == 3
    assert all(pane.stack is None or pane.stack.study is state.study for pane in state.panes)


def test_opening_a_study_keeps_nothing_of_the_last(state):
    state.open(first := make_study(), Findings(lesions=(Lesion(number=1),)))
    state.show_earlier(make_study(key="earlier"))
    state.overlays.set_heatmaps({first.series[1]: blob(first.series[1].grid)}, 0.25)
    state.add_lesion()
    edits = []
    state.history.edited.connect(edits.append)
    state.open(second := make_study(key="b"))
    state.history.undo()
    state.jump_to(MARKER, first.series[1])
    assert (state.earlier, state.layout, state.overlays.heatmaps, edits) == (None, 3, {}, [])
    assert state.history.current == Findings()
    assert all(pane.stack is None or pane.stack.study is second for pane in state.panes)
    with pytest.raises(ValueError, match="Another study"):
        state.update_study(first)


def test_a_new_choice_is_hung_and_the_view_is_kept(state):
    state.open(study := make_study())
    state.step(3)
    cursor = state.panes[2].cursor
    low = replace(study.series[3])
    series = (*study.series[:3], low)
    state.update_study(replace(study, series=series, chosen={**study.chosen, Role.DWI: low}))
    assert state.panes[2].stack.series is low
    assert np.array_equal(state.panes[2].cursor, cursor)
    assert all(pane.stack.study is state.study for pane in state.shown)


def test_further_panes_start_with_t2_in_other_planes(state):
    scout, across = make_series(Role.OTHER), make_series(grid=make_grid(axes=SAGITTAL), key="sag")
    state.open(make_study(scout, *make_study().series, across))
    assert [pane.stack and pane.stack.series for pane in state.panes[3:]] == [across, scout, None]
    state.open(make_study(scout))
    assert state.panes[1].stack.series is scout


def test_a_point_in_a_gap_or_beyond_the_slices_is_not_claimed(state):
    grid = make_grid((4, 20, 20), uneven=(0, 1, 3, 4))
    state.open(make_study(make_series(grid=grid)))
    stack = state.panes[1].stack
    points = [grid.affine[:3] @ (step, 5, 5, 1) for step in (1.3, 2, 3, 6)]
    assert [stack.slice_showing(point) for point in points] == [1, None, 2, None]
    assert stack.miss(points[3]) == pytest.approx(8)
    assert stack.value_at(points[1]) is None


def test_each_preset_gives_its_own_window(state, view_of):
    state.open(study := make_study())
    state.jump_to(MARKER, study.series[1])
    stack, windows = view_of(1).sight.stack, set()
    for name in PRESETS:
        state.apply_preset(name)
        windows.add(stack.window)
    assert len(windows) == len(PRESETS)


def test_a_computed_image_is_offered_among_the_b_values_and_named_so(state):
    high = make_series(Role.DWI, key="high", b_value=1400, family="dwi", computed=True)
    state.open(make_study(offered=(high,)))
    state.activate(state.panes[2])
    state.step_variant(1)
    assert series_title(state.active.stack.series) == "DWI b1400 computed"


def test_a_study_without_t2_starts_on_a_pane_with_images_and_a_lone_series_fills_the_area(state):
    state.open(make_study(make_series(Role.ADC), make_series(Role.DWI)))
    assert (state.active.role, len(state.shown)) == (Role.DWI, 3)
    state.set_layout(1)
    assert state.shown == [state.panes[2]]
    state.set_layout(3)
    state.open(make_study(make_series(Role.ADC)))
    assert state.shown == [state.panes[0]]


@pytest.mark.parametrize(
    ("fields", "offered"), [({}, True), ({"barred": "a T1"}, False), ({"calibrated": False}, False)]
)
def test_a_pane_offers_only_what_the_network_can_read(state, fields, offered):
    other = make_series(Role.OTHER, **fields)
    state.open(make_study(make_series(Role.T2), other))
    state.show(other, state.panes[1])
    assert state.could_choose(state.panes[1]) is offered
