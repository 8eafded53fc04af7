"""Seeded readers who do anything at any time. An error in any handler fails the test."""

import random
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from models.scope import find_scope
from study.findings import Findings
from study.series import Role
from tests.viewer.phantoms import SAGITTAL, blob, make_clip, make_grid, make_series, make_study
from tests.viewer.screen import drag
from viewer.cystoscopy import CystoscopyView
from viewer.lesion_panel import LesionPanel
from viewer.overlays import FrameMark
from viewer.series_strip import SeriesStrip
from viewer.state import LAYOUTS, PRESETS, Tool


def varied_study(key):
    odd = (
        make_series(grid=make_grid((9, 40, 30), axes=SAGITTAL), key=f"{key}-sag"),
        make_series(Role.OTHER, make_grid((1, 30, 50)), key=f"{key}-flat", calibrated=False),
        make_series(Role.OTHER, make_grid((3, 9, 9), uneven=(0, 1, 5)), key=f"{key}-gap"),
    )
    usual = [make_series(role, key=f"{key}-{role}") for role in (Role.ADC, Role.T2)]
    clips = make_clip(f"{key}-still"), make_clip(f"{key}-video", frames=30, frames_per_second=10)
    return make_study(*usual, *odd, key=key, clips=clips)


@pytest.mark.parametrize("seed", range(2))
def test_nothing_of_one_study_reaches_another(state, area, view_of, shown, seed):
    chance = random.Random(seed)
    studies = [varied_study(key) for key in "abc"]
    heatmaps = {one: blob(one.grid) for study in studies for one in study.series}
    page, panel = (
        shown(CystoscopyView(state, find_scope), 500, 400),
        shown(LesionPanel(state), 300, 600),
    )
    strip = shown(SeriesStrip(state), 124, 400)
    stored = {study.key: Findings() for study in studies}
    state.history.edited.connect(lambda findings: stored.update({state.study.key: findings}))

    def open_one(study):
        state.open(study, stored[study.key])

    def scribble(button):
        state.set_tool(chance.choice(list(Tool)))
        view = view_of(state.panes.index(chance.choice(state.shown)))
        places = [(chance.uniform(-20, 300), chance.uniform(-20, 300)) for _ in range(4)]
        drag(view.viewport(), *places[: chance.randint(1, 4)], button=button)

    def mark(study):
        state.overlays.set_heatmaps({one: heatmaps[one] for one in study.series}, 0.25)
        marks = {frame: FrameMark(label="x", cancer=chance.random()) for frame in study.frames()}
        state.overlays.add_frame_marks(marks, 0.25)

    def some(act, options):
        return lambda: act(chance.choice(list(options() if callable(options) else options)))

    def revisit():
        findings = state.history.current
        for item in (*findings.lesions[-1:], *findings.drawn[-1:], *findings.key_images[-1:]):
            state.return_to(item)

    acts = [
        some(open_one, studies),
        some(mark, studies),
        some(state.show_earlier, lambda: [None, *(s for s in studies if s is not state.study)]),
        some(state.set_layout, LAYOUTS),
        some(state.apply_preset, PRESETS),
        some(state.show, lambda: [stack.series for stack in strip.stacks]),
        some(state.step, (-9, -1, 1, 9)),
        some(state.overlays.set_concealed, (False, True)),
        some(page.filmstrip.step, (-1, 1)),
        some(scribble, (Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton)),
        *[partial(scribble, Qt.MouseButton.LeftButton)] * 6,
        *(state.toggle_link, state.toggle_maximised, state.reset_view, state.cancel, revisit),
        *(state.add_lesion, state.add_key_image, state.delete_selected),
        *(state.history.undo, state.history.redo, page.toggle_playing),
        *(page.keep.click, page.sort.click, panel.lesions.buttons["Delete"].click),
    ]
    open_one(studies[0])
    for _ in range(300):
        chance.choice(acts)()
        QApplication.processEvents()
        for frame in area.frames.values():
            sight = frame.view.sight
            assert sight is None or sight.stack.study in (state.study, state.earlier)
        assert page.picture.frame is None or page.picture.frame.clip in state.study.clips
    state.close()

    assert any(findings.measurements for findings in stored.values())
    for key, findings in stored.items():
        placed = (*findings.measurements, *findings.lesions, *findings.key_images)
        sources = [item.series_key for item in placed] + [n.frame_key for n in findings.frames]
        assert all(source.startswith(key) for source in sources if source)
