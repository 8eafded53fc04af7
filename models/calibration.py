"""From logits to the probabilities that a card vouches for."""

import torch
from torch import Tensor

from models.bchtnet import QUESTIONS, log_odds
from models.card import Calibration

RECURRENCE = "recurrence"
TISSUE = "tissue"


def calibrated(logits: Tensor, calibration: Calibration, question: str) -> Tensor:
    slope, intercept = (calibration.parameters[f"{question}_{p}"] for p in ("slope", "intercept"))
    return (slope * logits + intercept).sigmoid()


def class_probabilities(logits: Tensor, calibration: Calibration | None) -> Tensor:
    """Batch x `CLASSES`, from BCHTNet's logits."""
    if calibration is None:
        return logits.softmax(1)
    cancer, high, lesion = (
        calibrated(odds, calibration, question)
        for odds, question in zip(log_odds(logits).T, QUESTIONS, strict=True)
    )
    benign = 1 - cancer
    return torch.stack(
        [cancer * high, cancer * (1 - high), benign * (1 - lesion), benign * lesion], 1
    )
