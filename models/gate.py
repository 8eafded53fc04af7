"""The gated attention that H-CNN-ViT uses at both of its levels."""

import torch
from torch import Tensor, nn


class Gate(nn.Module):
    """A weighted sum, whose weights are the softmax over the inputs of sigmoid(linear(z)).

    A gate that is not `learned` weighs its inputs alike, which is the papers' ablation.
    """

    def __init__(self, inputs: int, width: int, *, learned: bool = True) -> None:
        super().__init__()
        self.scorers = nn.ModuleList(nn.Linear(width, 1) for _ in range(inputs if learned else 0))

    def forward(self, inputs: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Join batch x inputs x width. An absent input weighs 0; with none present the sum is 0."""
        scores = [scorer(inputs[:, i]) for i, scorer in enumerate(self.scorers)]
        weights = (
            torch.cat(scores, 1).sigmoid().exp() if scores else torch.ones_like(inputs[..., 0])
        )
        if present is not None:
            weights = weights * present
        # Each present input adds at least exp(0) = 1, so the floor acts only when none is.
        weights = weights / weights.sum(1, keepdim=True).clamp(min=1)
        return (weights[..., None] * inputs).sum(1), weights
