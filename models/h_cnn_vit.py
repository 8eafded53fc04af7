"""H-CNN-ViT: is there tumour in this bladder at the follow-up visit?

The network has two halves. `image_paths` hold nearly all the work and see only images. `fusion`
holds the pooling, gates, clinical encoder and head, and is small enough to run on every edit of
the form.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.attributes import ClinicalEncoder
from models.extractors import ExtractorName, build_extractor
from models.gate import Gate
from models.vit import Block, VisionTransformer
from study.series import SEQUENCES, Role

STACKED = "stacked"
_POOLING_SHARPNESS = 3.0


@dataclass(frozen=True, kw_only=True)
class MriConfig:
    """The defaults are the published network."""

    slices: int = 13
    size: int = 256
    taps: int = 1
    """Channels of a slice. Each holds its own part of the slice's thickness."""
    field_of_view_mm: float | None = None
    """The side of the central square that is read, or None for the whole image."""
    patch: int = 16
    vit_width: int = 1024
    vit_depth: int = 6
    vit_heads: int = 8
    vit_head_width: int = 64
    vit_hidden: int = 2048
    dropout: float = 0.2
    embedding_dropout: float = 0.1
    extractor: ExtractorName = "plain"
    cnn_channels: int = 128
    diffusion_pooling: int = 1
    """ADC and DWI, which are acquired coarsely, enter their CNN this many times smaller."""
    pooling: Literal["mean", "peak"] = "mean"
    width: int = 256
    local_gate: bool = True
    global_gate: bool = True
    branches: Literal["separate", "stacked", "conditional"] = "separate"
    clinical: bool = True

    @property
    def image_branches(self) -> dict[str, tuple[Role, ...]]:
        """Each image branch's name, and the sequences that it reads."""
        if self.branches == "stacked":
            return {STACKED: SEQUENCES}
        return {role.value: (role,) for role in SEQUENCES}


PAPER = MriConfig()
BUNDLED = MriConfig(
    taps=3,
    field_of_view_mm=224.0,
    vit_width=96,
    vit_depth=2,
    vit_heads=3,
    vit_head_width=32,
    vit_hidden=192,
    dropout=0.1,
    extractor="resnet18",
    cnn_channels=16,
    diffusion_pooling=2,
    pooling="peak",
    width=32,
)


class Extracted(NamedTuple):
    """What the two paths of a branch drew from its images."""

    features: Tensor
    """The CNN's last convolution: batch x channels x (slices * taps) x rows x columns."""
    token: Tensor
    attention: Tensor


class DualPath(nn.Module):
    """Two 1 x 1 convolutions, one before a ViT and one before a CNN."""

    def __init__(self, config: MriConfig, sequences: int, pooling: int) -> None:
        super().__init__()
        self.config = config
        self.pooling = pooling
        self.to_vit = nn.Conv2d(sequences * config.taps, config.taps, 1)
        self.to_cnn = nn.Conv2d(sequences * config.taps, 3, 1)
        sizes = (config.vit_width, config.vit_heads, config.vit_head_width, config.vit_hidden)
        self.vit = VisionTransformer(
            config.taps,
            (config.slices, config.size, config.size),
            config.patch,
            config.vit_width,
            [Block(*sizes, config.dropout) for _ in range(config.vit_depth)],
            config.embedding_dropout,
        )
        self.cnn = build_extractor(
            config.extractor, config.taps * config.cnn_channels, config.slices
        )

    def forward(self, volumes: Tensor) -> Extracted:
        """From batch x sequences x (slices * taps) x size x size."""
        slices = self.slices_of(volumes)
        token, attention = self.vit(self.to_vit(slices))
        return Extracted(self.convolve(slices), token.float(), attention)

    def slices_of(self, volumes: Tensor) -> Tensor:
        """(batch * slices) x (sequences * taps) x size x size."""
        slices = torch.unflatten(volumes, 2, (self.config.slices, self.config.taps)).transpose(1, 2)
        slices = slices.flatten(2, 3).flatten(0, 1)
        return slices.to(self.to_cnn.weight.dtype, memory_format=torch.channels_last)

    def convolve(self, slices: Tensor) -> Tensor:
        """The CNN's path alone, to `Extracted.features`."""
        config = self.config
        if self.pooling > 1:
            slices = functional.avg_pool2d(slices, self.pooling)
        features: Tensor = self.cnn(self.to_cnn(slices)).float()
        levels = (-1, config.slices * config.taps, config.cnn_channels)
        return features.reshape(*levels, *features.shape[2:]).transpose(1, 2)


