"""The bundled BCHTNet, calibrated on five folds by patient."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from models.bchtnet import BUNDLED, Bchtnet
from models.card import Card
from models.familiarity import strangeness_limit
from models.frame_preparation import DESCRIPTION
from models.heat import scale_for
from models.training.bundled.frames import Frames, examine, train_frames
from models.training.bundled.stages import stage
from models.training.folds import FOLDS
from models.training.metrics import calibrate_frames
from models.weights import Guard

STEPS = 800

_TRAINING_DATA = (
    "1,138 frames of 17 patients, labelled from histology (Lazo et al., Endoscopic Bladder Tissue "
    "Classification, doi:10.5281/zenodo.7741476, CC BY 4.0).",
    "Starts from ImageNet InceptionV3 (Google, Apache-2.0), and was taught by DINOv2-small "
    "(Oquab et al., Apache-2.0).",
)
_LIMITS = (
    "Benign lesions are often taken for cancer, and grade barely carries over to new patients.",
    "Calibrated on 19 patients at resection, where 63% of frames showed cancer.",
)


class FrameRecipe:
    def __init__(self, frames: Frames, work: Path, device: torch.device) -> None:
        self.frames, self._work, self._device = frames, work, device

    def held_out(self, what: str, *, by_patient: bool = True) -> Tensor:
        """One of `examine`'s answers for every frame, from the fold that never trained on it."""
        folds = torch.from_numpy(self.frames.folds(by_patient=by_patient))
        answers = [self._fold(fold, by_patient=by_patient)[what] for fold in range(FOLDS)]
        return torch.stack(answers)[folds, torch.arange(len(folds))].float()

    def bundled(self) -> tuple[Bchtnet, Guard, Card]:
        """The first fold's network."""
        labels, first = self.frames.labels, self._fold(0)
        network = Bchtnet(BUNDLED)
        network.load_state_dict({name: first[f"network.{name}"] for name in network.state_dict()})
        guard = {name: first[name] for name in ("mean", "whitening")}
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
            calibration=calibrate_frames(self.held_out("logits")[:, 0], labels, patients),
            heatmap_scales={"gradcam": scale_for(self.held_out("peaks")[labels < 2])},
        )
        return network.eval(), guard, card

    def _fold(self, fold: int, *, by_patient: bool = True) -> dict[str, Tensor]:
        training = torch.from_numpy(self.frames.folds(by_patient=by_patient) != fold)
        name = "by-patient" if by_patient else "by-frame"
        return stage(self._work, f"{name}-{fold}", partial(self._train, training))

    def _train(self, training: Tensor) -> dict[str, Tensor]:
        network = train_frames(self.frames, training, STEPS, self._device)
        weights = {f"network.{name}": value for name, value in network.state_dict().items()}
        return examine(network, self.frames, training) | weights
