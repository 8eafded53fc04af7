"""The plain way to the same results: eager float32, and a stock captum call for each Grad-CAM.

It is the benchmark's peer, and what the tests hold the fast path to.
"""

import torch
from captum.attr import LayerGradCam
from torch import Tensor, nn

from models.bchtnet import Bchtnet, log_odds
from models.h_cnn_vit import HCnnVit
from models.heat import attention_map
from study.series import SEQUENCES


def explain_study(
    network: HCnnVit, volumes: Tensor, attributes: Tensor
) -> tuple[float, dict[str, Tensor]]:
    """The score and all six maps, from `SEQUENCES` x prepared volume and a row of attributes."""
    device = next(network.parameters()).device
    volumes, fusion = volumes.to(device), network.fusion
    maps, outputs = {}, []
    for role, volume in zip(SEQUENCES, volumes[:, None, None], strict=True):
        with torch.no_grad():
            features, token, attention = network.paths(role)(volume)
            local = fusion.local(role)
            outputs.append(local(local.pool(features), token)[0])
        maps[f"{role}.attention"] = attention_map(attention)[0].cpu()
        maps[f"{role}.gradcam"] = _sequence_cam(network, role, volume)
    with torch.no_grad():
        present = torch.ones(1, len(SEQUENCES), dtype=torch.bool, device=device)
        branches = fusion.with_clinical(torch.stack(outputs, 1), present, attributes.to(device))
        return float(fusion(*branches)[0].sigmoid()), maps


def _sequence_cam(network: HCnnVit, branch: str, volume: Tensor) -> Tensor:
    mapped = nn.Identity()

    def logit(given: Tensor) -> Tensor:
        features, token, _ = network.paths(branch)(given)
        pooled = network.fusion.local(branch).pool(mapped(features))
        return network.fusion.alone(branch, pooled, token)

    cam: Tensor = LayerGradCam(logit, mapped).attribute(volume.clone().requires_grad_())
    return cam.detach()[0, 0].cpu()


def explain_frames(network: Bchtnet, prepared: Tensor) -> tuple[Tensor, Tensor]:
    """Logits and Grad-CAM, from frames x rows x columns x RGB in 8 bits."""
    frames = prepared.to(network.position.device).permute(0, 3, 1, 2) / 255
    with torch.no_grad():
        logits = network(frames)
    mapped = nn.Identity()

    def odds(given: Tensor) -> Tensor:
        return log_odds(network.classify(mapped(network.encode(network.extract(given)))))[:, 0]

    cams: Tensor = LayerGradCam(odds, mapped).attribute(frames.requires_grad_())
    return logits.cpu(), cams.detach()[:, 0].cpu()
