"""From what the image branches drew out of a study, and a record, to a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from inference.results import CLINICAL, MriResult, SequenceResult
from models.attributes import ATTRIBUTES, attribute_values
from models.calibration import RECURRENCE, calibrated
from models.card import Card
from models.h_cnn_vit import Fusion
from study.clinical import ClinicalRecord
from study.series import Role


@dataclass(frozen=True, eq=False)
class Scorer:
    """Holds only CPU tensors and changes nothing, so any thread may call it."""

    card: Card
    fusion: Fusion
    outputs: Mapping[str, Tensor]
    """Of each image branch that had a series."""
    sequences: Mapping[Role, SequenceResult]
    refused: Mapping[Role, str]

    @torch.no_grad()
    def __call__(self, record: ClinicalRecord) -> MriResult:
        values = attribute_values(record)
        by_name = dict(zip(ATTRIBUTES, values, strict=True))
        absent = tuple(role for role in self.card.sequences if role not in self.sequences)
        unknown = tuple(name for name in self.card.attributes if math.isnan(by_name[name]))
        result = MriResult(
            card=self.card,
            record=record,
            missing=absent + unknown,
            refused=self.refused,
            outside_training=tuple(
                name
                for name, (lowest, highest) in self.card.attributes.items()
                if by_name[name] < lowest or by_name[name] > highest
            ),
            sequences=self.sequences,
        )
        if not self.outputs:
            reasons = " ".join(self.refused.values())
            return replace(
                result, withheld=reasons or "No axial series is chosen as T2, ADC or DWI."
            )

        blank = torch.zeros(self.fusion.config.width)
        outputs, present = self.fusion.with_clinical(
            torch.stack([self.outputs.get(name, blank) for name in self.fusion.names])[None],
            torch.tensor([[name in self.outputs for name in self.fusion.names]]),
            torch.tensor([values]),
        )
        count = self.fusion.count
        subsets = (torch.arange(2**count)[:, None] >> torch.arange(count)) & 1 == 1
        logits, weights = self.fusion(outputs.expand(len(subsets), -1, -1), subsets & present)
        scores = logits.sigmoid().tolist()
        names = [*self.fusion.names, CLINICAL]
        branches = {names[i]: i for i in range(count) if present[0, i]}
        calibration, probability = self.card.calibration, None
        # The calibration was fitted on studies that had the card's sequences.
        if calibration and calibration.outcome == RECURRENCE and not absent:
            probability = float(calibrated(logits[-1], calibration, RECURRENCE))
        return replace(
            result,
            score=scores[-1],
            probability=probability,
            baseline=scores[0],
            gates={name: float(weights[-1, i]) for name, i in branches.items()},
            contributions={name: shapley_value(scores, i) for name, i in branches.items()},
        )


def shapley_value(worth: list[float], player: int) -> float:
    """Exact, from the worth of every subset, indexed by a bit for each player."""
    players = len(worth).bit_length() - 1
    return sum(
        (worth[subset | 1 << player] - worth[subset])
        / (players * math.comb(players - 1, subset.bit_count()))
        for subset in range(len(worth))
        if not subset >> player & 1
    )
