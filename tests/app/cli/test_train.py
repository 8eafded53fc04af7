import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from app.cli.main import main
from models.card import read_card
from models.h_cnn_vit import HCnnVit
from models.training.cohort import published
from models.training.cohort.mri import MriTask
from models.training.cohort.recipes import PAPER
from models.weights import save_weights
from tests.cohorts import frame_cohort, mri_cohort, write_lines, write_study
from tests.networks import MRI_CARD, TINY_MRI, frame_weights

QUICK = ("--folds", 2, "--epochs", 1, "--device", "cpu")


def vesica(*words):
    return main([str(word) for word in words])


def printed_json(capsys, *words):
    capsys.readouterr()
    assert vesica(*words, "--json") == 0
    return json.loads(capsys.readouterr().out)


def predictions_in(folder):
    with (folder / "predictions.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Random, but with batch norms that have met images, as fine-tuning expects."""
    torch.manual_seed(0)
    network, folder = (
        HCnnVit(replace(TINY_MRI, slices=2, size=32)),
        tmp_path_factory.mktemp("start"),
    )
    for _ in range(50):
        network(torch.rand(2, 3, 2, 32, 32), torch.ones(2, 3, dtype=bool), torch.zeros(2, 7))
    save_weights(network, {}, MRI_CARD, folder)
    return folder


@pytest.fixture(scope="module")
def hospital(tmp_path_factory, start):
    """Sixty patients whose recurrence shows plainly, and the weights trained on them."""
    folder = tmp_path_factory.mktemp("hospital")
    recipe = ("--folds", 2, "--epochs", 5, "--learning-rate", 0.001, "--weights", start)
    assert vesica("train", "mri", mri_cohort(folder, 60), "-o", folder / "out", *recipe) == 0
    return folder


def test_a_hospitals_weights_give_a_probability_with_size_and_auc(hospital, tmp_path, capsys):
    out = hospital / "out"
    assert {path.name for path in out.iterdir()} == {
        "card.json",
        "weights.safetensors",
        "trained-on.json",
        "predictions.csv",
        "results.html",
    }
    card, rows = read_card(out), predictions_in(out)
    assert card.results[0].value > 0.9
    assert [row["patient_id"] for row in rows] == [f"P{number}" for number in range(60)]
    assert all(0 < float(row["probability"]) < 1 for row in rows)
    assert "AUC of clinical data alone" in (out / "results.html").read_text()
    assert str(hospital) not in (out / "card.json").read_text()

    studies = [write_study(tmp_path / f"new{n}", 100 + n, bright=n) for n in (0, 1)]
    well, ill = (
        printed_json(capsys, "predict", study, "--weights", out)["studies"][0]["mri"]
        for study in studies
    )
    assert well["probability"] < 0.3 < 0.7 < ill["probability"]
    assert well["peaks"]["T2"]["strength"] < 0.3
    assert vesica("predict", studies[1], "--weights", out) == 0
    text = capsys.readouterr().out
    assert "Calibrated on 60 patients. AUC for recurrence" in text


def test_evaluate_measures_new_cases_and_marks_known_ones(hospital, tmp_path, capsys):
    options = ("--weights", hospital / "out")
    table = mri_cohort(tmp_path, 8, first=200)
    result = printed_json(capsys, "evaluate", "mri", table, *options, "-o", tmp_path / "out")
    figures = {figure["name"]: figure for figure in result["results"]}
    assert (result["patients"], result["seen_in_training"]) == (8, 0)
    assert figures["AUC for recurrence"]["value"] == 1
    assert "Calibration error" in figures
    record = write_lines(tmp_path / "record.csv", "age,sex", "50,m")
    alone = printed_json(capsys, "predict", tmp_path / "s200", "--clinical", record, *options)
    probability = float(predictions_in(tmp_path / "out")[0]["probability"])
    assert probability == pytest.approx(alone["studies"][0]["mri"]["probability"], abs=1e-3)

    result = printed_json(capsys, "evaluate", "mri", mri_cohort(tmp_path, 4, first=58), *options)
    assert result["seen_in_training"] == 2
    assert all("may have trained on" in figure["cases"] for figure in result["results"])


def test_weights_are_not_cross_validated_on_cases_they_know(hospital, tmp_path, capsys):
    options = ("-o", tmp_path, "--weights", hospital / "out", *QUICK)
    assert vesica("train", "mri", hospital / "cohort.csv", *options) == 1
    assert "have learned from the patients of 60 rows" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_results_never_replace_others_nor_go_into_a_study(hospital, start, capsys):
    before = (hospital / "out" / "card.json").read_bytes()
    for output, cause in (("out", "already holds card.json"), ("s3/new", "study of row 5")):
        options = ("-o", hospital / output, "--weights", start, *QUICK)
        assert vesica("train", "mri", hospital / "cohort.csv", *options) == 1
        assert cause in capsys.readouterr().err
    assert (hospital / "out" / "card.json").read_bytes() == before
    assert not (hospital / "s3" / "new").exists()


@pytest.mark.parametrize(("patients", "reason"), [(6, "needs 30 patients"), (60, "chance")])
def test_a_small_or_unlearnable_cohort_earns_no_probability(
    tmp_path, start, capsys, patients, reason
):
    table, out = mri_cohort(tmp_path, patients, telling=False), tmp_path / "out"
    table.write_text(table.read_text().replace("P0,", "=1+1,"))
    assert vesica("train", "mri", table, "-o", out, "--weights", start, *QUICK) == 0
    assert reason in capsys.readouterr().out
    rows = predictions_in(out)
    assert not any(row["probability"] for row in rows)
    assert rows[0]["patient_id"] == "'=1+1"
    mri = printed_json(capsys, "predict", tmp_path / "s1", "--weights", out)["studies"][0]["mri"]
    assert mri["probability"] is None
    assert 0 < mri["score"] < 1


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, start, capsys, monkeypatch):
    table, out = mri_cohort(tmp_path, 6), tmp_path / "out"
    command = ("train", "mri", table, "-o", out, "--weights", start, "--folds", 2, "--epochs", 3)
    steps, training_loss = iter(range(100)), MriTask.training_loss

    def interrupted(*arguments):
        if next(steps) == 5:
            raise KeyboardInterrupt
        return training_loss(*arguments)

    monkeypatch.setattr(MriTask, "training_loss", interrupted)
    assert vesica(*command) == 130
    assert not list(out.rglob("prepared")), "the patients' images are left behind"
    assert vesica(*command, "--seed", 1) == 1
    assert "interrupted run with other" in capsys.readouterr().err

    assert vesica(*command) == 0
    epochs = [line for line in capsys.readouterr().err.splitlines() if "stopping loss" in line]
    assert epochs[0].startswith("Fold 2 of 2, epoch 3")
    assert len(epochs) == 1 + 3
    assert not (out / "unfinished").exists()


