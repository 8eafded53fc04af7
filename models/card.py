"""The model card: everything that a result may say about its weights. Loads no torch."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import resources
from study.errors import InputError

Network = Literal["h-cnn-vit", "bchtnet"]

FORMAT = 1
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Figure:
    """A measured result with its 95% interval, where it has one."""

    name: str
    value: float
    interval: tuple[float, float] | None = None
    cases: str = ""


@dataclass(frozen=True)
class Calibration:
    """Turns logits into probabilities of `outcome`, as fitted on patients kept out of training."""

    outcome: str
    patients: int
    parameters: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Card:
    network: Network
    name: str
    configuration: Mapping[str, Any]
    preprocessing: str
    training_data: tuple[str, ...]
    """A sentence for each source, with its credit."""
    training_steps: int
    limits: tuple[str, ...] = ()
    """Sentences that go with every result."""
    sequences: tuple[str, ...] = ()
    attributes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The clinical attributes that the weights use, each with the range that training saw."""
    results: tuple[Figure, ...] = ()
    """The first is the headline."""
    calibration: Calibration | None = None
    heatmap_scales: Mapping[str, float] = field(default_factory=dict)
    default_map: str = "gradcam"
    sha256: str = ""
    format: int = FORMAT


def bundled_folder(network: Network) -> Path:
    return resources.FOLDER / "weights" / network


def write_card(card: Card, folder: Path) -> None:
    text = json.dumps(asdict(card), indent=2, ensure_ascii=False)
    (folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card:
    path = folder / CARD_FILE
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise InputError(path, "the model card is from a newer Vesica; upgrade to use it")
        return _parse(fields)
    except OSError as error:
        raise InputError(path, f"the model card cannot be read ({error.strerror})") from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(path, f"the model card is damaged ({error})") from error


def _parse(fields: dict[str, Any]) -> Card:
    if fields["network"] not in get_args(Network):
        raise ValueError(f"it names an unknown network, {fields['network']!r}")
    calibration = fields.pop("calibration")
    fields["training_steps"] = int(fields["training_steps"])
    fields["heatmap_scales"] = {name: float(s) for name, s in fields["heatmap_scales"].items()}
    fields["results"] = tuple(
        Figure(**{**figure, "interval": figure["interval"] and tuple(figure["interval"])})
        for figure in fields["results"]
    )
    fields["attributes"] = {name: tuple(span) for name, span in fields["attributes"].items()}
    for name in ("training_data", "limits", "sequences"):
        fields[name] = tuple(fields[name])
    return Card(calibration=calibration and Calibration(**calibration), **fields)
