"""The bundled BCHTNet, calibrated on five folds by patient."""

from functools import cached_property, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from models.bchtnet import BUNDLED, Bchtnet
from models.card import Card
from models.familiarity import strangeness_limit
from models.frame_preparation import DESCRIPTION
from models.heat import scale_for
from models.inception import inception
from models.training.bundled.frames import examine, train_head
from models.training.bundled.pretrained import INCEPTION, start_from
from models.training.bundled.stages import stage
from models.training.bundled.views import Frames, Views
from models.training.folds import FOLDS
from models.training.metrics import calibrate_frames
from models.weights import Guard
from study.progress import Progress

STEPS = 400
VARIED_VIEWS = 3200

_TRAINING_DATA = (
    "1,562 frames of 19 patients, labelled from histology (Lazo et al., Endoscopic Bladder Tissue "
    "Classification, doi:10.5281/zenodo.7741476, CC BY 4.0).",
    "Its CNN is InceptionV3 as trained on ImageNet (Google, Apache-2.0).",
)
_LIMITS = (
    "Benign lesions are often taken for cancer, and grade does not carry over to new patients.",
    "Calibrated on 19 patients at resection, where 63% of frames showed cancer.",
)


class FrameRecipe:
    def __init__(
        self, frames: Frames, work: Path, device: torch.device, progress: Progress
    ) -> None:
        self.frames, self._work, self._device, self._progress = frames, work, device, progress

    def held_out(self, what: str, *, by_patient: bool = True) -> Tensor:
        """One of `examine`'s answers for every frame, from the fold that never trained on it."""
        folds = torch.from_numpy(self.frames.folds(by_patient=by_patient))
        answers = [self._fold(fold, by_patient=by_patient)[what] for fold in range(FOLDS)]
        return torch.stack(answers)[folds, torch.arange(len(folds))].float()

    def bundled(self) -> tuple[Bchtnet, Guard, Card]:
        """Trained on every frame, with the calibration and limits of the held-out ones."""
        labels = self.frames.labels
        trained = stage(
            self._work, "whole", partial(self._train, torch.ones(len(labels), dtype=torch.bool))
        )
        network = Bchtnet(BUNDLED)
        network.load_state_dict({name: trained[f"network.{name}"] for name in network.state_dict()})
        guard = {name: trained[name] for name in ("mean", "whitening")}
        guard["limit"] = strangeness_limit(self.held_out("strangeness"))
        patients = len(set(self.frames.patients.tolist()))
        card = Card(
            network="bchtnet",
            name="BCHTNet, bundled",
            configuration={},
            preprocessing=DESCRIPTION,
            training_data=_TRAINING_DATA,
            training_steps=STEPS,
            limits=_LIMITS,
            calibration=calibrate_frames(self.held_out("logits"), labels, patients),
            heatmap_scales={"gradcam": scale_for(self.held_out("peaks")[labels < 2])},
        )
        return network.eval(), guard, card

    def _fold(self, fold: int, *, by_patient: bool = True) -> dict[str, Tensor]:
        training = torch.from_numpy(self.frames.folds(by_patient=by_patient) != fold)
        name = "by-patient" if by_patient else "by-frame"
        return stage(self._work, f"{name}-{fold}", partial(self._train, training))

    def _train(self, training: Tensor) -> dict[str, Tensor]:
        network = train_head(self.frames, self._views, training, STEPS, self._device)
        network.inception = self._inception
        weights = {f"network.{name}": value for name, value in network.state_dict().items()}
        return examine(network, self._views, training) | weights

    @cached_property
    def _inception(self) -> nn.Sequential:
        published = inception()
        start_from(published, INCEPTION)
        return published

    @cached_property
    def _views(self) -> Views:
        return Views.of(self.frames, self._inception, VARIED_VIEWS, self._device, self._progress)
