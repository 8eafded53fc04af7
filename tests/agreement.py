"""How far the fast path lies from eager float32 with stock captum, with the bundled weights."""

import numpy as np
import torch

from benchmarks.reference import explain_frames, explain_study
from inference.frames import FrameReader
from inference.mri import MriReader
from inference.results import MapKind
from models.attributes import attribute_values
from models.calibration import class_probabilities
from models.card import bundled_folder
from models.frame_preparation import outline
from models.heat import strength
from models.mri_preparation import Preparation
from models.weights import load_weights
from study.clinical import ClinicalRecord
from study.series import SEQUENCES


def _correlation(first, second):
    return np.corrcoef(np.ravel(first), np.ravel(second))[0, 1]


def mri_agreement(studies, device, precision):
    """The largest difference in score and the lowest correlation of a map."""
    plain, _, card = load_weights(bundled_folder("h-cnn-vit"))
    reader = MriReader(load_weights(bundled_folder("h-cnn-vit"))[0], {}, card, device, precision)
    record = ClinicalRecord(age=70, t_stage="T1")
    differences, correlations = [], []
    for study in studies:
        series = [study.chosen[role] for role in SEQUENCES]
        volumes = torch.stack(
            [Preparation(s.grid, plain.config).prepare(s.read(), s.role) for s in series]
        )
        score, maps = explain_study(plain, volumes, torch.tensor([attribute_values(record)]))
        differences.append(abs(reader.read(study)(record).score - score))
        for role, volume in zip(SEQUENCES, volumes, strict=True):
            fast = reader.run(role, volume[None, None].to(device))[2:]
            for kind, own in zip(MapKind, fast, strict=True):
                correlations.append(_correlation(own.cpu(), maps[f"{role}.{kind}"]))
    return max(differences), min(correlations)


def frame_agreement(prepared, device, precision):
    """The largest difference in a probability, and the correlation of all the maps as shown."""
    plain, _, card = load_weights(bundled_folder("bchtnet"))
    reader = FrameReader(load_weights(bundled_folder("bchtnet"))[0], {}, card, device, precision)
    probabilities, heatmaps, _ = reader.run(prepared)
    logits, cams = explain_frames(plain, torch.from_numpy(prepared))
    expected = class_probabilities(logits, card.calibration).numpy()
    shown = strength(cams * cams[0].numel(), card.heatmap_scales["gradcam"]).numpy()
    inside = outline(heatmaps.shape[1])[1:-1, 1:-1]
    return (
        np.abs(probabilities - expected).max(),
        _correlation(heatmaps[:, 1:-1, 1:-1], shown * inside),
    )