class LocalFusion(nn.Module):
    """Pools the CNN's features and joins them with the ViT's class token."""

    def __init__(self, config: MriConfig) -> None:
        super().__init__()
        channels = config.cnn_channels
        self.evidence = nn.Linear(channels, 1, bias=False) if config.pooling == "peak" else None
        self.from_cnn = nn.Linear(channels, config.width)
        self.from_vit = nn.Linear(config.vit_width, config.width)
        self.gate = Gate(2, config.width, learned=config.local_gate)

    def pool(self, features: Tensor) -> Tensor:
        """A mean, which `peak` pooling takes where the evidence is, lest a small tumour drown."""
        positions = features.flatten(2)
        if self.evidence is None:
            return positions.mean(2)
        weights = (_POOLING_SHARPNESS * self.evidence.weight @ positions).softmax(2)
        return (weights @ positions.mT)[:, 0]

    def forward(self, pooled: Tensor, token: Tensor) -> tuple[Tensor, Tensor]:
        """The branch's output, and the weights of its CNN and its ViT."""
        paths = torch.stack([self.from_cnn(pooled), self.from_vit(token)], 1)
        output, weights = self.gate(paths)
        return output, weights


class Fusion(nn.Module):
    """Everything after the image paths. Branches run as `image_branches`, then the clinical one."""

    def __init__(self, config: MriConfig) -> None:
        super().__init__()
        self.config = config
        self.names = list(config.image_branches)
        self.count = len(self.names) + config.clinical
        self.locals = nn.ModuleDict({name: LocalFusion(config) for name in _block_names(config)})
        self.clinical = ClinicalEncoder(config.width, config.dropout) if config.clinical else None
        self.conditions = None
        if config.branches == "conditional":
            self.conditions = nn.Parameter(torch.zeros(self.count, config.width))
        self.gate = Gate(self.count, config.width, learned=config.global_gate)
        self.head = nn.Sequential(
            nn.Linear(config.width, 64), nn.GELU(), nn.Dropout(config.dropout), nn.Linear(64, 1)
        )

    def local(self, branch: str) -> LocalFusion:
        local = self.locals[_block_name(self.config, branch)]
        assert isinstance(local, LocalFusion)
        return local

    def with_clinical(
        self, outputs: Tensor, present: Tensor, attributes: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Append the clinical branch, which is absent where no attribute in use is known."""
        if self.clinical is None:
            return outputs, present
        return (
            torch.cat([outputs, self.clinical(attributes)[:, None]], 1),
            torch.cat([present, self.clinical.known(attributes).any(1, keepdim=True)], 1),
        )

    def forward(self, outputs: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The logit and the global gate's weights, from batch x branches x width."""
        if self.conditions is not None:
            outputs = outputs + self.conditions
        joined, weights = self.gate(outputs, present)
        return self.head(joined)[:, 0], weights

    def alone(self, branch: str, pooled: Tensor, token: Tensor) -> Tensor:
        """The logit with every other branch masked out of the global gate."""
        output, _ = self.local(branch)(pooled, token)
        present = torch.arange(self.count, device=output.device) == self.names.index(branch)
        logit: Tensor = self(output[:, None].expand(-1, self.count, -1), present[None])[0]
        return logit


class HCnnVit(nn.Module):
    def __init__(self, config: MriConfig) -> None:
        super().__init__()
        self.config = config
        sequences = len(SEQUENCES) if config.branches == "stacked" else 1
        self.image_paths = nn.ModuleDict(
            {
                name: DualPath(
                    config, sequences, config.diffusion_pooling if name in ("ADC", "DWI") else 1
                )
                for name in _block_names(config)
            }
        )
        self.fusion = Fusion(config)

    def paths(self, branch: str) -> DualPath:
        paths = self.image_paths[_block_name(self.config, branch)]
        assert isinstance(paths, DualPath)
        return paths

    def stack(self, branch: str, volumes: Mapping[Role, Tensor]) -> Tensor:
        """A branch's input, from batches of prepared volumes; zeros for one that is missing."""
        blank = torch.zeros_like(next(iter(volumes.values())))
        return torch.stack([volumes.get(r, blank) for r in self.config.image_branches[branch]], 1)

    def extract(self, branch: str, volumes: Mapping[Role, Tensor]) -> Extracted:
        extracted: Extracted = self.paths(branch)(self.stack(branch, volumes))
        return extracted

    def forward(
        self,
        volumes: Tensor,
        present: Tensor,
        attributes: Tensor,
        sequences: Collection[Role] = SEQUENCES,
    ) -> Tensor:
        """Logits, from batch x `SEQUENCES` x prepared volume, which are present, and attributes.

        A sequence that is not among `sequences` must be absent from every case, and costs no work.
        """
        by_role = dict(
            zip(SEQUENCES, (volumes * present[..., None, None, None]).unbind(1), strict=True)
        )
        outputs = []
        for branch, roles in self.config.image_branches.items():
            if set(roles).isdisjoint(sequences):
                outputs.append(attributes.new_zeros(len(volumes), self.config.width))
                continue
            features, token, _ = self.extract(branch, by_role)
            local = self.fusion.local(branch)
            outputs.append(local(local.pool(features), token)[0])
        if self.config.branches == "stacked":
            present = present.any(1, keepdim=True)
        branches = self.fusion.with_clinical(torch.stack(outputs, 1), present, attributes)
        logit: Tensor = self.fusion(*branches)[0]
        return logit


def _block_name(config: MriConfig, branch: str) -> str:
    return "shared" if config.branches == "conditional" else branch


def _block_names(config: MriConfig) -> list[str]:
    return list(dict.fromkeys(_block_name(config, branch) for branch in config.image_branches))
