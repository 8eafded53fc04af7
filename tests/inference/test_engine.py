"""The engine's behaviour, on tiny networks with random weights."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from benchmarks.phantom import phantom_study
from inference import engine as engine_module
from inference.engine import OUT_OF_MEMORY, Engine
from inference.results import MapKind
from inference.scoring import shapley_value
from inference.wording import percent, word_frame, word_mri
from models.card import Calibration, Figure
from models.h_cnn_vit import DualPath, HCnnVit
from models.weights import save_weights
from study.clinical import ClinicalRecord
from study.errors import InputError
from study.progress import Cancelled
from study.series import Clip, Frame, Role, Study
from study.simulation.cystoscopy import simulate_frame
from study.volume import Grid, Reorientation, Volume
from tests.networks import MRI_CARD, TINY_MRI, frame_weights, mri_weights

RECORD = ClinicalRecord(age=67, sex="male", t_stage="T1")


@pytest.fixture(scope="module")
def study():
    return phantom_study()


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    make = tmp_path_factory.mktemp
    return Engine("cpu", [mri_weights(make("mri")), frame_weights(make("frames"))])


def only(study, role, **changes):
    series = replace(study.chosen[role], **changes)
    return replace(study, series=(series,), chosen={role: series})


def test_a_whole_study_has_gates_maps_and_contributions_that_add_up(engine, study):
    result = engine.predict(study, RECORD).mri
    assert list(result.gates) == ["ADC", "T2", "DWI", "clinical"] and result.missing == ()
    assert sum(result.gates.values()) == pytest.approx(1)
    assert result.baseline + sum(result.contributions.values()) == pytest.approx(result.score)
    for role, sequence in result.sequences.items():
        assert sum(sequence.path_gates.values()) == pytest.approx(1)
        for kind in MapKind:
            assert sequence.heatmaps[kind].volume.values.shape == study.chosen[role].grid.shape


def test_shapley_values_are_the_mean_gain_over_every_order():
    worth = np.random.default_rng(0).uniform(size=16).tolist()
    gains = []
    for order in itertools.permutations(range(4)):
        before = sum(1 << player for player in order[: order.index(2)])
        gains.append(worth[before | 4] - worth[before])
    assert shapley_value(worth, 2) == pytest.approx(np.mean(gains))


def test_an_edit_of_the_form_runs_no_image_branch(engine, study, monkeypatch):
    scorer = engine.read_mri(study)
    monkeypatch.delattr(DualPath, "forward")
    assert scorer(RECORD).score != scorer(replace(RECORD, age=90)).score
    assert scorer(replace(RECORD, age=90)).outside_training == ("age",)


def test_what_is_missing_is_named_and_left_out_of_the_gate(engine, study):
    result = engine.predict(only(study, Role.T2), ClinicalRecord(hospitalizations=None)).mri
    assert result.missing == ("ADC", "DWI", "age", "sex", "t_stage")
    assert result.gates == {"T2": 1.0}
    assert "Made without ADC, DWI, age, sex, T stage." in word_mri(result).notes


def damaged():
    raise InputError("t2.nii", "is cut short")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"grid": Grid((20, 384, 384), np.eye(4))}, "sagittal"),
        ({"description": "t2_localizer"}, "localiser"),
        ({"body_part": "BRAIN"}, "brain"),
        ({"calibrated": False}, "no position"),
        ({"read": lambda: np.zeros((20, 384, 384), np.float32)}, "blank"),
        ({"read": damaged}, "t2.nii: is cut short"),
    ],
)
def test_unsuitable_input_gets_a_reason_and_no_number(engine, study, changes, reason):
    result = engine.predict(only(study, Role.T2, **changes), RECORD).mri
    assert result.score is None and not result.gates and reason in result.withheld
    assert word_mri(result).value == "No result"


def test_cancelling_stops_between_branches(engine, study):
    def cancel(what, done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        engine.read_mri(study, cancel)


@pytest.mark.parametrize("branches", ["stacked", "conditional"])
def test_the_papers_other_branchings_predict_with_a_sequence_missing(tmp_path, study, branches):
    weights = mri_weights(tmp_path, replace(TINY_MRI, branches=branches))
    result = Engine("cpu", [weights]).predict(only(study, Role.DWI), RECORD).mri
    assert 0 < result.score < 1 and list(result.sequences) == [Role.DWI]


def test_a_percentage_needs_a_calibration_for_recurrence_and_its_sequences(tmp_path, engine, study):
    assert "%" not in word_mri(engine.predict(study, RECORD).mri).value
    calibration = Calibration("recurrence", 212, {"recurrence_slope": 0, "recurrence_intercept": 1})
    weights = mri_weights(tmp_path, calibration=calibration, results=(Figure("AUC", 0.71),))
    calibrated = Engine("cpu", [weights])
    wording = word_mri(calibrated.predict(study, RECORD).mri)
    assert wording.value == "73%" and wording.notes[0] == "Calibrated on 212 patients. AUC: 0.71."
    assert calibrated.predict(only(study, Role.T2), RECORD).mri.probability is None
    assert (percent(0.001), percent(0.999)) == ("<1%", ">99%")


def brightness_network():
    """Weights under which the score rises with brightness, so Grad-CAM must mark what is bright."""
    network = HCnnVit(replace(TINY_MRI, size=256, local_gate=False, global_gate=False))
    for name, parameter in network.named_parameters():
        if ".vit." not in name:
            parameter.data.fill_(0 if name.endswith("bias") else 1 / parameter[0].numel())
    return network


@pytest.mark.parametrize("turn", [Reorientation(False, ()), Reorientation(True, (0, 2))])
def test_grad_cam_marks_a_marker_in_an_oblique_anisotropic_volume(tmp_path, turn):
    affine = np.eye(4)
    tilt = Rotation.from_euler("xyz", [-30, 10, 15], degrees=True).as_matrix()
    affine[:3] = np.column_stack([tilt @ np.fliplr(np.diag([1.3, 0.8, 4.5])), [-60, 20, 300]])
    grid = Grid((18, 160, 120), affine)
    marker, grid = grid.to_patient((12, 37, 88)), grid.reoriented(turn)
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    values = 3000 * np.exp(-((np.linalg.norm(points - marker, axis=-1) / 10) ** 2))
    save_weights(brightness_network(), {}, MRI_CARD, tmp_path)
    study = Study.of({Role.ADC: Volume(values.astype(np.float32), grid)})

    result = Engine("cpu", [tmp_path]).predict(study, ClinicalRecord()).mri
    heatmap = result.sequences[Role.ADC].heatmaps[MapKind.GRAD_CAM]
    hottest = points.reshape(-1, 3)[heatmap.volume.values.argmax()]
    assert np.linalg.norm(heatmap.peak - marker) < 0.5 and np.allclose(hottest, heatmap.peak)


def test_each_frame_keeps_its_own_answer_among_refused_ones(engine):
    pictures = [simulate_frame(seed, tumour=True) for seed in range(6)]
    pictures[1] = pictures[1] * 0

    def read(index):
        return damaged() if index == 3 else pictures[index]

    frames = [Frame(Clip(key="a", file="a", read=read, shape=(6, 350, 350)), i) for i in range(6)]
    results = list(engine.classify(frames))
    assert [result.frame for result in results] == frames
    assert [result.cancer is None for result in results] == [False, True, False, True, False, False]
    (alone,) = engine.classify(frames[2:3])
    assert alone.cancer == pytest.approx(results[2].cancer, abs=1e-3)
    assert sum(alone.probabilities.values()) == pytest.approx(1)
    assert "%" not in word_frame(alone).value


def test_a_gpu_out_of_memory_gives_way_to_the_cpu(tmp_path, study, monkeypatch):
    real = engine_module.MriReader

    def reader(network, guard, card, device, precision):
        if device.type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(network, guard, card, device, precision)

    monkeypatch.setattr(engine_module, "MriReader", reader)
    monkeypatch.setattr(engine_module, "choose_device", lambda _: torch.device("cuda", 0))
    monkeypatch.setattr(engine_module, "fastest_precision", lambda _: torch.float32)
    engine = Engine("auto", [mri_weights(tmp_path)])
    prediction = engine.predict(study, RECORD)
    assert prediction.mri.score is not None
    assert (prediction.device, engine.notice) == ("cpu", OUT_OF_MEMORY)
