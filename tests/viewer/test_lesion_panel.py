import numpy as np
import pytest
from PySide6.QtCore import Qt

from study.findings import Findings, Site
from study.series import Role
from study.volume import Volume
from tests.viewer.phantoms import MARKER, blob, make_grid, make_series, make_study
from tests.viewer.screen import LEFT, drag
from viewer.lesion_panel import LesionPanel
from viewer.state import Tool

ELSEWHERE = np.array([-20.0, 15.0, -10.0])


@pytest.fixture
def panel(state, shown):
    state.open(make_study())
    return shown(LesionPanel(state), 320, 1000)


def texts(section):
    return [section.list.item(row).text() for row in range(section.list.count())]


def click_row(qtbot, section, row):
    middle = section.list.visualItemRect(section.list.item(row)).center()
    qtbot.mouseClick(section.list.viewport(), LEFT, pos=middle)


def choose(choice, row):
    choice.setCurrentIndex(row)
    choice.activated.emit(row)


def test_the_diagram_puts_the_patients_right_on_the_left(state, panel):
    panel.lesions.buttons["Add"].click()
    diagram = panel.editor.diagram
    places = {
        (0.15, 0.5): Site.RIGHT_WALL,
        (0.675, 0.63): Site.LEFT_ORIFICE,
        (0.5, 0.25): Site.DOME,
    }
    for place, site in places.items():
        drag(diagram, np.multiply(place, diagram.width()))
        assert state.history.current.lesions[0].site is site
    assert texts(panel.lesions) == ["L1  Dome"]


def test_a_score_is_proposed_and_only_the_reader_makes_it_final(state, panel):
    state.add_lesion()
    choose(panel.editor.categories[0], 3)
    choose(panel.editor.categories[1], 4)
    assert "VI-RADS 4 proposed" in texts(panel.lesions)[0]
    assert "differ" in panel.editor.proposal.text()
    assert state.history.current.lesions[0].final is None
    choose(panel.editor.final, 3)
    assert texts(panel.lesions)[0].endswith("VI-RADS 3")
    state.history.undo()
    assert panel.editor.final.value is None


def test_a_click_returns_to_a_lesion_and_to_a_key_image(state, panel, view_of, qtbot):
    pane, t2 = state.panes[1], state.study.chosen[Role.T2]
    state.jump_to(MARKER, t2)
    state.add_lesion()
    state.hanging.zoom(pane, 2, MARKER)
    state.set_window(view_of(1).sight.stack, (50, 300))
    state.add_key_image()
    kept = view_of(1).sight
    state.go_to_slice(0)
    state.reset_view()
    state.show(state.study.series[3])
    click_row(qtbot, panel.lesions, 0)
    assert pane.stack.series is t2
    assert pane.cursor == pytest.approx(MARKER)
    state.go_to_slice(0)
    click_row(qtbot, panel.key_images, 0)
    assert view_of(1).sight.to_patient((9, 9)) == pytest.approx(kept.to_patient((9, 9)))
    assert pane.stack.window == (50, 300)
    panel.key_images.buttons["Delete"].click()
    assert state.history.current.key_images == ()


def test_hot_spots_become_findings_only_when_accepted(state, panel, qtbot):
    adc, t2 = state.study.series[:2]
    two = np.maximum(blob(t2.grid).values, blob(t2.grid, ELSEWHERE, strength=0.6).values)
    heatmaps = {t2: Volume(two, t2.grid), adc: blob(adc.grid, strength=0.7)}
    state.overlays.set_heatmaps(heatmaps, 0.25)
    spots = panel.candidates
    qtbot.waitUntil(spots.isVisible)
    assert len(texts(spots)) == 2
    assert state.history.current == Findings()
    for button in ("Accept", "Dismiss"):
        click_row(qtbot, spots, 0)
        spots.buttons[button].click()
    findings = state.history.current
    (lesion,) = findings.lesions
    assert lesion.from_heatmap
    assert lesion.point == pytest.approx(MARKER, abs=2.1)
    assert findings.dismissed[0] == pytest.approx(ELSEWHERE, abs=2.1)
    assert texts(spots) == []
    state.history.undo()
    assert len(texts(spots)) == 1
    state.overlays.set_concealed(True)
    assert not spots.isVisible()


def test_typing_is_saved_at_once_and_undone_as_one(state, panel, qtbot):
    saved = []
    state.history.edited.connect(saved.append)
    qtbot.keyClicks(panel.impression, "<b>T2")
    assert [findings.impression for findings in saved[-2:]] == ["<b>T", "<b>T2"]
    state.history.undo()
    assert panel.impression.toPlainText() == ""


def test_undo_in_a_field_cannot_bring_back_another_patients_text(state, panel, qtbot):
    state.add_lesion()
    fields = panel.impression, panel.editor.note
    for field in fields:
        qtbot.keyClicks(field, "first")
        field.selectAll()
        qtbot.keyClick(field, Qt.Key.Key_Delete)
    state.open(make_study(key="b"))
    state.add_lesion()
    for field in fields:
        field.undo()
    assert (panel.impression.toPlainText(), panel.editor.note.text()) == ("", "")


def test_a_region_on_a_dynamic_scan_gets_its_curve(state, panel, view_of, qtbot):
    grid, curve = make_grid(), [(0, 100), (30, 400), (60, 350)]
    phases = [
        make_series(Role.DCE, grid, np.full(grid.shape, mean), key=f"{at}", family="d", seconds=at)
        for at, mean in curve
    ]
    state.open(make_study(*reversed(phases)))
    state.set_tool(Tool.ELLIPSE)
    drag(view_of(1).viewport(), (150, 200), (200, 260))
    qtbot.waitUntil(lambda: panel.curve.points == curve)
    assert panel.curve.isVisible()
    assert not panel.curve.grab().isNull()
