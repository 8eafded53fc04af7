"""How a network is trained, and the papers' ablations. Loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from models.card import Network

ABLATIONS: Mapping[Network, Mapping[str, Mapping[str, Any]]] = {
    "h-cnn-vit": {
        "no-local-gate": {"local_gate": False},
        "no-global-gate": {"global_gate": False},
        "resnet18": {"extractor": "resnet18"},
        "densenet121": {"extractor": "densenet121"},
        "stacked": {"branches": "stacked"},
        "conditional": {"branches": "conditional"},
        "images-only": {"clinical": False},
    },
    "bchtnet": {
        "cnn-only": {"depth": 0, "transformation": 0},
        "full-attention": {"attention": "full"},
        "no-transformation": {"transformation": 0},
    },
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    epochs: int
    patience: int
    """Epochs without a lower loss on the stopping patients, after which training ends."""
    batch_size: int
    learning_rate: float
    cases_at_once: int | None = None
    """The most that a device holds. A larger batch sums its gradients over several passes."""
    start: Path | None = None
    """The weights to fine-tune. Without them a new network starts at random."""
    configuration: Mapping[str, Any] = field(default_factory=dict)
    """How a new network differs from the published one."""
    folds: int = 5
    seed: int = 0

    @property
    def pass_size(self) -> int:
        return min(self.batch_size, self.cases_at_once or self.batch_size)


PAPER: Mapping[Network, Recipe] = {
    "h-cnn-vit": Recipe(epochs=400, patience=50, batch_size=8, learning_rate=1e-4, cases_at_once=2),
    "bchtnet": Recipe(epochs=160, patience=160, batch_size=32, learning_rate=1e-4),
}
FINE_TUNING: Mapping[Network, Recipe] = {
    "h-cnn-vit": Recipe(epochs=40, patience=8, batch_size=4, learning_rate=3e-5, cases_at_once=2),
    "bchtnet": Recipe(epochs=20, patience=5, batch_size=16, learning_rate=3e-5),
}
