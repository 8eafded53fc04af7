"""From a series' volume to H-CNN-ViT's input, and from a map on that input back to the series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from models.h_cnn_vit import MriConfig
from models.resampling import cell_centres, covered, resize_matrix, spline_matrix, zoom_matrix
from study.series import Role
from study.volume import Floats, Grid, Point, Values, Volume

DESCRIPTION = (
    "Turned to radiological orientation, zoomed by cubic spline along the slices and resized in "
    "plane. ADC is divided by 3000e-6 mm2/s, T2 by its 99.5th percentile and DWI by three times "
    "its 90th, then clipped to 0..1.5."
)
CEILING = 1.5

_URINE_ADC = 3000.0
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Preparation:
    """How one grid is brought to the network's. Serves training and prediction alike."""

    grid: Grid
    config: MriConfig
    device: torch.device = _CPU

    def prepare(self, values: Values, role: Role) -> Tensor:
        """The network's input: (slices * taps) x size x size."""
        resampled = self.resample(values)
        return (resampled / _full_scale(resampled, role)).clamp(0, CEILING)

    def resample(self, values: Values) -> Tensor:
        """Values on the network's grid, unscaled: this also carries outlines there."""
        upright, spans = self._upright
        matrices = [
            zoom_matrix(upright.slice_steps, *spans[0], self.config.slices * self.config.taps),
            resize_matrix(upright.shape[1], *spans[1], self.config.size),
            resize_matrix(upright.shape[2], *spans[2], self.config.size),
        ]
        turned = np.array(self.grid.to_radiological().apply(values), np.float32, order="C")
        across, down, along = (self._tensor(matrix) for matrix in matrices)
        stack = torch.from_numpy(turned).to(self.device).nan_to_num_(0, 0, 0)
        if len(across) < len(stack):  # The work in plane is done where the slices are fewer.
            return down @ (_across_slices(across, stack) @ along.T)
        return _across_slices(across, down @ (stack @ along.T))

    def restore(self, heat: Tensor) -> Tensor:
        """A map of any resolution over the network's input, on the upright source slices."""
        upright, spans = self._upright
        positions = (upright.slice_steps, *(np.arange(n, dtype=float) for n in upright.shape[1:]))
        across, down, along = (
            self._tensor(
                spline_matrix(cell_centres(*span, cells), wanted) * covered(wanted, *span)[:, None]
            )
            for span, cells, wanted in zip(spans, heat.shape, positions, strict=True)
        )
        # What the network did not see takes the map's lowest value, and never more than zero.
        floor = heat.min().clamp(max=0)
        return (down @ _across_slices(across, heat - floor) @ along.T).add_(floor)

    def locate_peak(self, restored: Tensor) -> tuple[tuple[int, int, int], Point]:
        """The highest voxel of what `restore` gave, and its place in the patient."""
        hottest = int(restored.amax((1, 2)).argmax())  # Many times faster than one argmax of all.
        index = (hottest, *divmod(int(restored[hottest].argmax()), restored.shape[2]))
        x, y, z = self._upright[0].to_patient(index).tolist()
        return index, (x, y, z)

    def on_source(self, restored: Tensor) -> Volume:
        """What `restore` gave, in the series' own order of slices, rows and columns."""
        return Volume(self.grid.to_radiological().undo(restored.cpu().numpy()), self.grid)

    @cached_property
    def _upright(self) -> tuple[Grid, list[tuple[float, float]]]:
        """The radiological grid, and the part of each of its axes that the network sees."""
        upright = self.grid.reoriented(self.grid.to_radiological())
        steps = upright.slice_steps
        spans = [(steps[0] - 0.5, steps[-1] + 0.5)]
        field = self.config.field_of_view_mm
        for count, spacing in zip(upright.shape[1:], upright.spacing[1:], strict=True):
            half = (count if field is None else field / spacing) / 2
            spans.append(((count - 1) / 2 - half, (count - 1) / 2 + half))
        return upright, spans

    def _tensor(self, matrix: Floats) -> Tensor:
        # A spline's far weights are denormal numbers, which slow a CPU's products many times over.
        return torch.from_numpy(np.where(np.abs(matrix) < 1e-9, 0, matrix)).float().to(self.device)


def _across_slices(matrix: Tensor, stack: Tensor) -> Tensor:
    return (matrix @ stack.flatten(1)).reshape(-1, *stack.shape[1:])


def _full_scale(resampled: Tensor, role: Role) -> Tensor | float:
    if role is Role.ADC:
        return _URINE_ADC
    sample = resampled[::2, ::5, ::5]
    # A tumour is the brightest thing on DWI, so it must not set the scale there.
    scale = 3 * sample.quantile(0.9) if role is Role.DWI else sample.quantile(0.995)
    return scale.clamp(min=1e-12)
