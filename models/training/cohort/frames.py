"""BCHTNet on labelled cystoscopy frames."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from models.admission import frame_objection
from models.bchtnet import Bchtnet, FrameConfig
from models.calibration import class_probabilities
from models.card import Calibration
from models.familiarity import describe_frames, fit_frame_guard, strangeness, strangeness_limit
from models.frame_preparation import DESCRIPTION, prepare_frame
from models.heat import frame_maps
from models.training.augment import move_scope, vary_tower
from models.training.cohort.cases import Case, Cohort
from models.training.cohort.recipes import Recipe
from models.training.cohort.tables import open_frame
from models.training.cohort.task import Batch, Inputs, heatmap_scale
from models.training.metrics import calibrate_frames
from models.weights import Guard, load_weights
from study.progress import Progress


class FrameTask:
    def __init__(self, recipe: Recipe) -> None:
        start = load_weights(recipe.start)[0] if recipe.start else None
        assert start is None or isinstance(start, Bchtnet)
        self._start = start
        self._config = start.config if start else FrameConfig(**recipe.configuration)
        self._batch_size = recipe.pass_size

    def prepare(self, cohort: Cohort, inputs: Inputs, progress: Progress) -> Cohort:
        cases, notes = [], []
        for done, case in enumerate(cohort.cases):
            progress("Preparing frames", done, len(cohort.cases))
            pixels = prepare_frame(open_frame(case).read(), self._config.size).pixels
            if objection := frame_objection(pixels):
                notes.append(f"Row {case.row} is left out. {objection}")
            else:
                inputs.store(case, pixels=torch.from_numpy(pixels).permute(2, 0, 1))
                cases.append(case)
        return replace(cohort, cases=cases, notes=(*cohort.notes, *notes))

    def network(self) -> Bchtnet:
        return deepcopy(self._start) or Bchtnet(self._config)

    def logits(self, network: Bchtnet, batch: Batch) -> Tensor:
        logits: Tensor = network(batch["pixels"] / 255)
        return logits

    def training_loss(self, network: Bchtnet, batch: Batch) -> Tensor:
        with torch.autocast(batch["pixels"].device.type, enabled=False):
            frames = vary_tower(move_scope(batch["pixels"] / 255))
        return functional.cross_entropy(network(frames), batch["label"])

    def is_complete(self, case: Case) -> bool:
        return True

    def calibrate(self, logits: Tensor, labels: Tensor, patients: int) -> Calibration:
        return calibrate_frames(logits, labels, patients)

    def probabilities(self, logits: Tensor, calibration: Calibration) -> Tensor:
        return class_probabilities(logits, calibration)

    @torch.no_grad()
    def finish(
        self, network: Bchtnet, cohort: Cohort, inputs: Inputs
    ) -> tuple[Guard, dict[str, Any]]:
        device = next(network.parameters()).device
        descriptions, peaks = [], []
        for batch in DataLoader(inputs, self._batch_size):
            features = network.extract(batch["pixels"].to(device) / 255)
            descriptions.append(describe_frames(features).cpu())
            peaks.append(frame_maps(network, network.encode(features)).amax((1, 2)).cpu())
        scale = heatmap_scale(torch.cat(peaks), torch.tensor(cohort.has_finding))
        return _guard(torch.cat(descriptions), cohort), {
            "preprocessing": DESCRIPTION,
            "heatmap_scales": {"gradcam": scale},
        }


def _guard(descriptions: Tensor, cohort: Cohort) -> Guard:
    """A new patient is stranger than a known one, so the limit comes from patients held out."""
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(cohort.patients))}
    folds = torch.tensor([numbers[patient] % 5 for patient in cohort.patients])

    def fitted(chosen: Tensor) -> dict[str, Tensor]:
        # With fewer frames than features, single precision may find no eigenvectors.
        guard = fit_frame_guard(chosen.double())
        return guard | {"mean": guard["mean"].float()}

    distances = [
        strangeness(descriptions[folds == fold], fitted(descriptions[folds != fold]))
        for fold in set(folds.tolist())
    ]
    return fitted(descriptions) | {"limit": strangeness_limit(torch.cat(distances))}
