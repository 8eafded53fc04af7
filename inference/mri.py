"""H-CNN-ViT on a study: one pass for each sequence gives its features, gate and both maps."""

from copy import deepcopy

import torch
from torch import Tensor

from inference.device import streamline
from inference.results import Heatmap, MapKind, SequenceResult
from inference.scoring import Scorer
from models.admission import SeriesAdmission
from models.card import Card
from models.h_cnn_vit import HCnnVit
from models.heat import sequence_maps, strength
from models.mri_preparation import Preparation
from models.weights import Guard
from study.errors import InputError
from study.progress import Progress, silent
from study.series import Role, Series, Study


class MriReader:
    """Takes the network over: it is moved to the device and streamlined in place."""

    def __init__(
        self,
        network: HCnnVit,
        guard: Guard,
        card: Card,
        device: torch.device,
        precision: torch.dtype,
    ) -> None:
        self.card, self.device = card, device
        self.cpu_fusion = deepcopy(network.eval().requires_grad_(False).fusion).cpu()
        streamline(network.image_paths, device, precision)
        self._network = network.to(device)
        self._admit = SeriesAdmission(network.config, guard, device)

    def read(self, study: Study, progress: Progress = silent) -> Scorer:
        branches = self._network.config.image_branches
        outputs, sequences, refused = {}, {}, {}
        for done, (branch, roles) in enumerate(branches.items()):
            progress(f"Reading {', '.join(roles)}", done, len(branches))
            volumes = {}
            for role in roles:
                if role in study.chosen and role in self.card.sequences:
                    admitted = self._admitted(study.chosen[role], role)
                    if isinstance(admitted, str):
                        refused[role] = f"The {role} series {admitted}."
                    else:
                        volumes[role] = admitted[None]
            if not volumes:
                continue
            output, weights, *maps = self.run(branch, self._network.stack(branch, volumes))
            gates = dict(zip(("cnn", "vit"), weights.tolist(), strict=True))
            for role in volumes:
                series = study.chosen[role]
                preparation = Preparation(series.grid, self._network.config, self.device)
                heatmaps = {
                    kind: _heatmap(raw, preparation, self.card.heatmap_scales[f"{branch}.{kind}"])
                    for kind, raw in zip(MapKind, maps, strict=True)
                }
                sequences[role] = SequenceResult(series, gates, heatmaps)
            outputs[branch] = output.cpu()
        progress("MRI read", len(branches), len(branches))
        return Scorer(self.card, self.cpu_fusion, outputs, sequences, refused)

    @torch.no_grad()
    def run(self, branch: str, stack: Tensor) -> list[Tensor]:
        """A branch's output, its local gate's weights and a raw map of each `MapKind`."""
        fusion, extracted = self._network.fusion, self._network.paths(branch)(stack)
        local = fusion.local(branch)
        output, weights = local(local.pool(extracted.features), extracted.token)
        maps = sequence_maps(fusion, branch, extracted)
        return [output[0], weights[0], *(maps[kind][0] for kind in MapKind)]

    def _admitted(self, series: Series, role: Role) -> Tensor | str:
        try:
            return self._admit(series, role)
        except InputError as error:
            return f"cannot be read ({error})"


def _heatmap(raw: Tensor, preparation: Preparation, scale: float) -> Heatmap:
    restored = preparation.restore(raw)
    index, peak = preparation.locate_peak(restored)
    strengths = strength(restored, scale)
    return Heatmap(preparation.on_source(strengths), peak, float(strengths[index]))
