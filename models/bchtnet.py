"""BCHTNet: what tissue does this cystoscopy frame show?"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.inception import CHANNELS, inception
from models.vit import attend, feed_forward

CLASSES = ("HGC", "LGC", "NST", "NTL")


@dataclass(frozen=True, kw_only=True)
class FrameConfig:
    """The defaults are the published network."""

    size: int = 300
    width: int = 768
    depth: int = 2
    """Encoder blocks. With none, and no transformation, this is the paper's CNN alone."""
    heads: int = 12
    hidden: int = 1600
    attention: Literal["axial", "full"] = "axial"
    transformation: int = 64
    """The lower dimension of the attention transformation; 0 takes a plain mean of the tokens."""
    dropout: float = 0.1
    smoothing: bool = False
    """Blends each token with its neighbours. ImageNet's Inception leaves a chequerboard on them."""

    @property
    def grid(self) -> int:
        """The side of Inception's feature map."""
        stem = (((self.size - 1) // 2 - 3) // 2 - 3) // 2
        return (stem - 1) // 2


PAPER = FrameConfig()
BUNDLED = FrameConfig(width=192, depth=1, heads=6, hidden=384, transformation=1, smoothing=True)


class HybridBlock(nn.Module):
    """Attends along rows and along columns side by side, and combines the two."""

    def __init__(self, config: FrameConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.axial = config.attention == "axial"
        self.norm = nn.LayerNorm(config.width)
        self.query_key_value = nn.Linear(config.width, 3 * config.width, bias=False)
        self.combine = nn.Linear((2 if self.axial else 1) * config.width, config.width)
        self.feed_forward = feed_forward(config.width, config.hidden, config.dropout)

    def _along_rows(self, projected: Tensor) -> Tensor:
        lines = torch.unflatten(projected.flatten(0, 1), -1, (3, self.heads, -1)).permute(
            2, 0, 3, 1, 4
        )
        attended = attend(lines[0], lines[1], lines[2])
        return attended.transpose(1, 2).reshape(*projected.shape[:3], -1)

    def forward(self, tokens: Tensor) -> Tensor:
        """Batch x rows x columns x width."""
        projected = self.query_key_value(self.norm(tokens))
        if self.axial:
            columns = self._along_rows(projected.transpose(1, 2)).transpose(1, 2)
            attended = torch.cat([self._along_rows(projected), columns], -1)
        else:
            attended = self._along_rows(projected.flatten(1, 2)[:, None]).reshape(tokens.shape)
        tokens = tokens + self.combine(attended)
        result: Tensor = tokens + self.feed_forward(tokens)
        return result


class AttentionTransformation(nn.Module):
    """Each of a few projections takes a softmax over the tokens and weights them with it."""

    def __init__(self, width: int, lower: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, lower, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        summaries: Tensor = self.project(tokens).softmax(1).mT @ tokens
        return summaries.mean(1)


class Bchtnet(nn.Module):
    def __init__(self, config: FrameConfig) -> None:
        super().__init__()
        self.config = config
        self.inception = inception()
        self.embed = nn.Linear(CHANNELS, config.width)
        self.position = nn.Parameter(torch.zeros(config.grid, config.grid, config.width))
        self.encoder = nn.Sequential(*(HybridBlock(config) for _ in range(config.depth)))
        self.transformation = None
        if config.transformation:
            self.transformation = AttentionTransformation(config.width, config.transformation)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = nn.Linear(config.width, len(CLASSES))

    def extract(self, frames: Tensor) -> Tensor:
        """Inception's feature map, from prepared frames of 0 to 1."""
        dtype = next(self.inception.parameters()).dtype
        features: Tensor = self.inception(
            (2 * frames - 1).to(dtype, memory_format=torch.channels_last)
        )
        return features

    def tokens(self, features: Tensor) -> Tensor:
        """Batch x rows x columns x width."""
        tokens: Tensor = self.embed(features.to(self.embed.weight.dtype).permute(0, 2, 3, 1))
        if not self.config.smoothing:
            return tokens
        padded = functional.pad(tokens.permute(0, 3, 1, 2), (1, 1, 1, 1), mode="reflect")
        return functional.avg_pool2d(functional.avg_pool2d(padded, 2, 1), 2, 1).permute(0, 2, 3, 1)

    def encode(self, features: Tensor) -> Tensor:
        """The encoder's output as a map: batch x width x rows x columns."""
        tokens = self.tokens(features)
        tokens = self.encoder(tokens + self.position.to(tokens.dtype))
        return torch.permute(tokens.float(), (0, 3, 1, 2))

    def classify(self, encoded: Tensor) -> Tensor:
        tokens = encoded.flatten(2).mT
        pooled = tokens.mean(1) if self.transformation is None else self.transformation(tokens)
        logits: Tensor = self.classifier(self.dropout(pooled))
        return logits

    def forward(self, frames: Tensor) -> Tensor:
        """Logits of `CLASSES`."""
        return self.classify(self.encode(self.extract(frames)))


def log_odds(logits: Tensor) -> Tensor:
    """The three questions in the four classes, as batch x `QUESTIONS`."""
    cancer = logits[:, :2].logsumexp(1) - logits[:, 2:].logsumexp(1)
    return torch.stack([cancer, logits[:, 0] - logits[:, 1], logits[:, 3] - logits[:, 2]], 1)


QUESTIONS = ("cancer", "high_grade", "lesion")
"""Cancer or not; if cancer, HGC or LGC; if not, NTL or NST. Each is calibrated on its own."""
