from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn import metrics

from models.card import Figure
from models.heat import strength
from models.training.cohort.cases import RECURRENCE, TISSUE, Case, Cohort
from models.training.cohort.figures import Predictions, split, why_no_probability
from models.training.cohort.page import results_page
from models.training.cohort.task import heatmap_scale
from study.clinical import ClinicalRecord


def cohort_of(question, labels, each=1, ages=None):
    cases = [
        Case(
            row=i,
            name="",
            path=Path(),
            key=str(i),
            patient=f"P{i // each}",
            label=int(label),
            record=ClinicalRecord(age=None if ages is None else int(ages[i])),
        )
        for i, label in enumerate(labels)
    ]
    return Cohort(question, Path(), cases)


def noisy_predictions(question, **options):
    rng = np.random.default_rng(0)
    classes = len(question.classes)
    labels = rng.integers(classes, size=90)
    scores = rng.random((90, classes)) + 0.3 * np.eye(classes)[labels]
    scores /= scores.sum(1, keepdims=True)
    ages = 55 + 9 * labels + rng.integers(15, size=90) if question is RECURRENCE else None
    cohort = cohort_of(question, labels, 3, ages)
    return Predictions(cohort, scores, np.full_like(scores, np.nan), **options), labels, scores


def test_figures_for_tissue_agree_with_scikit_learn():
    predictions, labels, scores = noisy_predictions(TISSUE)
    given = scores.argmax(1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, given, average="macro"
    )
    assert {figure.name: figure.value for figure in predictions.figures} == pytest.approx(
        {
            "AUC for cancer": metrics.roc_auc_score(labels < 2, scores[:, :2].sum(1)),
            "Accuracy": metrics.accuracy_score(labels, given),
            "Kappa": metrics.cohen_kappa_score(labels, given),
            "Precision, mean of classes": precision,
            "Recall, mean of classes": recall,
            "F1, mean of classes": f1,
        },
        abs=6e-4,
    )
    assert all(f.interval[0] < f.value < f.interval[1] for f in predictions.figures)


def test_recurrence_stands_beside_the_clinical_baseline():
    predictions, labels, scores = noisy_predictions(RECURRENCE)
    values = {figure.name: figure.value for figure in predictions.figures}
    given, ages = scores.argmax(1), [case.record.age for case in predictions.cohort.cases]
    assert values["Precision"] == round(metrics.precision_score(labels, given), 3)
    assert values["Recall"] == round(metrics.recall_score(labels, given), 3)
    assert values["Specificity"] == round(metrics.recall_score(labels, given, pos_label=0), 3)
    baseline = values["AUC of clinical data alone"]
    assert baseline == pytest.approx(metrics.roc_auc_score(labels, ages), abs=0.03)
    gain = values["AUC for recurrence"] - baseline
    assert values["AUC gained over clinical data"] == pytest.approx(gain, abs=0.002)


def test_the_page_keeps_a_users_text_as_text():
    page = results_page(noisy_predictions(TISSUE)[0], "<b>A & B", ["<script>"])
    assert "&lt;b&gt;A &amp; B" in page
    assert "<script>" not in page


def test_no_patient_lies_in_two_folds():
    cohort = cohort_of(RECURRENCE, np.arange(60) % 2, each=3)
    assert len(set(zip(cohort.patients, split(cohort, 5), strict=True))) == 20
    assert set(split(cohort, 5)) == set(range(5))


@pytest.mark.parametrize(
    ("studies", "each", "lowest", "reason"),
    [
        (60, 1, 0.51, None),
        (58, 1, 0.9, "29 and 29"),
        (116, 4, 0.9, "29 and 29"),
        (60, 1, 0.5, "chance"),
    ],
)
def test_a_probability_needs_enough_patients_and_skill(studies, each, lowest, reason):
    cohort = cohort_of(RECURRENCE, np.arange(studies) % 2, each)
    verdict = why_no_probability(cohort, Figure("AUC", 0.95, (lowest, 1.0)))
    assert verdict is None if reason is None else reason in verdict


def test_a_map_that_cannot_tell_cases_apart_stays_dim():
    ill = torch.tensor([True, True, False, False])
    telling, blind = torch.tensor([8.0, 8, 0.5, 0.5]), torch.full((4,), 8.0)
    assert strength(telling, heatmap_scale(telling, ill))[0] == pytest.approx(0.9)
    assert strength(blind, heatmap_scale(blind, ill)).max() < 0.25


def test_a_perfect_score_has_no_interval_and_still_beats_chance():
    labels = np.arange(60) % 2
    cohort, scores = cohort_of(RECURRENCE, labels), np.eye(2)[labels]
    headline = Predictions(cohort, scores, scores).headline
    assert (headline.value, headline.interval) == (1, None)
    assert why_no_probability(cohort, headline) is None
