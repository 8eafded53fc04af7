"""Both networks on one device. The window's worker and the command line each hold one engine."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from inference.device import CPU, choose_device, device_name, fastest_precision
from inference.frames import FrameReader
from inference.mri import MriReader
from inference.results import FrameResult, MriScorer, Prediction
from models.bchtnet import Bchtnet
from models.card import Network, bundled_folder, read_card
from models.h_cnn_vit import HCnnVit
from models.weights import load_weights
from study.clinical import ClinicalRecord
from study.progress import Progress, silent
from study.series import Frame, Study

_Answer = TypeVar("_Answer")

_FRAMES_A_BATCH = {"cpu": 4, "cuda": 32}
OUT_OF_MEMORY = "The GPU ran out of memory, so the networks now run on the CPU."


class Engine:
    """Loads each network on first use. Use an engine from one thread at a time."""

    def __init__(self, device: str = "auto", weights: Sequence[Path] = ()) -> None:
        self._device = choose_device(device)
        self._folders = {read_card(folder).network: folder for folder in weights}
        self._mri: MriReader | None = None
        self._frames: FrameReader | None = None
        self.notice: str | None = None

    @property
    def device(self) -> str:
        return str(self._device)

    @property
    def device_name(self) -> str:
        return device_name(self._device)

    def load(self) -> None:
        self._surviving(self._mri_reader)
        self._surviving(self._frame_reader)

    def read_mri(self, study: Study, progress: Progress = silent) -> MriScorer | None:
        """Run the image branches. None where the study has no MRI."""
        if not study.series:
            return None
        return self._surviving(lambda: self._mri_reader().read(study, progress))

    def classify(
        self, frames: Sequence[Frame], progress: Progress = silent
    ) -> Iterator[FrameResult]:
        done = 0
        while done < len(frames):
            progress("Classifying frames", done, len(frames))
            batch = frames[done : done + _FRAMES_A_BATCH[self._device.type]]
            yield from self._surviving(partial(self._classify, batch))
            done += len(batch)

    def predict(
        self, study: Study, record: ClinicalRecord, progress: Progress = silent
    ) -> Prediction:
        scorer = self.read_mri(study, progress)
        frames = tuple(self.classify(study.frames(), progress))
        mri = scorer(record) if scorer else None
        return Prediction(study_key=study.key, device=self.device, mri=mri, frames=frames)

    def _classify(self, batch: Sequence[Frame]) -> list[FrameResult]:
        return self._frame_reader().read(batch)

    def _surviving(self, work: Callable[[], _Answer]) -> _Answer:
        try:
            return work()
        except RuntimeError as error:
            # cuBLAS, cuDNN and a context that cannot be made each report it in their own words.
            words = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")
            if self._device == CPU or not any(word in str(error) for word in words):
                raise
        self._device, self._mri, self._frames, self.notice = CPU, None, None, OUT_OF_MEMORY
        torch.cuda.empty_cache()
        return work()

    def _folder(self, network: Network) -> Path:
        return self._folders.get(network) or bundled_folder(network)

    def _mri_reader(self) -> MriReader:
        if self._mri is None:
            network, guard, card = load_weights(self._folder("h-cnn-vit"))
            assert isinstance(network, HCnnVit)
            precision = fastest_precision(self._device)
            self._mri = MriReader(network, guard, card, self._device, precision)
        return self._mri

    def _frame_reader(self) -> FrameReader:
        if self._frames is None:
            network, guard, card = load_weights(self._folder("bchtnet"))
            assert isinstance(network, Bchtnet)
            precision = fastest_precision(self._device)
            self._frames = FrameReader(network, guard, card, self._device, precision)
        return self._frames
