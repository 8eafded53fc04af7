"""BCHTNet on cystoscopy frames: class, Grad-CAM and familiarity from one pass."""

from collections.abc import Sequence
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
            precision = torch.float32  # Its eight bits move a probability by up to 0.02.
        for part in (network.inception, network.embed, network.encoder):
            streamline(part, precision)
        self._network = network.to(device)
        self._guard = {name: value.to(device) for name, value in guard.items()}
        self._inside = torch.from_numpy(outline(network.config.grid + 2)).to(device)

    def read(self, frames: Sequence[Frame]) -> list[FrameResult]:
        """One batch."""
        results, admitted = [], {}
        for place, frame in enumerate(frames):
            try:
                pixels, box = prepare_frame(frame.read(), self._network.config.size)
            except InputError as error:
                objection, box = f"The frame cannot be read ({error}).", None
            else:
                objection = frame_objection(pixels) or ""
            results.append(
                FrameResult(
                    card=self.card, frame=frame, withheld=objection or None, field_of_view=box
                )
            )
            if not objection:
                admitted[place] = pixels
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
