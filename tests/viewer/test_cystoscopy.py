from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from models.scope import find_scope
from study.errors import InputError
from study.findings import Site
from study.series import Frame
from tests.viewer.phantoms import make_clip, make_study
from tests.viewer.screen import drag, middle_of, pixels_of, turn_wheel
from viewer.cystoscopy import CystoscopyView
from viewer.overlays import FrameMark


@pytest.fixture
def page(state, shown):
    return shown(CystoscopyView(state, find_scope), 900, 600)


@pytest.fixture
def colour(page, qtbot):
    """Of the large view, once it shows the current frame."""

    def look():
        qtbot.waitUntil(lambda: page.picture.frame == page.frame)
        return tuple(pixels_of(page.picture)[200, 300])

    return look


def mark(state, cancers, **fields):
    marks = {frame: FrameMark(label="x", cancer=p, **fields) for frame, p in cancers.items()}
    state.overlays.add_frame_marks(marks, 0.25)


def test_frames_are_shown_in_true_colour_and_leave_with_their_study(state, page, colour):
    state.open(make_study(clips=(make_clip("a"), make_clip("b", (10, 180, 90)))))
    assert colour() == (200, 40, 30)
    turn_wheel(page.picture, -120)
    assert colour() == (10, 180, 90)
    state.open(make_study(key="b"))
    assert page.frame is None
    assert page.filmstrip.entries == []
    assert pixels_of(page.picture)[100, 300].max() == 0


def test_added_frames_do_not_move_the_reader(state, page):
    state.open(study := make_study(clips=(make_clip("a"), make_clip("b"))))
    page.filmstrip.step(1)
    state.update_study(replace(study, clips=(make_clip("c"), *study.clips)))
    assert page.frame.clip.key == "b"
    assert page.filmstrip.currentIndex().row() == 2


def test_sorting_by_suspicion_tells_nothing_while_results_are_concealed(state, page):
    def order():
        return "".join(entry.frame.clip.key for entry in page.filmstrip.entries)

    a, b, c, video = clips = (*map(make_clip, "abc"), make_clip("v", frames=9, frames_per_second=3))
    state.open(make_study(clips=clips))
    mark(state, {Frame(a): None, Frame(b): 0.2, Frame(c): 0.9, Frame(video): 0.1})
    page.sort.click()
    assert (order(), page.frame) == ("cbva", Frame(c))
    mark(state, {Frame(video, 6): 0.5})
    assert order() == "cvba"
    state.overlays.set_concealed(True)
    assert (order(), page.frame) == ("abcv", Frame(c))


def test_the_heatmap_is_stretched_over_its_box_beside_the_original(state, page, colour):
    state.open(make_study(clips=(clip := make_clip("a", (0, 0, 90)),)))
    colour()
    coarse = np.zeros((5, 5), np.float32)
    coarse[1, 3] = 1
    mark(state, {Frame(clip): 0.9}, heatmap=coarse, box=(20, 10, 70, 60))
    pixels = pixels_of(page.picture)[:, :-40]
    pixels[:25] = 0
    half = page.picture.width() / 2 - 2
    scale = half / 80
    expected = (half + 4 + 55 * scale, page.picture.height() / 2 + (25 - 30) * scale)
    hot = pixels[..., 0] > 40
    assert middle_of(hot) == pytest.approx(expected, abs=1.5)
    assert tuple(pixels[200, 300]) == (0, 0, 90)


def test_a_video_plays_to_its_end(state, page, colour, qtbot):
    state.open(make_study(clips=(make_clip("v", frames=20, frames_per_second=100),)))
    qtbot.keyClick(page.picture, Qt.Key.Key_Space)
    assert page.play.text() == "Pause"
    qtbot.waitUntil(lambda: page.play.text() == "Play")
    assert colour() == (200, 40, 30 + 19)


def test_any_frame_of_a_video_is_kept_with_its_site(state, page, colour, qtbot):
    state.open(make_study(clips=(video := make_clip("v", frames=101, frames_per_second=25),)))
    mark(state, {Frame(video, 12): 0.1, Frame(video, 84): 0.8})
    page.peak.click()
    assert colour()[2] == 30 + 84
    drag(page.timeline, (page.timeline.width() / 2, 20))
    qtbot.keyClick(page.picture, Qt.Key.Key_Right)
    assert page.frame == Frame(video, 51)
    with qtbot.waitSignal(page.mark_wanted) as wanted:
        page.keep.click()
    assert wanted.args == [Frame(video, 51)]
    page.site.show_value(Site.DOME)
    page.site.chosen.emit()
    (note,) = state.history.current.frames
    assert (note.frame_key, note.site, note.kept) == ("v#51", Site.DOME, True)
    assert [entry.frame.index for entry in page.filmstrip.entries] == [0, 51]
    assert page.frame == Frame(video, 51)


def test_an_unreadable_frame_costs_only_itself(state, page, colour, qtbot):
    def fail(index):
        raise InputError("b.png", "it is truncated")

    state.open(make_study(clips=(make_clip("a"), replace(make_clip("b"), read=fail))))
    colour()
    page.filmstrip.step(1)
    qtbot.waitUntil(lambda: "truncated" in page.picture.message)
    assert page.picture.frame is None
    page.filmstrip.step(-1)
    assert colour() == (200, 40, 30)


def test_hiding_identity_blacks_out_text_around_a_frame_that_no_network_has_read(
    state, page, colour, qtbot
):
    rows, columns = np.mgrid[:360, :640]
    capture = np.zeros((360, 640, 3), np.uint8)
    capture[np.hypot(rows - 180, columns - 380) < 170] = (200, 40, 30)
    capture[20:45, 10:150] = capture[12:30, 212:240] = (0, 255, 0)

    def shows(widget, wanted):
        return (np.abs(pixels_of(widget).astype(int) - wanted).max(axis=2) < 30).any()

    def seen():
        parts = page.picture, page.filmstrip
        qtbot.waitUntil(lambda: all(shows(part, (200, 40, 30)) for part in parts))
        return [shows(part, (0, 255, 0)) for part in parts]

    state.open(make_study(clips=(replace(make_clip("a"), read=lambda index: capture),)))
    assert seen() == [True, True]
    state.set_identity_hidden(True)
    assert not shows(page, (0, 255, 0))
    assert seen() == [False, False]
    state.set_identity_hidden(False)
    assert seen() == [True, True]
