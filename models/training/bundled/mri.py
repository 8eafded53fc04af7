"""The bundled H-CNN-ViT, and the same recipe with a fold held out, which gives its figures."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

import torch
from torch import Tensor

from models.card import Card
from models.h_cnn_vit import HCnnVit
from models.mri_preparation import DESCRIPTION
from models.training.bundled.banks import (
    MEASURED_FOLDS,
    OTHER_BODY_PART,
    TUMOUR_FREE,
    Bank,
    Scan,
    simulated_scan,
    training_scans,
)
from models.training.bundled.branch import sample_branch, train_branch
from models.training.bundled.close_ups import train_on_close_ups
from models.training.bundled.fusion import Branches, assemble, heatmap_scales
from models.training.bundled.pelvis import other_glances, pelvis_glances, train_detector
from models.training.bundled.stages import stage
from models.training.bundled.trials import ATTRIBUTE_RANGES, Trials
from models.weights import Guard
from study.series import SEQUENCES, Role

STEPS = {"T2": 2500, "ADC": 1500, "DWI": 1500, "fusion": 1200, "detector": 900}
CLOSE_UP_STEPS = {"ADC": 350, "DWI": 350}
SAMPLED_BATCHES = {"T2": 250, "ADC": 50, "DWI": 50}
SIMULATED_SCANS = 640

_TRAINING_DATA = (
    "T2: 96 scans with outlined bladder tumours before surgery, from two hospitals (FedBCa, Cao "
    "et al., doi:10.5281/zenodo.10409145, CC BY 4.0); 6 prostate studies with no bladder tumour "
    "recorded (PROSTATEx, Litjens et al., doi:10.7937/K9TCIA.2017.MURS5CL, CC BY 3.0); and "
    "simulated studies.",
    "ADC and DWI: simulated tumours and their mimics, in simulated studies and 8 of PROSTATEx.",
    "Clinical data: recurrence within two years in 336 Ta and T1 patients of EORTC trials (R "
    "package frailtyHL). Age counts only as over 65, and size as 3 cm or more.",
    "The CNNs start from torchvision's ImageNet ResNet18 (BSD-3-Clause).",
)
_LIMITS = (
    "These weights never saw a bladder after resection, and their gates were learned on composed "
    "cases.",
    "The ADC and DWI branches have met no real tumour, and may mark normal tissue, such as a "
    "prostate that bulges into the bladder.",
)


class MriRecipe:
    def __init__(
        self,
        scans: Sequence[Scan],
        makers: Sequence[Scan],
        trials: Trials,
        work: Path,
        device: torch.device,
    ) -> None:
        """`makers` are the scanner makers' samples, which teach only the pelvis detector."""
        self.scans, self.makers, self.trials = scans, makers, trials
        self._work, self._device = work, device
        self._bank = cache(lambda role: Bank.of(training_scans(scans, role, SIMULATED_SCANS), role))

    def build(self, fold: int | None) -> tuple[HCnnVit, Guard, Card]:
        """For None, the bundled network: the first fold's T2, and the rest from every study."""
        network = self.network(fold, torch.ones_like(self.trials.recurred))
        card = Card(
            network="h-cnn-vit",
            name="H-CNN-ViT, bundled",
            configuration={},
            preprocessing=DESCRIPTION,
            training_data=_TRAINING_DATA,
            training_steps=sum(STEPS.values()) + sum(CLOSE_UP_STEPS.values()),
            limits=_LIMITS,
            sequences=tuple(role.value for role in SEQUENCES),
            attributes=ATTRIBUTE_RANGES,
            heatmap_scales=heatmap_scales(self._branches(fold)),
        )
        return network, self._guard(fold), card

    def network(self, fold: int | None, trial_patients: Tensor) -> HCnnVit:
        return assemble(self._branches(fold), self.trials, trial_patients, STEPS["fusion"])

    def _branches(self, fold: int | None) -> Branches:
        return {role: self._branch(role, fold) for role in SEQUENCES}

    def _branch(self, role: Role, fold: int | None) -> dict[str, Tensor]:
        # A fold has only two studies with diffusion, so one training serves all measured folds.
        held_out: Sequence[int] = MEASURED_FOLDS
        if role is Role.T2:
            held_out = (MEASURED_FOLDS[0] if fold is None else fold,)
        trained = self._stage(role, held_out, "", train_branch, STEPS[role])
        if role in CLOSE_UP_STEPS:
            held_out = () if fold is None else held_out
            further = partial(train_on_close_ups, trained)
            trained = self._stage(role, held_out, "-close", further, CLOSE_UP_STEPS[role])
        sample = partial(sample_branch, trained)
        return trained | self._stage(role, held_out, "-samples", sample, SAMPLED_BATCHES[role])

    def _stage(
        self,
        role: Role,
        held_out: Sequence[int],
        name: str,
        work: Callable[..., dict[str, Tensor]],
        steps: int,
    ) -> dict[str, Tensor]:
        folds = "".join(map(str, held_out)) or "none"
        return stage(
            self._work,
            f"{role}-{folds}{name}",
            lambda: work(self._bank(role), role, held_out, steps, self._device),
        )

    def _guard(self, fold: int | None) -> Guard:
        return stage(self._work, f"detector-{fold}", lambda: self._detector(fold))

    def _detector(self, fold: int | None) -> Guard:
        kept = [scan for scan in (*self.scans, *self.makers) if scan.fold != fold]
        real = [scan for scan in kept if scan.source != OTHER_BODY_PART]
        with_diffusion = [scan for scan in real if scan.source == TUMOUR_FREE]
        pelvises = pelvis_glances([*real, *with_diffusion * 5, *self._simulated])
        others = other_glances(scan for scan in kept if scan.source == OTHER_BODY_PART)
        return train_detector(pelvises, others, STEPS["detector"]).state_dict()

    @cached_property
    def _simulated(self) -> list[Scan]:
        return [simulated_scan(seed, t2=seed < 20) for seed in range(SIMULATED_SCANS // 10)]
