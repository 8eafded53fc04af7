"""From files to a PDF, through the real window and the bundled weights."""

import numpy as np
import pytest
from pypdf import PdfReader

from app.window.pages import Page
from inference.results import FAINT, MapKind
from study.series import SEQUENCES, Role
from tests.app.window.reader import text_of, wait_for
from tests.real_data import DATA, needs_real_data


def hung(reader):
    return [pane.stack.series for pane in reader.state.shown]


def pixels(widget):
    image = widget.grab().toImage()
    return np.array(image.constBits()).reshape(image.height(), -1, 4)[..., :3].astype(int)


def check_mri(reader):
    window = reader.window
    assert [series.role for series in hung(reader)] == list(SEQUENCES)
    wait_for(lambda: window.pages.area.settled)
    assert all(pixels(frame.view).std() > 8 for frame in window.pages.area.frames.values())
    result = reader.session.current_mri
    assert window.panel.mri.value.text() == f"{result.score:.2f}"
    assert window.panel.gates.isVisible() and window.panel.gates.result is result
    assert set(result.gates) == {"ADC", "T2", "DWI", "clinical"}
    assert "CPU" in window.status.device.text()
    for kind, key in ((MapKind.ATTENTION, "A"), (MapKind.GRAD_CAM, "G")):
        window.pages.area.setFocus()
        reader.press(key)
        drawn = reader.state.overlays.heatmaps
        assert drawn == {s: result.sequences[s.role].heatmaps[kind].volume for s in hung(reader)}


@needs_real_data
def test_a_real_study_is_read_and_reported(sit_down, tmp_path):
    reader = sit_down(weights=())
    window = reader.window
    reader.press("Ctrl+Shift+O")
    reader.pick(DATA / "pelvis-dicom" / "ProstateX-0002.zip")
    check_mri(reader)
    assert hung(reader)[2].b_value == 800
    assert (window.name.text(), reader.form.fields["age"].text()) == ("ProstateX-0002", "61")

    before = reader.session.current_mri
    reader.enter(tumor_size_cm="3,2", tumor_count="3", t_stage="T1", grade_1973="G3", cis="no")
    reader.enter(prior_recurrences_per_year="0", very_high_risk_features="no")
    after = reader.session.current_mri
    assert not window.predicting.running
    assert after.score != before.score and after.record.tumor_size_cm == 3.2
    assert "38% (95% CI 35–41)" in window.panel.risk.eortc.values.text()

    reader.drop(*sorted((DATA / "cystoscopy").rglob("*.jpg"))[::400])
    assert "ProstateX-0002" in reader.answer("Add to this study")
    assert window.pages.current is Page.CYSTOSCOPY
    marks = reader.state.overlays.marks
    assert len(marks) == 4
    assert all(0 <= mark.cancer <= 1 and mark.heatmap is not None for mark in marks.values())
    assert window.panel.frame.value.text() in marks[window.pages.cystoscopy.frame].label

    reader.save_report(reader.preview(), tmp_path / "report.pdf")
    text = text_of(tmp_path / "report.pdf")
    for expected in ("ProstateX-0002", "3.2 cm", f"{after.score:.2f}", "Probability of cancer"):
        assert expected in text
    assert sum(len(page.images) for page in PdfReader(tmp_path / "report.pdf").pages) >= 8


def test_the_demo_is_read_and_reported(sit_down, frames, tmp_path):
    reader = sit_down(weights=())
    window = reader.window
    reader.command("Open the simulated study")
    reader.settle()
    check_mri(reader)
    assert "Simulated" in window.name.text()
    assert reader.session.record.t_stage is not None

    t2 = reader.session.study.chosen[Role.T2]
    heatmap = window.results.heatmaps[t2]
    assert heatmap.strength >= FAINT
    reader.press("Home")
    reader.press("J")
    assert reader.state.active.index == pytest.approx(t2.grid.to_index(heatmap.peak)[0], abs=0.5)
    view = window.pages.area.frames[reader.state.active].view
    wait_for(lambda: window.pages.area.settled)
    heated = pixels(view)
    reader.press("H")
    assert (np.ptp(heated, axis=2) > 30).sum() > (np.ptp(pixels(view), axis=2) > 30).sum() + 100

    reader.drop(*frames)
    reader.answer("Add to this study")
    assert len(reader.state.overlays.marks) == 3
    reader.save_report(reader.preview(), tmp_path / "demo.pdf")
    text = text_of(tmp_path / "demo.pdf")
    assert "Simulated" in text and f"{reader.session.current_mri.score:.2f}" in text
