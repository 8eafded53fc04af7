"""Trains the gates, clinical branch and head on cases composed from the branches' sources."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from models.h_cnn_vit import BUNDLED, Fusion, HCnnVit
from models.heat import scale_for
from models.training.bundled.branch import paths_in
from models.training.bundled.trials import USED_FEATURES, Trials
from models.training.loop import drill
from study.series import SEQUENCES, Role

Branches = Mapping[Role, Mapping[str, Tensor]]
"""Each sequence's trained weights, with what `sample_branch` drew from them."""

_BATCH = 256
_PRESENT = 0.65

# How often a sequence shows tumour in a case without one, and in a case with one. T2 is trusted
# most, since only it has met real tumours; and ADC and DWI are often silent, so cannot cancel it.
_SHOWS_TUMOUR = {Role.ADC: (0.06, 0.55), Role.T2: (0.01, 0.93), Role.DWI: (0.06, 0.55)}
_LOGITS_PER_EVIDENCE = {Role.ADC: 0.15, Role.T2: 0.4, Role.DWI: 0.15}
_ATTENTION_SCALE = 4.0
"""All attention on ten patches, a tumour of about 2 cm, is then a strength of 0.9."""
_TOKENS_SWAPPED = 0.8
"""The ViTs know their training scans far better than new ones; this keeps the head sceptical."""


def assemble(branches: Branches, trials: Trials, training: Tensor, steps: int) -> HCnnVit:
    """The whole network. `training` marks the trial patients that it may learn from."""
    torch.manual_seed(0)
    network = HCnnVit(BUNDLED)
    for role, trained in branches.items():
        network.paths(role).load_state_dict(paths_in(trained))
    fusion = network.fusion
    for role, trained in branches.items():
        evidence = fusion.local(role).evidence
        assert evidence is not None
        evidence.requires_grad_(False).weight.copy_(trained["evidence"])
    assert fusion.clinical is not None
    fusion.clinical.used.copy_(USED_FEATURES)
    # Features that were never seen start from no effect when a hospital fine-tunes.
    fusion.clinical.get_parameter("layers.0.weight").data *= USED_FEATURES.repeat(2)

    # An MLP would learn 300 outcomes by heart, so it draws them from their regression instead.
    risks = trials.regression(training)

    def loss() -> Tensor:
        patients = training.float().multinomial(_BATCH, replacement=True)
        return _composed_loss(fusion, branches, trials.forms(patients), risks[patients])

    drill(fusion.eval(), loss, {"": 8e-3}, steps, torch.device("cpu"), average=True)
    return network.eval()


def heatmap_scales(branches: Branches) -> dict[str, float]:
    scales = {}
    for role, trained in branches.items():
        with_tumour = trained["tumour"] > 0.5
        evidence = trained["pooled"][with_tumour].float() @ trained["evidence"][0]
        scales[f"{role}.gradcam"] = scale_for(_LOGITS_PER_EVIDENCE[role] * evidence)
        scales[f"{role}.attention"] = _ATTENTION_SCALE
    return scales


def _composed_loss(fusion: Fusion, branches: Branches, forms: Tensor, risks: Tensor) -> Tensor:
    has_tumour = torch.rand(_BATCH) < risks
    outputs, astray = [], torch.zeros(())
    for role in SEQUENCES:
        shows = torch.rand(_BATCH) < torch.tensor(_SHOWS_TUMOUR[role])[has_tumour.long()]
        pooled, token = _examples(branches[role], shows)
        outputs.append(fusion.local(role)(pooled, token)[0])
        astray = astray + _gradient_astray(fusion, role, pooled[:64], token[:64], branches[role])
    present = torch.rand(_BATCH, len(SEQUENCES)) < _PRESENT
    branch_outputs, present = fusion.with_clinical(torch.stack(outputs, 1), present, forms)
    logits, _ = fusion(branch_outputs, present)
    priors, _ = fusion(branch_outputs, present & (torch.arange(fusion.count) == len(SEQUENCES)))
    return (
        functional.binary_cross_entropy_with_logits(logits, has_tumour.float())
        + 3 * functional.binary_cross_entropy_with_logits(priors, risks)
        + 3 * astray
    )


def _examples(trained: Mapping[str, Tensor], shows_tumour: Tensor) -> tuple[Tensor, Tensor]:
    with_tumour, without = (
        cases.float().multinomial(_BATCH, replacement=True)
        for cases in (trained["tumour"] > 0.5, trained["tumour"] < 0.05)
    )
    drawn = with_tumour.where(shows_tumour, without)
    swapped = drawn.roll(1).where(torch.rand(_BATCH) < _TOKENS_SWAPPED, drawn)
    return trained["pooled"][drawn].float(), trained["tokens"][swapped].float()


def _gradient_astray(
    fusion: Fusion, role: Role, pooled: Tensor, token: Tensor, trained: Mapping[str, Tensor]
) -> Tensor:
    """Grad-CAM weighs channels by the score's gradient. Held to the direction that the outlines
    supervised, it gives their map, and at one scale for every patient."""
    pooled = pooled.detach().requires_grad_()
    logits = fusion.alone(role, pooled, token)
    (gradient,) = torch.autograd.grad(logits.sum(), pooled, create_graph=True)
    wanted = _LOGITS_PER_EVIDENCE[role] * trained["evidence"]
    return (gradient - wanted).square().sum(1).mean() / wanted.square().sum()


@torch.no_grad()
def clinical_logits(fusion: Fusion, attributes: Tensor) -> Tensor:
    """The score of the clinical branch with no images."""
    outputs = torch.zeros(len(attributes), len(SEQUENCES), fusion.config.width)
    absent = torch.zeros(outputs.shape[:2], dtype=torch.bool)
    logits: Tensor = fusion(*fusion.with_clinical(outputs, absent, attributes))[0]
    return logits
