"""A folder of weights: one safetensors file and its card."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from models.bchtnet import Bchtnet, FrameConfig
from models.card import CARD_FILE, WEIGHTS_FILE, Card, read_card, write_card
from models.h_cnn_vit import HCnnVit, MriConfig
from study.errors import InputError

_GUARD = "guard."
_HALVED_FROM = 4096
"""Tensors of this many values or more are stored in 16 bits."""

Guard = Mapping[str, Tensor]
"""The tensors that tell unfamiliar input from familiar; see `models.familiarity`."""


def save_weights(network: HCnnVit | Bchtnet, guard: Guard, card: Card, folder: Path) -> Card:
    """Write both files. The card gets the network's configuration and the file's checksum."""
    tensors = {
        name: value.half() if value.numel() >= _HALVED_FROM else value
        for name, value in network.state_dict().items()
    }
    tensors |= {_GUARD + name: value for name, value in guard.items()}
    content = safetensors.torch.save({k: v.detach().cpu().contiguous() for k, v in tensors.items()})
    card = replace(
        card, configuration=asdict(network.config), sha256=hashlib.sha256(content).hexdigest()
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(content)
    write_card(card, folder)
    return card


def load_weights(folder: Path) -> tuple[HCnnVit | Bchtnet, Guard, Card]:
    """The network in evaluation mode on the CPU. Refuses missing, damaged or untrained weights."""
    card = read_card(folder)
    path = folder / WEIGHTS_FILE
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(path, f"the weights cannot be read ({error.strerror})") from error
    if hashlib.sha256(content).hexdigest() != card.sha256:
        raise InputError(path, "the weights are damaged: their checksum is not the card's")
    if card.training_steps < 1:
        raise InputError(path, "the card says that these weights are untrained")
    try:
        tensors = {name: value.float() for name, value in safetensors.torch.load(content).items()}
        guard = {
            name.removeprefix(_GUARD): tensors.pop(name)
            for name in list(tensors)
            if name.startswith(_GUARD)
        }
        with torch.device("meta"):
            network = _build(card)
        for name, counter in network.named_buffers():
            tensors[name] = tensors[name].to(counter.dtype)
        network.load_state_dict(tensors, assign=True)
    except (safetensors.SafetensorError, RuntimeError, TypeError, KeyError, ValueError) as error:
        cause = f"the card does not describe its weights ({str(error).splitlines()[0]})"
        raise InputError(folder / CARD_FILE, cause) from error
    if not all(card.heatmap_scales.get(name, 0) > 0 for name in _maps(network, card)):
        raise InputError(folder / CARD_FILE, "the card lacks a heatmap scale")
    return network.eval(), guard, card


def _maps(network: HCnnVit | Bchtnet, card: Card) -> list[str]:
    if isinstance(network, Bchtnet):
        return ["gradcam"]
    return [
        f"{branch}.{kind}"
        for branch, roles in network.config.image_branches.items()
        if set(roles) & set(card.sequences)
        for kind in ("gradcam", "attention")
    ]


def _build(card: Card) -> HCnnVit | Bchtnet:
    if card.network == "h-cnn-vit":
        return HCnnVit(MriConfig(**card.configuration))
    return Bchtnet(FrameConfig(**card.configuration))
