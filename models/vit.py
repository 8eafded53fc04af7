"""The vision transformer of a dual-path block."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

MAPPED_BLOCK = 1
"""The paper's attention map is that of the second block."""


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Fused attention, but not cuDNN's: in torch 2.11 its backward pass reads out of bounds."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        return functional.scaled_dot_product_attention(query, key, value)


def feed_forward(width: int, hidden: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, hidden),
        nn.GELU(),
        nn.Dropout(dropout),
        nn.Linear(hidden, width),
        nn.Dropout(dropout),
    )


class Block(nn.Module):
    def __init__(
        self, width: int, heads: int, head_width: int, hidden: int, dropout: float
    ) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, heads * head_width, bias=False)
        self.key_value = nn.Linear(width, 2 * heads * head_width, bias=False)
        self.out = nn.Sequential(nn.Linear(heads * head_width, width), nn.Dropout(dropout))
        self.feed_forward = feed_forward(width, hidden, dropout)

    def forward(self, tokens: Tensor, rows: int | None = None) -> tuple[Tensor, Tensor]:
        """The first `rows` tokens after this block, and the class token's mean attention."""
        normed = self.norm(tokens)
        query = self.query(normed[:, :rows]).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        key, value = (
            self.key_value(normed).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = attend(query, key, value)
        tokens = tokens[:, :rows] + self.out(attended.transpose(1, 2).flatten(2))
        similarity = (query[:, :, :1] @ key.mT).float() * query.shape[-1] ** -0.5
        return tokens + self.feed_forward(tokens), similarity.softmax(-1).mean(1)[:, 0]


class VisionTransformer(nn.Module):
    """Patches are one slice deep, and all slices attend to each other."""

    def __init__(
        self,
        channels: int,
        shape: tuple[int, int, int],
        patch: int,
        width: int,
        blocks: list[Block],
        embedding_dropout: float,
    ) -> None:
        super().__init__()
        self.patch = patch
        self.grid = (shape[0], shape[1] // patch, shape[2] // patch)
        self.embed = nn.Sequential(nn.Linear(channels * patch**2, width), nn.LayerNorm(width))
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.position = nn.Parameter(torch.empty(1, 1 + torch.Size(self.grid).numel(), width))
        # Weights load into a network on the meta device, where a normal draw imports the compiler.
        nn.init.uniform_(self.position, -0.035, 0.035)
        self.dropout = nn.Dropout(embedding_dropout)
        self.blocks = nn.ModuleList(blocks)
        self.norm = nn.LayerNorm(width)

    def forward(self, slices: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch * slices) x channels x rows x columns: the class token and its attention.

        The attention has the patch grid's shape. What the class token pays itself is left out, so
        a map can sum to nearly nothing.
        """
        patches = slices.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        patches = patches.permute(0, 2, 3, 1, 4, 5).flatten(3)
        tokens = self.embed(patches.reshape(-1, self.position.shape[1] - 1, patches.shape[-1]))
        tokens = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], 1)
        tokens = self.dropout(tokens + self.position)
        attentions = []
        for block in self.blocks:
            # Nothing reads the patches' rows of the last block.
            tokens, attention = block(tokens, 1 if block is self.blocks[-1] else None)
            attentions.append(attention)
        return self.norm(tokens[:, 0]), attentions[MAPPED_BLOCK][:, 1:].unflatten(1, self.grid)
