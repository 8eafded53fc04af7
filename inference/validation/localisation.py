"""How a heatmap lies against outlined tumours."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inference.results import FAINT, Heatmap
from study.volume import Floats, Grid, Volume

NEAR_MM = 5.0
SLAB = 3
"""Slices."""

_LEAST_URINE_MM2 = 500.0


@dataclass(frozen=True)
class Findings:
    hit: bool
    """The peak lies within `NEAR_MM` of a tumour."""
    found: list[bool]
    """For each tumour, whether a drawn spot comes that near."""
    false_spots: int


def compare(heatmap: Heatmap, outlines: Volume) -> Findings:
    """`outlines` number the tumours, on the heatmap's grid. A spot is a patch that is drawn."""
    grid, tumours = outlines.grid, outlines.values
    spots, count = ndimage.label(heatmap.volume.values >= FAINT)
    touched: set[int] = set()
    found = []
    for number in np.unique(tumours[tumours > 0]):
        near = ndimage.distance_transform_edt(tumours != number, grid.spacing) <= NEAR_MM
        own = set(np.unique(spots[near]).tolist()) - {0}
        found.append(bool(own))
        touched |= own
    return Findings(is_hit(heatmap, outlines), found, count - len(touched))


def is_hit(heatmap: Heatmap, outlines: Volume) -> bool:
    points = outlines.grid.to_patient(np.argwhere(outlines.values > 0))
    return bool((np.linalg.norm(points - heatmap.peak, axis=1) <= NEAR_MM).any())


def slab_pair(t2: Volume, outlines: Volume) -> tuple[Volume, Volume] | None:
    """A slab through the most tumour and one through the most bladder without any, if there is one.

    The second keeps a slice's distance from every outline.
    """
    window = np.ones(SLAB)
    tumour = (outlines.values > 0).sum((1, 2))
    clear = np.convolve(ndimage.binary_dilation(tumour > 0), window, "valid") == 0
    urine = _urine_areas(t2, outlines)
    least = np.lib.stride_tricks.sliding_window_view(urine, SLAB).min(1) * clear
    if least.max() < _LEAST_URINE_MM2:
        return None
    return _slab(t2, int(np.convolve(tumour, window, "valid").argmax())), _slab(
        t2, int(least.argmax())
    )


def _slab(volume: Volume, first: int) -> Volume:
    affine = volume.grid.affine.copy()
    affine[:3, 3] = volume.grid.to_patient((first, 0, 0))
    return Volume(volume.values[first : first + SLAB], Grid((SLAB, *volume.grid.shape[1:]), affine))


def _urine_areas(t2: Volume, outlines: Volume) -> Floats:
    """Square millimetres in each slice. The data outline no bladder, so a rule finds it: the wide,
    even, bright region that lies most along the tumours."""
    pixel = float(t2.grid.spacing[1])
    tumour = outlines.values > 0

    def across(millimetres: float) -> tuple[int, int, int]:
        side = 2 * round(millimetres / pixel / 2) + 1
        return 1, side, side

    smooth = ndimage.uniform_filter(t2.values, across(2))
    highest, lowest = (
        f(smooth, across(9)) for f in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    even = (highest - lowest < 0.16 * highest) & (lowest > np.median(t2.values[tumour]))
    regions, _ = ndimage.label(even)
    contact = np.bincount(regions[ndimage.maximum_filter(tumour, across(24))], minlength=2)[1:]
    urine = ndimage.maximum_filter(regions == contact.argmax() + 1, across(9)) & contact.any()
    return np.asarray(urine.sum((1, 2)) * pixel**2)
