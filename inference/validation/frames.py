"""The bundled BCHTNet's figures, from five folds by patient."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from models.admission import detail, frame_objection
from models.bchtnet import BUNDLED, log_odds
from models.calibration import class_probabilities
from models.card import Figure
from models.familiarity import strangeness_limit
from models.training.bundled.cystoscopy import FrameRecipe
from models.training.folds import FOLDS
from models.training.metrics import (
    Metric,
    auc,
    balanced_accuracy,
    calibrate_frames,
    calibration_error,
    measure,
)
from study.volume import Floats, Rgb

_FAIR_SIZE = 350
"""Only frames of this size hold both cancer and no cancer."""


def frame_figures(
    recipe: FrameRecipe, pictures: Sequence[Rgb], lights: Sequence[str]
) -> tuple[Figure, ...]:
    frames, folds = recipe.frames, recipe.frames.folds()
    labels, patients = frames.labels.numpy(), frames.patients.numpy()
    logits, strangeness = recipe.held_out("logits"), recipe.held_out("strangeness")
    prepared = list(frames.pixels.permute(0, 2, 3, 1).numpy())

    # The calibration and the guard's limit that judge a fold are fitted on the other four.
    chances, answered = np.zeros((len(labels), 4)), np.zeros(len(labels), dtype=bool)
    for own in (folds == fold for fold in range(FOLDS)):
        others = torch.from_numpy(~own)
        calibration = calibrate_frames(logits[others], frames.labels[others], 0)
        chances[own] = class_probabilities(logits[~others], calibration).numpy()
        answered[own] = (strangeness[~others] <= strangeness_limit(strangeness[others])).numpy()
    answered &= [frame_objection(pixels) is None for pixels in prepared]

    everyone, cancer = np.ones(len(labels), dtype=bool), labels < 2

    def figure(
        name: str,
        metric: Metric,
        truth: NDArray[np.generic],
        predicted: NDArray[np.generic],
        cases: NDArray[np.bool_] = everyone,
    ) -> Figure:
        counted = f"{cases.sum():,} frames of {len(set(patients[cases]))} patients"
        return measure(name, metric, truth[cases], predicted[cases], patients[cases], counted)

    def equal(truth: NDArray[np.generic], predicted: NDArray[np.generic]) -> float:
        return float((truth == predicted).mean())

    odds = log_odds(logits).numpy()
    fair = np.array([len(picture) == _FAIR_SIZE for picture in pictures])
    grouped = np.column_stack([chances[:, :2].sum(1), chances[:, 2:]])
    by_frame = recipe.held_out("logits", by_patient=False).argmax(1).numpy()
    size = (BUNDLED.size,) * 2
    stages = {
        "before": [np.asarray(Image.fromarray(p).resize(size)) for p in pictures],
        "after": prepared,
    }
    return (
        figure("Cancer AUC on unseen patients", auc, cancer, odds[:, 0]),
        figure(
            "Cancer AUC on the 350 x 350 frames, the harder test", auc, cancer, odds[:, 0], fair
        ),
        figure("Grade AUC, high against low", auc, labels == 0, odds[:, 1], cancer),
        figure(
            "Balanced accuracy of cancer, NST, NTL",
            balanced_accuracy,
            np.maximum(labels - 1, 0),
            grouped.argmax(1),
        ),
        figure(
            "Calibration error of the cancer probability", calibration_error, cancer, grouped[:, 0]
        ),
        *(
            figure(f"Cancer AUC, {light}", auc, cancer, odds[:, 0], np.equal(lights, light))
            for light in sorted(set(lights))
        ),
        figure("Accuracy of four classes", equal, labels, chances.argmax(1)),
        figure("Accuracy of four classes, patients shared with training", equal, labels, by_frame),
        figure("Frames given a number", equal, everyone, answered),
        *(
            figure(
                f"Cancer AUC of {cue} alone, {when} preparation",
                auc,
                cancer,
                _leak(cues, cancer, folds),
            )
            for when, images in stages.items()
            for cue, cues in (
                ("outline", np.array([_outline(image) for image in images])),
                ("sharpness", np.array([_sharpness(image) for image in images])),
            )
        ),
    )


def _outline(image: Rgb) -> Floats:
    """How much of each of 12 x 12 cells is lit."""
    lit = Image.fromarray((image.max(2) > 12).astype(np.float32))
    return np.asarray(lit.resize((12, 12), Image.Resampling.BOX), dtype=np.float64).ravel()


def _sharpness(image: Rgb) -> Floats:
    """Fine contrast over coarse, which leaves out how much texture the tissue has."""
    fine, coarse = detail(image)
    return np.log([fine / coarse])


def _leak(cues: Floats, cancer: NDArray[np.bool_], folds: NDArray[np.int_]) -> Floats:
    model = make_pipeline(
        StandardScaler(), LogisticRegression(C=0.1, class_weight="balanced", max_iter=500)
    )
    split = PredefinedSplit(folds)
    return np.asarray(cross_val_predict(model, cues, cancer, cv=split, method="decision_function"))
