"""Figures with intervals over patients, and calibration."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest, rankdata
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from models.bchtnet import QUESTIONS, log_odds
from models.calibration import TISSUE
from models.card import Calibration, Figure

Metric = Callable[[NDArray[Any], NDArray[Any]], float]
"""From the truth and the prediction; NaN where these cases do not define it."""

_RESAMPLES = 1000


def auc(truth: NDArray[Any], scores: NDArray[Any]) -> float:
    """By ranks, which is many times faster than scikit-learn's inside a bootstrap."""
    positive = truth.astype(bool)
    count, others = int(positive.sum()), int((~positive).sum())
    if not count or not others:
        return np.nan
    return float((rankdata(scores)[positive].sum() - count * (count + 1) / 2) / (count * others))


def balanced_accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean([(predicted[truth == kind] == kind).mean() for kind in np.unique(truth)]))


def calibration_error(truth: NDArray[Any], probabilities: NDArray[Any]) -> float:
    """The expected calibration error over ten bins of equal width."""
    bins = np.minimum((probabilities * 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, probabilities - truth)).sum() / len(truth))


def measure(
    name: str,
    metric: Metric,
    truth: ArrayLike,
    predicted: ArrayLike,
    patients: ArrayLike,
    cases: str,
) -> Figure:
    """A figure whose 95% interval comes from resampling whole patients."""
    truth, predicted, patients = np.asarray(truth), np.asarray(predicted), np.asarray(patients)
    groups = [np.flatnonzero(patients == patient) for patient in np.unique(patients)]
    draws = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
    resamples = (np.concatenate([groups[i] for i in draw]) for draw in draws)
    low, high = np.nanpercentile([metric(truth[r], predicted[r]) for r in resamples], [2.5, 97.5])
    return _rounded(name, metric(truth, predicted), low, high, cases)


def share(name: str, outcomes: Sequence[bool], cases: str) -> Figure:
    """The share of independent cases that succeeded, with Wilson's interval."""
    count = int(sum(outcomes))
    low, high = binomtest(count, len(outcomes)).proportion_ci(method="wilson")
    return _rounded(name, count / len(outcomes), low, high, f"{count} of {len(outcomes)} {cases}")


def _rounded(name: str, value: float, low: float, high: float, cases: str) -> Figure:
    return Figure(name, round(value, 3), (round(float(low), 3), round(float(high), 3)), cases)


def fit_question(
    question: str, logits: ArrayLike, truth: ArrayLike, *, even: bool = False
) -> dict[str, float]:
    """Platt's scaling of held-out logits. Logits that point the wrong way get no say.

    With `even`, both answers count as equally common, so no evidence comes out at one half.
    """
    logits, truth = np.asarray(logits), np.asarray(truth)
    slope, intercept = (
        0.0,
        0.0 if even else float(np.log((truth.sum() + 1) / ((truth == 0).sum() + 1))),
    )
    if 0 < truth.sum() < len(truth):
        model = LogisticRegression(class_weight="balanced" if even else None)
        if model.fit(logits[:, None], truth).coef_[0, 0] > 0:
            slope, intercept = float(model.coef_[0, 0]), float(model.intercept_[0])
    return {f"{question}_slope": slope, f"{question}_intercept": intercept}


def calibrate_frames(logits: Tensor, labels: Tensor, patients: int) -> Calibration:
    """From held-out logits and indices into `CLASSES`."""
    cancer = labels < 2
    asked = (torch.ones_like(cancer), cancer, ~cancer)
    answers = (cancer, labels == 0, labels == 3)
    parameters: dict[str, float] = {}
    for question, odds, cases, truth in zip(
        QUESTIONS, log_odds(logits).T, asked, answers, strict=True
    ):
        even = question == "high_grade"
        parameters |= fit_question(question, odds[cases].numpy(), truth[cases].numpy(), even=even)
    return Calibration(TISSUE, patients, parameters)
