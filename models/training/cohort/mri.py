"""H-CNN-ViT on studies with a known outcome."""

from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from models.admission import SeriesAdmission
from models.attributes import ATTRIBUTES, FEATURES, attribute_values
from models.calibration import RECURRENCE, calibrated
from models.card import Calibration, bundled_folder
from models.h_cnn_vit import HCnnVit, MriConfig
from models.heat import sequence_maps
from models.mri_preparation import DESCRIPTION
from models.training.augment import chance, mixup, warp
from models.training.cohort.cases import Case, Cohort
from models.training.cohort.recipes import Recipe
from models.training.cohort.tables import open_study
from models.training.cohort.task import Batch, Inputs, heatmap_scale
from models.training.metrics import fit_question
from models.weights import Guard, load_weights
from study.progress import Progress
from study.series import SEQUENCES, Role

_DEGREES = 30
_SHARE_FOR_SEQUENCE = 0.5
_SHARE_FOR_ATTRIBUTE = 0.2
_THRESHOLDS_OF = {"over_65": "age", "at_least_3_cm": "tumor_size_cm"}


class MriTask:
    def __init__(self, recipe: Recipe) -> None:
        # The guard knows a pelvis whatever the network, so new weights take the bundled one.
        start, self._guard, _ = load_weights(recipe.start or bundled_folder("h-cnn-vit"))
        assert isinstance(start, HCnnVit)
        self._start = start if recipe.start else None
        self._config = start.config if recipe.start else MriConfig(**recipe.configuration)
        self._present: dict[int, set[Role]] = {}
        self._sequences: set[Role] = set()
        self._ranges: dict[str, tuple[float, float]] = {}

    def prepare(self, cohort: Cohort, inputs: Inputs, progress: Progress) -> Cohort:
        config, notes = self._config, []
        admit = SeriesAdmission(config, self._guard, torch.device("cpu"))
        for done, case in enumerate(cohort.cases):
            progress("Preparing studies", done, len(cohort.cases))
            volumes = torch.zeros(len(SEQUENCES), config.slices * config.taps, *[config.size] * 2)
            present = self._present[case.row] = set()
            for role, series in open_study(case).chosen.items():
                admitted = admit(series, role)
                if isinstance(admitted, str):
                    notes.append(f"Row {case.row}: {role} is left out, as it {admitted}.")
                else:
                    volumes[SEQUENCES.index(role)] = admitted
                    present.add(role)
            inputs.store(
                case,
                volumes=volumes.half(),
                present=torch.tensor([role in present for role in SEQUENCES]),
                attributes=torch.tensor(attribute_values(case.record)),
            )
        counts = Counter(role for present in self._present.values() for role in present)
        enough = _SHARE_FOR_SEQUENCE * max(counts.values(), default=0)
        self._sequences = {role for role, count in counts.items() if count >= enough}
        notes += [
            f"{role} is not used: only {count} studies have it."
            for role, count in counts.items()
            if count < enough
        ]
        cases = [case for case in cohort.cases if self._present[case.row] & self._sequences]
        notes += [
            f"Row {row} is left out: it has no sequence that can be used."
            for row, present in self._present.items()
            if not present & self._sequences
        ]
        self._ranges = _attribute_ranges(cases) if config.clinical else {}
        return replace(cohort, cases=cases, notes=(*cohort.notes, *notes))

    def network(self) -> HCnnVit:
        network = deepcopy(self._start) or HCnnVit(self._config)
        if network.fusion.clinical is not None:
            used = [_THRESHOLDS_OF.get(name, name) in self._ranges for name in FEATURES]
            network.fusion.clinical.used.copy_(torch.tensor(used))
        return network

    def logits(self, network: HCnnVit, batch: Batch) -> Tensor:
        volumes, present = batch["volumes"].float(), self._usable(batch)
        logit = network(volumes, present, batch["attributes"], self._sequences)
        return functional.pad(logit[:, None], (1, 0))

    def training_loss(self, network: HCnnVit, batch: Batch) -> Tensor:
        volumes, present, attributes = batch["volumes"], self._usable(batch), batch["attributes"]
        with torch.autocast(volumes.device.type, enabled=False):
            volumes = warp(volumes.float().flatten(1, 2), _DEGREES).reshape(volumes.shape)
        volumes, attributes, labels = mixup(volumes, attributes, batch["label"].float())
        # Heatmaps and contributions ask branches alone, and forms come half empty.
        rate = torch.where(chance(attributes, 0.25), 0.6, 0.05)
        shown = present & (torch.rand(present.shape, device=present.device) > rate)
        hidden = (torch.rand_like(rate) < rate) | (torch.rand_like(attributes) < 0.05)
        logit = network(
            volumes,
            shown.where(shown.any(1, keepdim=True), present),
            attributes.masked_fill(hidden, torch.nan),
            self._sequences,
        )
        return functional.binary_cross_entropy_with_logits(logit, labels)

    def is_complete(self, case: Case) -> bool:
        return self._sequences <= self._present[case.row]

    def calibrate(self, logits: Tensor, labels: Tensor, patients: int) -> Calibration:
        return Calibration(RECURRENCE, patients, fit_question(RECURRENCE, logits[:, 1], labels))

    def probabilities(self, logits: Tensor, calibration: Calibration) -> Tensor:
        recurrence = calibrated(logits[:, 1], calibration, RECURRENCE)
        return torch.stack([1 - recurrence, recurrence], 1)

    @torch.no_grad()
    def finish(
        self, network: HCnnVit, cohort: Cohort, inputs: Inputs
    ) -> tuple[Guard, dict[str, Any]]:
        device = next(network.parameters()).device
        peaks: dict[str, list[tuple[float, int]]] = defaultdict(list)
        for index, case in enumerate(inputs.cases):
            stack = inputs[index]["volumes"].to(device, torch.float32)
            for branch, roles in self._config.image_branches.items():
                usable = set(roles) & self._present[case.row] & self._sequences
                if volumes := {role: stack[None, SEQUENCES.index(role)] for role in usable}:
                    maps = sequence_maps(network.fusion, branch, network.extract(branch, volumes))
                    for kind, raw in maps.items():
                        peaks[f"{branch}.{kind}"].append((float(raw.max()), case.label))
        columns = {name: torch.tensor(pairs).T for name, pairs in peaks.items()}
        return self._guard, {
            "preprocessing": DESCRIPTION,
            "sequences": tuple(role.value for role in SEQUENCES if role in self._sequences),
            "attributes": self._ranges,
            "heatmap_scales": {n: heatmap_scale(p, ill > 0) for n, (p, ill) in columns.items()},
        }

    def _usable(self, batch: Batch) -> Tensor:
        present = batch["present"]
        return present & present.new_tensor([role in self._sequences for role in SEQUENCES])


def _attribute_ranges(cases: list[Case]) -> dict[str, tuple[float, float]]:
    """Of the attributes that are known often enough, and that vary."""
    ranges = {}
    values = torch.tensor([attribute_values(case.record) for case in cases], dtype=torch.float64)
    for name, column in zip(ATTRIBUTES, values.reshape(-1, len(ATTRIBUTES)).T, strict=True):
        known = column[~column.isnan()]
        if len(known) >= _SHARE_FOR_ATTRIBUTE * len(column) and len(known.unique()) > 1:
            ranges[name] = (float(known.min()), float(known.max()))
    return ranges
