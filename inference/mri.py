"""H-CNN-ViT on a study: one pass for each sequence gives its features, gate and both maps."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from inference.device import streamline
from inference.results import Heatmap, MapKind, SequenceResult
from inference.scoring import Scorer
from models.admission import NOT_A_PELVIS, series_objection
from models.card import Card
from models.familiarity import PELVIS_VIEW, PelvisDetector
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
        self._cpu_fusion = deepcopy(network.eval().requires_grad_(False).fusion).cpu()
        streamline(network.image_paths, precision)
        self._network = network.to(device)
        self._detector = None
        if guard:
            self._detector = PelvisDetector()
            self._detector.load_state_dict(guard)
            self._detector.to(device)

    @torch.no_grad()
    def read(self, study: Study, progress: Progress = silent) -> Scorer:
        fusion, branches = self._network.fusion, self._network.config.image_branches
        outputs, sequences, refused = {}, {}, {}
        for done, (branch, roles) in enumerate(branches.items()):
            progress(f"Reading {', '.join(roles)}", done, len(branches))
            volumes = {}
            for role in roles:
                if role in study.chosen and role in self.card.sequences:
                    admitted = self._admit(study.chosen[role], role)
                    if isinstance(admitted, str):
                        refused[role] = f"The {role} series {admitted}."
                    else:
                        volumes[role] = admitted[None]
            if not volumes:
                continue
            extracted = self._network.extract(branch, volumes)
            local = fusion.local(branch)
            output, weights = local(local.pool(extracted.features), extracted.token)
            maps = sequence_maps(fusion, branch, extracted)
            for role in volumes:
                series = study.chosen[role]
                heatmaps = {
                    kind: self._heatmap(maps[kind][0], series, f"{branch}.{kind}")
                    for kind in MapKind
                }
                gates = dict(zip(("cnn", "vit"), weights[0].tolist(), strict=True))
                sequences[role] = SequenceResult(series, gates, heatmaps)
            outputs[branch] = output[0].cpu()
        progress("MRI read", len(branches), len(branches))
        return Scorer(self.card, self._cpu_fusion, outputs, sequences, refused)

    def _admit(self, series: Series, role: Role) -> Tensor | str:
        """The prepared volume, or why the network may not have it."""
        if objection := series_objection(series):
            return objection
        try:
            values = series.read()
        except InputError as error:
            return f"cannot be read ({error})"
        prepared = Preparation(series.grid, self._network.config, self.device).prepare(values, role)
        if not prepared.any():
            return "is blank"
        if self._detector is not None:
            glance = Preparation(series.grid, PELVIS_VIEW, self.device).prepare(values, role)
            if self._detector(glance[None], role) < 0:
                return NOT_A_PELVIS
        return prepared

    def _heatmap(self, raw: Tensor, series: Series, scale: str) -> Heatmap:
        preparation = Preparation(series.grid, self._network.config, self.device)
        volume = preparation.on_source(
            strength(preparation.restore(raw), self.card.heatmap_scales[scale])
        )
        upright = volume.radiological()
        index = np.unravel_index(upright.values.argmax(), upright.grid.shape)
        hottest = float(upright.values[index])
        x, y, z = upright.grid.to_patient(index) if hottest else preparation.locate_peak(raw)
        return Heatmap(volume, (float(x), float(y), float(z)), hottest)
