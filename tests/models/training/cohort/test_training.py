from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from models.training.cohort import training
from models.training.cohort.cases import RECURRENCE, TISSUE, Case, Cohort
from models.training.cohort.fitting import Hardware, fit
from models.training.cohort.frames import FrameTask
from models.training.cohort.mri import MriTask
from models.training.cohort.recipes import ABLATIONS, PAPER, Recipe
from models.training.cohort.tables import read_cohort
from models.training.cohort.task import Inputs
from models.training.cohort.workspace import workspace
from models.training.metrics import calibration_error
from study.progress import silent
from study.series import Role
from study.simulation import simulate
from tests.cohorts import frame_cohort, mri_cohort, write_lines, write_study, write_volume
from tests.networks import TINY_FRAMES, TINY_MRI, mri_weights

CPU = Hardware(torch.device("cpu"))
FLAT_MRI = replace(TINY_MRI, slices=2)


@pytest.fixture(scope="module")
def cohorts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    for tumours in (0, 1):
        adc = simulate(3, tumours=tumours, mimics=0, t2=False).volumes[Role.ADC]
        write_volume(folder / f"s{tumours}" / "adc.nii", adc.values, adc.grid.spacing[::-1])
    table = write_lines(folder / "mri.csv", "study,recurrence,age", "s0,0,50", "s1,1,70")
    return {
        "h-cnn-vit": read_cohort(RECURRENCE, table),
        "bchtnet": read_cohort(TISSUE, frame_cohort(folder, 1)),
    }


def fine_tuning(folder, **changes):
    start = mri_weights(folder / "start", FLAT_MRI)
    recipe = Recipe(epochs=1, patience=1, batch_size=4, learning_rate=1e-3, start=start, folds=3)
    return replace(recipe, **changes)


def trained_on(table, recipe):
    cohort = read_cohort(RECURRENCE, table)
    with workspace(table.parent / "out", cohort, recipe) as work:
        return training.train(cohort, recipe, "Test", work, CPU)


@pytest.mark.parametrize(
    ("network", "ablation"), [(net, name) for net in ABLATIONS for name in [None, *ABLATIONS[net]]]
)
def test_each_variant_of_the_papers_takes_a_step(cohorts, tmp_path, network, ablation):
    kind, tiny = (FrameTask, TINY_FRAMES) if network == "bchtnet" else (MriTask, FLAT_MRI)
    changes = ABLATIONS[network].get(ablation, {})
    recipe = replace(PAPER[network], epochs=1, configuration=asdict(tiny) | changes)
    task, inputs = kind(recipe), Inputs(tmp_path, cohorts[network].cases)
    assert len(task.prepare(cohorts[network], inputs, silent).cases) == 2
    torch.manual_seed(recipe.seed)
    before = task.network()
    after, steps = fit(task, inputs, inputs, recipe, CPU, tmp_path, "Test")
    assert steps == 1
    assert after.config == replace(tiny, **changes)
    moves = [
        (a - b).abs().max() for a, b in zip(after.parameters(), before.parameters(), strict=True)
    ]
    assert max(moves).item() == pytest.approx(1e-4, rel=0.01), "Adam's first step is its rate"


def test_no_network_learns_from_or_stops_on_the_patients_it_reports(tmp_path, monkeypatch):
    lines = ["patient,study,recurrence"]
    for number in range(18):
        write_study(tmp_path / f"s{number}", number)
        lines.append(f"P{number // 2},s{number},{number % 3 == 0}")
    used = []

    def watched(task, learning, stopping, *rest):
        used.append([{case.patient for case in part.cases} for part in (learning, stopping)])
        return task.network().eval(), 1

    monkeypatch.setattr(training, "fit", watched)
    result = trained_on(write_lines(tmp_path / "a.csv", *lines), fine_tuning(tmp_path)).predictions
    everyone = result.cohort.patients
    assert len(used) == 4
    for fold, (learning, stopping) in enumerate(used):
        reported = {p for p, f in zip(everyone, result.folds, strict=True) if f == fold}
        assert learning
        assert stopping
        assert sorted([*learning, *stopping, *reported]) == sorted(set(everyone))


