"""Raw heatmaps in the networks' own space, and the fixed scale that makes strengths of them."""

import math
from collections.abc import Callable

import torch
from captum.attr import LayerGradCam
from torch import Tensor, nn
from torch.nn import functional

from models.bchtnet import Bchtnet, log_odds
from models.h_cnn_vit import Extracted, Fusion

_TYPICAL_STRENGTH = 0.9


def grad_cam(head: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Grad-CAM of the logits that `head` draws from features, before the ReLU.

    The features are already computed, so gradients run only from the head back to them. Gradients
    are summed over the positions, not averaged, which puts the map in units of the logit.
    """
    layer = nn.Identity()
    with torch.enable_grad():
        explainer = LayerGradCam(lambda given: head(layer(given)), layer)
        cam: Tensor = explainer.attribute(features.detach().requires_grad_())
    return cam.detach()[:, 0] * features.shape[2:].numel()


def sequence_maps(fusion: Fusion, branch: str, extracted: Extracted) -> dict[str, Tensor]:
    """Both maps of a branch. They explain it alone, so the form and other series leave them be."""
    features, token, attention = extracted
    pool = fusion.local(branch).pool
    return {
        "gradcam": grad_cam(lambda given: fusion.alone(branch, pool(given), token), features),
        "attention": attention_map(attention),
    }


def attention_map(attention: Tensor) -> Tensor:
    """A large tumour spreads the same attention over more patches; the logarithm keeps it seen."""
    return (attention * attention.shape[1:].numel()).log1p()


def frame_maps(network: Bchtnet, encoded: Tensor) -> Tensor:
    """Grad-CAM of the odds of cancer, over the whole prepared frame."""
    maps = grad_cam(lambda given: log_odds(network.classify(given))[:, 0], encoded)
    # Inception's unpadded convolutions leave about one cell's width unmapped on each side.
    return functional.pad(maps, (1, 1, 1, 1), mode="replicate")


def strength(raw: Tensor, scale: float) -> Tensor:
    """In place: from 0 to 1, and never flat at the top, so the hottest point stays the hottest."""
    return raw.div_(scale).clamp_(min=0).tanh_()


def scale_for(peaks: Tensor) -> float:
    """The scale on which the median of these raw peaks of positive cases is nearly full."""
    return max(float(peaks.median()), 1e-6) / math.atanh(_TYPICAL_STRENGTH)
