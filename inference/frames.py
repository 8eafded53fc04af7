"""BCHTNet on cystoscopy frames: class, Grad-CAM and familiarity from one pass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from inference.device import streamline
from inference.results import FrameResult
from models.admission import NOT_CYSTOSCOPY, frame_objection
from models.bchtnet import CLASSES, Bchtnet
from models.calibration import class_probabilities
from models.card import Card
from models.familiarity import describe_frames, strangeness
from models.frame_preparation import outline, prepare_frame
from models.heat import frame_maps, strength
from models.weights import Guard
from study.errors import InputError
from study.series import Frame
from study.volume import Rgb, Values


class FrameReader:
    """Takes the network over: it is moved to the device and streamlined in place."""

    def __init__(
        self,
        network: Bchtnet,
        guard: Guard,
        card: Card,
        device: torch.device,
        precision: torch.dtype,
    ) -> None:
        self.card, self.device = card, device
        network.eval().requires_grad_(False)
        if precision is torch.bfloat16:
            precision = torch.float32  # Its eight bits move a probability by more than 0.01.
        streamline(network.inception, device, precision)
        streamline(network.encoder, device, torch.float32)
        self._network = network.to(device)
        self._guard = {name: value.to(device) for name, value in guard.items()}
        self._inside = torch.from_numpy(outline(network.config.grid + 2)).to(device)

    def read(self, frames: Sequence[Frame]) -> list[FrameResult]:
        """One batch."""
        # A video decodes fastest in order; meanwhile other threads prepare its frames.
        with ThreadPoolExecutor() as pool:
            preparing = [pool.submit(self._prepare, frame, _picture(frame)) for frame in frames]
        results, pictures = map(list, zip(*(each.result() for each in preparing), strict=True))
        admitted = {place: pixels for place, pixels in enumerate(pictures) if pixels is not None}
        if admitted:
            answers = zip(admitted, *self.run(np.stack(list(admitted.values()))), strict=True)
            for place, probabilities, heatmap, strange in answers:
                if strange:
                    results[place] = replace(results[place], withheld=NOT_CYSTOSCOPY)
                    continue
                results[place] = replace(
                    results[place],
                    cancer=probabilities[0] + probabilities[1],
                    probabilities=dict(zip(CLASSES, probabilities, strict=True)),
                    heatmap=heatmap,
                )
        return results

    def _prepare(self, frame: Frame, picture: Rgb | InputError) -> tuple[FrameResult, Rgb | None]:
        """The result so far, and the network's input unless it is withheld."""
        if isinstance(picture, InputError):
            objection = f"The frame cannot be read ({picture})."
            return FrameResult(card=self.card, frame=frame, withheld=objection), None
        pixels, box = prepare_frame(picture, self._network.config.size)
        withheld = frame_objection(pixels)
        result = FrameResult(card=self.card, frame=frame, withheld=withheld, field_of_view=box)
        return result, None if withheld else pixels

    @torch.no_grad()
    def run(self, prepared: Rgb) -> tuple[list[list[float]], Values, list[bool]]:
        """For a batch of prepared frames: probabilities, heatmaps and whether each is strange."""
        frames = torch.from_numpy(prepared).to(self.device).permute(0, 3, 1, 2) / 255
        features = self._network.extract(frames)
        encoded = self._network.encode(features)
        probabilities = class_probabilities(self._network.classify(encoded), self.card.calibration)
        heatmaps = strength(frame_maps(self._network, encoded), self.card.heatmap_scales["gradcam"])
        strange = [False] * len(frames)
        if self._guard:
            distance = strangeness(describe_frames(features), self._guard)
            strange = (distance > self._guard["limit"]).tolist()
        return probabilities.tolist(), (heatmaps * self._inside).cpu().numpy(), strange


def _picture(frame: Frame) -> Rgb | InputError:
    try:
        return frame.read()
    except InputError as error:
        return error
