"""How well predictions match a cohort's labels, and whether they earn a probability."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models.attributes import attribute_values
from models.card import Figure
from models.training.cohort.cases import RECURRENCE, Cohort
from models.training.folds import FOLDS, patient_folds
from models.training.metrics import auc, calibration_error, measure
from study.volume import Floats

Whole = NDArray[np.int_]

FEWEST_PATIENTS = 3
"""With the finding and without: one each to learn from, to stop on and to report."""
UNSTABLE = "These weights give no probability: their calibration did not hold on new patients."


@dataclass(frozen=True)
class Predictions:
    cohort: Cohort
    scores: Floats
    """Cases x classes, as the network gives them."""
    probabilities: Floats
    """The same after calibration; NaN for a case that gets no probability."""
    folds: Whole | None = None
    caveat: str = ""
    """Goes with every figure."""

    def of_finding(self, values: Floats) -> Floats:
        return np.asarray(values[:, self.cohort.question.positive].sum(1))

    @property
    def calibrated(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.probabilities[:, 0])

    @property
    def shown(self) -> Floats:
        """What a reader sees: the probability where there is one."""
        return np.where(self.calibrated[:, None], self.probabilities, self.scores)

    @cached_property
    def baseline(self) -> Floats | None:
        """Logistic regression on the clinical attributes alone, cross-validated by patient."""
        cohort = self.cohort
        values = np.array([attribute_values(case.record) for case in cohort.cases])
        few = min(map(cohort.patients_with, (True, False))) < FEWEST_PATIENTS
        if few or np.isnan(values).all():
            return None
        folds = split(cohort, FOLDS) if self.folds is None else self.folds
        truth, scores = np.array(cohort.has_finding), np.zeros(len(values))
        imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
        model = make_pipeline(
            imputer, StandardScaler(), LogisticRegression(class_weight="balanced")
        )
        for held_out in (folds == fold for fold in np.unique(folds)):
            if len(set(truth[~held_out])) == 2:
                model.fit(values[~held_out], truth[~held_out])
                scores[held_out] = model.decision_function(values[held_out])
        return scores

    @cached_property
    def headline(self) -> Figure:
        name = f"AUC for {self.cohort.question.finding}"
        return self._measure(name, auc, self.cohort.has_finding, self.of_finding(self.scores))

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        """The headline, the baseline, the paper's own metrics, and calibration."""
        cohort, figures = self.cohort, [self.headline]
        if self.baseline is not None:
            pair = np.column_stack([self.of_finding(self.scores), self.baseline])
            figures += [
                self._measure("AUC of clinical data alone", auc, cohort.has_finding, self.baseline),
                self._measure("AUC gained over clinical data", _gain, cohort.has_finding, pair),
            ]
        metrics = _OF_RECURRENCE if cohort.question is RECURRENCE else _OF_TISSUE
        for name, metric in metrics.items():
            counted = partial(_from_counts, metric, len(cohort.question.classes))
            figures.append(self._measure(name, counted, cohort.labels, self.shown.argmax(1)))
        if (given := self.calibrated).any():
            patients = np.array(cohort.patients)[given]
            figures.append(
                measure(
                    "Calibration error",
                    calibration_error,
                    np.array(cohort.has_finding)[given],
                    self.of_finding(self.probabilities)[given],
                    patients,
                    f"{given.sum()} {cohort.question.unit} of {len(set(patients))} patients"
                    + self.caveat,
                )
            )
        return tuple(figures)

    def _measure(self, name: str, metric: Callable[..., float], truth: Any, given: Any) -> Figure:
        cohort = self.cohort
        cases = cohort.size + self.caveat
        return _honest(measure(name, metric, truth, given, cohort.patients, cases))


def split(cohort: Cohort, most: int) -> Whole:
    """Each case's fold. A small cohort gets fewer, so that a fold can hold both answers."""
    count = max(2, min(most, *map(cohort.patients_with, (True, False))))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return patient_folds(cohort.patients, cohort.has_finding, count)


def why_no_probability(complete: Cohort, headline: Figure) -> str | None:
    """`complete` holds the cases that a calibration would rest on."""
    question = complete.question
    ill, well = complete.patients_with(True), complete.patients_with(False)
    if min(ill, well) < question.patients_to_calibrate:
        return (
            f"These weights give no probability: that needs {question.patients_to_calibrate} "
            f"patients with {question.finding} and as many without, not {ill} and {well}."
        )
    if min(headline.interval or [headline.value]) <= 0.5:
        return "These weights give no probability: they did no better than chance on new patients."
    return None


def confusion(truth: Whole, predicted: Whole, classes: int) -> Whole:
    """Rows are the truth."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _honest(figure: Figure) -> Figure:
    """Resampling cases that all agree gives an interval of no width, which is no certainty."""
    return figure if len(set(figure.interval or ())) > 1 else replace(figure, interval=None)


def _from_counts(metric: Callable[[Whole], Any], classes: int, truth: Whole, given: Whole) -> float:
    return float(metric(confusion(truth, given, classes)))


def _gain(truth: Whole, pair: Floats) -> float:
    return auc(truth, pair[:, 0]) - auc(truth, pair[:, 1])


def _precision(counts: Whole) -> Floats:
    return np.asarray(counts.diagonal() / np.maximum(counts.sum(0), 1))


def _recall(counts: Whole) -> Floats:
    return np.where(counts.any(1), _precision(counts.T), np.nan)


def _f1(counts: Whole) -> Floats:
    return _precision(counts + counts.T)


def _accuracy(counts: Whole) -> float:
    return float(counts.trace() / counts.sum())


def _kappa(counts: Whole) -> float:
    by_chance = counts.sum(0) @ counts.sum(1) / counts.sum() ** 2
    return float((_accuracy(counts) - by_chance) / (1 - by_chance)) if by_chance < 1 else np.nan


_OF_RECURRENCE: dict[str, Callable[[Whole], Any]] = {
    "Precision": lambda counts: _precision(counts)[1],
    "Recall": lambda counts: _recall(counts)[1],
    "Specificity": lambda counts: _recall(counts)[0],
    "Accuracy": _accuracy,
}
_OF_TISSUE: dict[str, Callable[[Whole], Any]] = {
    "Accuracy": _accuracy,
    "Kappa": _kappa,
    "Precision, mean of classes": lambda counts: _precision(counts)[counts.any(1)].mean(),
    "Recall, mean of classes": lambda counts: _recall(counts)[counts.any(1)].mean(),
    "F1, mean of classes": lambda counts: _f1(counts)[counts.any(1)].mean(),
}
