"""Folds that keep each patient on one side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold

FOLDS = 5


def patient_folds(
    patients: Sequence[str], labels: Sequence[object], folds: int = FOLDS
) -> NDArray[np.int_]:
    """Each case's fold, with the labels spread as evenly as the patients allow. Never random."""
    assigned = np.zeros(len(patients), dtype=int)
    splits = StratifiedGroupKFold(folds).split(assigned, np.asarray(labels), np.asarray(patients))
    for fold, (_, held_out) in enumerate(splits):
        assigned[held_out] = fold
    return assigned
