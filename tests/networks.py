"""Tiny networks with random weights, for tests of everything but what the weights learned."""

from dataclasses import replace

import torch

from models import bchtnet, h_cnn_vit
from models.card import Card
from models.weights import save_weights

TINY_MRI = h_cnn_vit.MriConfig(
    size=64,
    vit_width=16,
    vit_depth=2,
    vit_heads=2,
    vit_head_width=8,
    vit_hidden=16,
    cnn_channels=8,
    width=8,
)
TINY_FRAMES = bchtnet.FrameConfig(size=139, width=16, depth=1, heads=2, hidden=16, transformation=4)

MRI_CARD = Card(
    network="h-cnn-vit",
    name="Test weights",
    configuration={},
    preprocessing="",
    training_data=("Random numbers.",),
    training_steps=1,
    sequences=("ADC", "T2", "DWI"),
    attributes={"age": (38, 83), "sex": (0, 1), "t_stage": (0, 2)},
    heatmap_scales={
        f"{branch}.{kind}": 1.0
        for branch in ("ADC", "T2", "DWI", "stacked")
        for kind in ("gradcam", "attention")
    },
)
FRAME_CARD = replace(
    MRI_CARD, network="bchtnet", sequences=(), attributes={}, heatmap_scales={"gradcam": 1.0}
)


def mri_weights(folder, config=TINY_MRI, **card):
    torch.manual_seed(0)
    save_weights(h_cnn_vit.HCnnVit(config), {}, replace(MRI_CARD, **card), folder)
    return folder


def frame_weights(folder, **card):
    torch.manual_seed(0)
    save_weights(bchtnet.Bchtnet(TINY_FRAMES), {}, replace(FRAME_CARD, **card), folder)
    return folder
