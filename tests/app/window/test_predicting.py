import shutil
import threading

import pytest

from inference.engine import Engine
from models.card import WEIGHTS_FILE
from study.series import Frame, Role
from study.simulation.cystoscopy import simulate_frame
from tests.app.window.reader import wait_for
from tests.networks import mri_weights


def test_an_edit_is_scored_without_reading_the_images_again(reading, monkeypatch):
    monkeypatch.delattr(Engine, "read_mri")
    before = reading.session.current_mri
    reading.enter(t_stage="T1")
    after = reading.session.current_mri
    assert after.record.t_stage == "T1" and after.score != before.score
    assert reading.window.panel.gates.result is after


def test_a_study_with_one_sequence_gets_a_result_that_names_the_rest(reader, ward):
    reader.drop(ward / "p1" / "t2")
    assert reader.session.current_mri.score is not None
    assert "ADC, DWI" in reader.window.panel.mri.notes.text()


def test_cancelling_gives_no_result_until_asked_again(reader, ward, hold):
    reader.drop(ward / "p1", settle=False)
    hold.wait_until_reached()
    reader.window.status.cancel.click()
    hold.released.set()
    reader.window.predicting.worker.wait()
    reader.settle()
    panel = reader.window.panel.mri
    assert reader.session.mri is None and panel.status.text() == "Not run."
    panel.button.click()
    reader.settle()
    assert panel.value.text() and not panel.status.text()


def test_a_result_that_arrives_after_the_next_patient_is_dropped(reader, ward, hold):
    seen = []
    reader.session.results_changed.connect(lambda: seen.append(reader.session.mri))
    reader.drop(ward / "p1", settle=False)
    hold.wait_until_reached()
    reader.drop(ward / "p2", settle=False)
    wait_for(lambda: reader.window.name.text() == "Test P2")
    hold.released.set()
    reader.settle()
    (result,) = filter(None, seen)
    assert result.sequences[Role.T2].series is reader.session.study.chosen[Role.T2]


def test_closing_in_mid_run_waits_for_the_worker(reader, ward, hold):
    reader.drop(ward / "p1", settle=False)
    hold.wait_until_reached()
    threading.Timer(0.05, hold.released.set).start()
    reader.close()
    assert not any(thread.name.startswith("networks") for thread in threading.enumerate())
    assert reader.session.mri is None


def test_a_result_of_other_series_is_marked_outdated(reader, ward, hold):
    hold.released.set()
    reader.drop(ward / "p1")
    hold.released.clear()
    low = next(series for series in reader.session.study.series if series.b_value == 50)
    reader.state.drop(low, reader.state.panes[2])
    panel = reader.window.panel
    assert "Outdated" in panel.mri.status.text() and not panel.mri.value.isEnabled()
    assert not reader.state.overlays.heatmaps and not panel.gates.isVisible()
    assert reader.session.prediction("cpu") is None
    hold.released.set()
    reader.settle()
    assert panel.mri.value.isEnabled() and len(reader.state.overlays.heatmaps) == 3


def test_damaged_weights_give_a_message_and_no_number(sit_down, ward, weights, tmp_path):
    damaged = shutil.copytree(weights[0], tmp_path / "damaged")
    (damaged / WEIGHTS_FILE).write_bytes((damaged / WEIGHTS_FILE).read_bytes()[:-9])
    reader = sit_down(weights=[damaged, weights[1]])
    reader.drop(ward / "p1")
    panel = reader.window.panel.mri
    assert WEIGHTS_FILE in panel.status.text() and not panel.value.text()
    assert reader.state.study.patient.id == "P1"


def test_trained_weights_replace_the_result_and_bad_ones_do_not(reading, tmp_path):
    before = reading.session.current_mri
    reading.command("Load trained weights…")
    reading.pick(tmp_path)
    assert "card" in reading.window.notice.text and reading.session.current_mri is before

    (tmp_path / "own").mkdir()
    mri_weights(tmp_path / "own", name="Own cohort", attributes={"hospitalizations": (1, 9)})
    reading.command("Load trained weights…")
    reading.pick(tmp_path / "own")
    assert reading.session.current_mri.card.name == "Own cohort"
    assert reading.form.captions["hospitalizations"].text() == "Hospital stays"
    assert reading.form.captions["age"].text().endswith("°")


def test_a_fall_back_to_the_cpu_is_announced(reader, ward, monkeypatch):
    read_mri = Engine.read_mri

    def fall_back(engine, study, progress):
        engine.notice = "The GPU ran out of memory."
        return read_mri(engine, study, progress)

    monkeypatch.setattr(Engine, "read_mri", fall_back)
    reader.drop(ward / "p1")
    assert reader.window.notice.text == "The GPU ran out of memory."


def test_a_video_is_sampled_and_a_frame_kept_between_the_samples_is_read_too(
    reading, ward, tmp_path
):
    cv2 = pytest.importorskip("cv2")
    video = cv2.VideoWriter(
        str(tmp_path / "scope.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (350, 350)
    )
    picture = simulate_frame(1)[..., ::-1].copy()
    for _ in range(12):
        video.write(picture)
    video.release()
    reading.drop(tmp_path / "scope.avi")
    reading.answer("Add to this study")

    def read():
        return sorted(frame.index for frame in reading.state.overlays.marks)

    assert read() == [0, 5, 10]
    view = reading.window.pages.cystoscopy
    view.show_frame(Frame(reading.session.study.clips[0], 7))
    view.keep.click()
    wait_for(lambda: read() == [0, 5, 7, 10])
    reading.drop(ward / "p2")
    reading.drop(ward / "p1")
    assert read() == [0, 5, 7, 10]


def test_read_first_hides_results_for_each_study_until_asked(reader, ward):
    panel = reader.window.panel
    reader.command("Read first: hide results until asked")
    for patient in ("p1", "p2"):
        reader.drop(ward / patient)
        assert not (panel.mri.value.text() or panel.gates.isVisible() or panel.evidence.isVisible())
        assert not reader.state.overlays.heatmaps
        assert not reader.window.menus.actions["Go to the hottest slice"].isEnabled()
        panel.mri.button.click()
        assert panel.mri.value.text() and panel.gates.isVisible() and reader.state.overlays.heatmaps


def test_an_unexpected_error_reaches_the_reader_but_its_text_not_the_log(
    reader, ward, monkeypatch, caplog
):
    def fail(engine, study, progress):
        raise RuntimeError(study.patient.name)

    monkeypatch.setattr(Engine, "read_mri", fail)
    reader.drop(ward / "p1")
    assert "RuntimeError" in reader.window.panel.mri.status.text()
    assert "RuntimeError" in caplog.text and "P1" not in caplog.text
