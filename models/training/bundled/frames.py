"""Trains what follows Inception in BCHTNet, so that a frame's most suspect places decide."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.bchtnet import BUNDLED, Bchtnet, HybridBlock, log_odds
from models.familiarity import describe_frames, fit_frame_guard, strangeness
from models.heat import frame_maps
from models.training.augment import uniform
from models.training.bundled.views import Frames, Views
from models.training.loop import drill

_BATCH = 32
_LINES = 8
"""A step sees so many of the feature map's rows, and of its columns."""
_DROPPED_CHANNELS = 0.2
_SMOOTHING = 0.02
_SHARPNESS = 0.5
"""The attention transformation's projection is the classifier's odds of cancer, times this."""


class _Learner(nn.Module):
    """Starts as a linear classifier of each place. Positions stay zero: a scope has no up."""

    def __init__(self, network: Bchtnet) -> None:
        super().__init__()
        self.encoder, self.classifier = network.encoder, network.classifier
        for block in self.encoder:
            assert isinstance(block, HybridBlock)
            for name in ("combine", "feed_forward.4"):
                for parameter in block.get_submodule(name).parameters():
                    nn.init.zeros_(parameter)
        nn.init.normal_(self.classifier.weight, std=0.002)
        # Without a bias, Grad-CAM is each place's own odds of cancer.
        nn.init.zeros_(self.classifier.bias.requires_grad_(False))

    @property
    def projection(self) -> Tensor:
        weights = self.classifier.weight
        return _SHARPNESS * (weights[:2] - weights[2:]).mean(0, keepdim=True)

    def loss(self, tokens: Tensor, labels: Tensor) -> Tensor:
        encoded = self.encoder(tokens).flatten(1, 2)
        places = self.classifier(encoded).float()
        logits = ((encoded @ self.projection.T).float().softmax(1) * places).sum(1)
        cancer = labels < 2
        answers = torch.stack([cancer, labels == 0, labels == 3], 1).float()
        weights = torch.stack([torch.ones_like(cancer), 0.2 * cancer, 0.5 * ~cancer], 1)
        loss = functional.binary_cross_entropy_with_logits(
            log_odds(logits), answers * (1 - 2 * _SMOOTHING) + _SMOOTHING, weights, reduction="sum"
        ) / len(labels)
        # Every place of a frame without cancer must say so itself, which keeps the map local.
        odds = log_odds(places.flatten(0, 1))[:, 0].reshape(places.shape[:2])
        return loss + 0.5 * (~cancer[:, None] * functional.softplus(odds)).mean()


@torch.no_grad()
def _fit_embedding(embed: nn.Linear, features: Tensor) -> None:
    """The principal axes of the standardised features, half whitened."""
    mean, deviation = features.mean(0), features.std(0) + 0.01
    variances, axes = torch.linalg.eigh(((features - mean) / deviation).T.cov())
    kept = slice(-embed.out_features, None)
    embed.weight.copy_(0.75 * (axes[:, kept] / variances[kept] ** 0.25).T / deviation)
    embed.bias.copy_(-embed.weight @ mean)


def _shares(frames: Frames, views: Views, training: Tensor) -> Tensor:
    """Plain and varied views are drawn alike, and so are cancer and no cancer."""
    is_plain = torch.arange(len(views.sources)) < len(frames.labels)
    # The varied views were already chosen by their frames' shares.
    shares = frames.shares[views.sources].where(is_plain, 1) * training[views.sources]
    kinds = 2 * is_plain + (frames.labels[views.sources] < 2)
    return shares / kinds.bincount(shares)[kinds]


def train_head(
    frames: Frames, views: Views, training: Tensor, steps: int, device: torch.device
) -> Bchtnet:
    """A network whose Inception is still to be filled in."""
    torch.manual_seed(0)
    network, shares = Bchtnet(BUNDLED), _shares(frames, views, training)
    sample = (
        views.features[shares.multinomial(400, replacement=True)].movedim(1, -1).flatten(0, 2)[::3]
    )
    _fit_embedding(network.embed, sample.float())
    with torch.no_grad():
        tokens = torch.cat([network.tokens(part) for part in torch.split(views.features, 64)])
    learner = _Learner(network).to(device)

    def loss() -> Tensor:
        drawn = shares.multinomial(_BATCH, replacement=True)
        rows, columns = (torch.randperm(BUNDLED.grid)[:_LINES] for _ in range(2))
        batch = tokens[drawn[:, None, None], rows[:, None], columns].to(device)
        kept = uniform(batch, 0, 1, 1, 1, BUNDLED.width) > _DROPPED_CHANNELS
        labels = frames.labels[views.sources[drawn]].to(device)
        return learner.loss(batch * kept / (1 - _DROPPED_CHANNELS), labels)

    rates = {"classifier": 1.5e-3, "feed_forward": 1e-3, "": 1e-4}
    drill(learner, loss, rates, steps, device, average=True)
    assert network.transformation is not None
    network.transformation.project.weight.data = learner.projection.detach()
    return network.cpu().eval()


@torch.no_grad()
def examine(network: Bchtnet, views: Views, training: Tensor) -> dict[str, Tensor]:
    """For every frame: its logits, its map's peak and its strangeness.

    The guard that the strangeness refers to is returned too, fitted on the training frames.
    """
    logits, peaks, descriptions = [], [], []
    for batch in torch.split(views.features[: len(training)], _BATCH):
        features = batch.float()
        encoded = network.encode(features)
        logits.append(network.classify(encoded))
        peaks.append(frame_maps(network, encoded).amax((1, 2)))
        descriptions.append(describe_frames(features))
    guard = fit_frame_guard(torch.cat(descriptions)[training])
    return guard | {
        "logits": torch.cat(logits),
        "peaks": torch.cat(peaks),
        "strangeness": strangeness(torch.cat(descriptions), guard),
    }