def test_faults_are_listed_before_anything_is_written(tmp_path, capsys):
    table = write_lines(tmp_path / "a.csv", "study,recurrence", "gone,1", "lost,perhaps")
    assert vesica("train", "mri", table, "-o", tmp_path / "out") == 1
    *listed, last = capsys.readouterr().err.splitlines()
    assert [line[:5] for line in listed] == ["row 2", "row 3", "row 3"]
    assert str(table) in last
    assert not (tmp_path / "out").exists()


def test_check_shows_how_each_row_was_read(tmp_path, capsys):
    assert vesica("train", "mri", mri_cohort(tmp_path, 2), "--check") == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("s1: patient P1, recurrence, age 50")
    assert lines[2] == "2 studies of 2 patients; 1 have recurrence."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--ablation", "cnn-only"), "no variant of h-cnn-vit"),
        (("--ablation", "stacked", "--ablation", "conditional"), "already sets the branches"),
        (("--gpus", 60), "are available"),
        ((), "needs at least 3 patients with recurrence"),
    ],
)
def test_what_cannot_be_trained_is_refused(tmp_path, capsys, options, cause):
    assert vesica("train", "mri", mri_cohort(tmp_path, 4), "-o", tmp_path / "out", *options) == 1
    assert cause in capsys.readouterr().err


def test_frames_are_trained_predicted_and_evaluated(tmp_path, start, capsys):
    table, out = frame_cohort(tmp_path, 4), tmp_path / "out"
    Image.fromarray(np.zeros((99, 99, 3), np.uint8)).save(tmp_path / "black.png")
    table.write_text(table.read_text() + "black.png,NST,P0\n")
    assert vesica("train", "cystoscopy", table, "-o", out, "--weights", start) == 1
    assert "with bchtnet weights" in capsys.readouterr().err

    weights = frame_weights(tmp_path / "start")
    assert vesica("train", "cystoscopy", table, "-o", out, "--weights", weights, *QUICK) == 0
    assert "Row 10 is left out. The frame is too dark" in capsys.readouterr().err
    assert len(predictions_in(out)) == 8
    assert read_card(out).calibration is None
    result = printed_json(capsys, "predict", tmp_path / "0.png", "--weights", out)
    assert sum(result["studies"][0]["endoscopy"][0]["probabilities"].values()) == pytest.approx(
        1, abs=0.01
    )
    result = printed_json(capsys, "evaluate", "cystoscopy", table, "--weights", out)
    assert (result["cases"], result["seen_in_training"]) == (8, 8)
    assert [entry["row"] for entry in result["withheld"]] == [10]


def test_weights_that_learned_from_the_published_set_know_its_frames(tmp_path, capsys, monkeypatch):
    table = frame_cohort(tmp_path, 2)
    name = "case_002_pt_003_frame_0009.png"
    shutil.move(tmp_path / "0.png", tmp_path / name)
    table.write_text(table.read_text().replace("0.png", name))
    weights = frame_weights(tmp_path / "weights", training_data=(f"doi:{published.DOI}",))
    result = printed_json(capsys, "evaluate", "cystoscopy", table, "--weights", weights)
    assert (result["cases"], result["seen_in_training"]) == (4, 2)

    def stopped(cohort, recipe, *rest):
        assert recipe == PAPER["bchtnet"]
        raise KeyboardInterrupt

    monkeypatch.setattr("app.cli.train.bundled_folder", lambda network: weights)
    monkeypatch.setattr("models.training.cohort.training.train", stopped)
    assert vesica("train", "cystoscopy", table, "-o", tmp_path / "out") == 130
    assert "starts from scratch" in capsys.readouterr().err


def test_without_the_extra_the_command_says_how_to_install_it(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("app.cli.cohort.find_spec", lambda module: None)
    assert vesica("train", "mri", tmp_path / "cohort.csv", "-o", tmp_path) == 1
    assert '".[train]"' in capsys.readouterr().err