def test_training_stops_early_and_keeps_the_best_epoch(tmp_path, capsys):
    cohort = read_cohort(RECURRENCE, mri_cohort(tmp_path, 4))
    contrary = [replace(case, label=1 - case.label, row=case.row + 9) for case in cohort.cases]
    recipe = fine_tuning(tmp_path, epochs=60, patience=3, learning_rate=3e-3)
    task = MriTask(recipe)
    inputs = Inputs(tmp_path, [*cohort.cases, *contrary])
    task.prepare(replace(cohort, cases=inputs.cases), inputs, silent)
    learning, stopping = (Inputs(tmp_path, cases) for cases in (cohort.cases, contrary))
    _, steps = fit(task, learning, stopping, recipe, CPU, tmp_path, "Test")
    assert capsys.readouterr().err.count("stopping loss") == steps + 3 < 60


def test_a_rare_sequence_or_attribute_is_not_used(tmp_path):
    table = mri_cohort(tmp_path, 6)
    write_study(tmp_path / "s0", 0, names=["adc"])
    heading, first, *rest = table.read_text().splitlines()
    write_lines(table, f"{heading},stage", f"{first},T1", *rest)
    trained = trained_on(table, fine_tuning(tmp_path, folds=2))
    assert trained.card.sequences == ("T2",)
    assert trained.card.attributes == {"age": (50, 52), "sex": (0, 1)}
    assert trained.network.fusion.clinical.used.tolist() == [1, 1, 0, 0, 0, 0, 0, 1, 0]
    assert "ADC is not used" in trained.predictions.cohort.notes[-1]


def test_the_papers_batch_is_one_step_though_it_takes_several_passes(tmp_path):
    cohort = read_cohort(RECURRENCE, mri_cohort(tmp_path, 16))
    recipe = replace(PAPER["h-cnn-vit"], epochs=1, start=fine_tuning(tmp_path).start)
    task, inputs = MriTask(recipe), Inputs(tmp_path, cohort.cases)
    task.prepare(cohort, inputs, silent)
    assert recipe.pass_size < 8
    assert fit(task, inputs, Inputs(tmp_path, cohort.cases[:1]), recipe, CPU, tmp_path, "")[1] == 2


def test_overconfident_frame_scores_are_calibrated_on_other_folds():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 4
    logits = torch.tensor(8 * (1.5 * np.eye(4)[labels] + rng.normal(size=(400, 4)))).float()
    cases = [
        Case(row=i, name="", path=Path(), key="", patient=f"P{i // 20}", label=int(label))
        for i, label in enumerate(labels)
    ]
    cohort, folds = Cohort(TISSUE, Path(), cases), np.arange(400) // 100
    task = FrameTask(PAPER["bchtnet"])
    predictions, calibration, _ = training.calibrate(task, cohort, logits, folds)
    assert calibration.patients == 20
    before, after = (
        calibration_error(labels < 2, predictions.of_finding(values))
        for values in (predictions.scores, predictions.probabilities)
    )
    assert after < before / 2

    relabelled = [replace(case, label=3 - case.label) for case in cases[:8]] + cases[8:]
    changed = training.calibrate(task, replace(cohort, cases=relabelled), logits, folds)[0]
    same = (changed.probabilities == predictions.probabilities).all(1)
    assert np.array_equal(same, folds == 0)


def test_networks_that_score_on_different_scales_earn_no_probability(tmp_path):
    labels, folds = np.arange(200) % 2, np.arange(200) // 100
    cases = [
        Case(row=i, name="", path=Path(), key="", patient=f"P{i}", label=2 - 2 * int(label))
        for i, label in enumerate(labels)
    ]
    logits = torch.zeros(200, 4)
    logits[:, 0] = torch.tensor(3.0 * labels + 9 * folds)
    task, cohort = FrameTask(PAPER["bchtnet"]), Cohort(TISSUE, tmp_path, cases)
    predictions, calibration, (reason,) = training.calibrate(task, cohort, logits, folds)
    assert predictions.headline.interval[0] > 0.5
    assert calibration is None
    assert "did not hold" in reason
