"""Both networks at both sizes against the plain way. Needs only torch, torchvision, numpy,
safetensors and captum: `python -m benchmarks.networks [auto|cuda|cpu]`."""

import sys
from copy import deepcopy

import torch

from benchmarks.phantom import phantom_frames, phantom_study
from benchmarks.reference import explain_frames, explain_study
from benchmarks.timing import race, show
from inference.device import choose_device, device_name, fastest_precision
from inference.frames import FrameReader
from inference.mri import MriReader
from inference.scoring import Scorer
from models import bchtnet, h_cnn_vit
from models.attributes import attribute_values
from models.card import Card, bundled_folder
from models.mri_preparation import Preparation
from models.weights import load_weights
from study.clinical import ClinicalRecord
from study.series import SEQUENCES

_RECORD = ClinicalRecord(age=67, sex="male", t_stage="T1")
_PEER = "eager float32 with captum"


def time_mri(size: str, network: h_cnn_vit.HCnnVit, card: Card, device: torch.device) -> None:
    study, plain = phantom_study(), deepcopy(network).eval().to(device)
    reader = MriReader(network, {}, card, device, fastest_precision(device))
    volumes = torch.stack(
        [Preparation(s.grid, network.config).prepare(s.read(), s.role) for s in study.series]
    )
    volumes = volumes.pin_memory() if device.type == "cuda" else volumes
    attributes = torch.tensor([attribute_values(_RECORD)])

    def fast() -> object:
        stacks = volumes.to(device, non_blocking=True)[:, None, None]
        ran = [reader.run(role, stack) for role, stack in zip(SEQUENCES, stacks, strict=True)]
        fetched = [[tensor.cpu() for tensor in tensors] for tensors in ran]
        outputs = {role.value: own[0] for role, own in zip(SEQUENCES, fetched, strict=True)}
        return Scorer(card, reader.cpu_fusion, outputs, {}, {})(_RECORD)

    rounds = 30 if device.type == "cuda" else 3
    contenders = {"Vesica": fast, _PEER: lambda: explain_study(plain, volumes, attributes)}
    show(f"H-CNN-ViT, {size}: score and six maps", race(contenders, rounds))
    whole = race({"Vesica": lambda: reader.read(study)(_RECORD)}, rounds)
    show(f"H-CNN-ViT, {size}: from source volumes to maps on the source slices", whole)


def time_frames(size: str, network: bchtnet.Bchtnet, card: Card, device: torch.device) -> None:
    count, rounds = (32, 30) if device.type == "cuda" else (4, 5)
    frames, plain = phantom_frames(count), deepcopy(network).eval().to(device)
    reader = FrameReader(network, {}, card, device, fastest_precision(device))
    contenders = {
        "Vesica": lambda: reader.run(frames),
        _PEER: lambda: explain_frames(plain, torch.from_numpy(frames)),
    }
    seconds = race(contenders, rounds)
    rate = count / seconds["Vesica"]
    show(f"BCHTNet, {size}: {count} prepared frames with Grad-CAM ({rate:.0f} a second)", seconds)


def main(wanted: str = "auto") -> None:
    device = choose_device(wanted)
    print(f"{device_name(device)}, torch {torch.__version__}, {fastest_precision(device)}")
    mri, _, mri_card = load_weights(bundled_folder("h-cnn-vit"))
    frames, _, frame_card = load_weights(bundled_folder("bchtnet"))
    assert isinstance(mri, h_cnn_vit.HCnnVit) and isinstance(frames, bchtnet.Bchtnet)
    time_mri("bundled", mri, mri_card, device)
    time_frames("bundled", frames, frame_card, device)
    # No trained weights exist at the papers' sizes, and random ones take the same time.
    time_mri("paper", h_cnn_vit.HCnnVit(h_cnn_vit.PAPER), mri_card, device)
    time_frames("paper", bchtnet.Bchtnet(bchtnet.PAPER), frame_card, device)


if __name__ == "__main__":
    main(*sys.argv[1:])
