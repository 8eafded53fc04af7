"""The separate hot regions of heatmaps, as candidates for the reader. There is no Qt."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from study.measuring import as_point
from study.series import Series
from study.volume import Point, Volume

SAME_SPOT_MM = 10.0
_MOST = 8
_CELLS = 256
"""A heatmap is smooth, so it is thinned to about this many cells across before the search."""


@dataclass(frozen=True)
class HotSpot:
    series: Series
    point: Point
    strength: float


def find_hot_spots(heatmaps: Mapping[Series, Volume], threshold: float) -> list[HotSpot]:
    """Strongest first. Where several series mark one place, the strongest stands for them."""
    found = [spot for item in heatmaps.items() for spot in _peaks(*item, threshold)]
    kept: list[HotSpot] = []
    for spot in sorted(found, key=lambda spot: -spot.strength):
        if len(kept) < _MOST and all(math.dist(spot.point, k.point) > SAME_SPOT_MM for k in kept):
            kept.append(spot)
    return kept


def _peaks(series: Series, heatmap: Volume, threshold: float) -> list[HotSpot]:
    step = max(1, max(heatmap.values.shape[1:]) // _CELLS)
    cells = heatmap.values[:, ::step, ::step]
    hot = cells >= threshold
    if not hot.any():
        return []
    from scipy import ndimage  # slow to import, and not needed for the first images

    # Labelling is slow, and little of a map is hot.
    reached = [np.flatnonzero(hot.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    around = tuple(slice(along[0], along[-1] + 1) for along in reached)
    corner, cells = np.array([part.start for part in around]), cells[around]
    regions, _ = ndimage.label(hot[around])
    spots = []
    for number, box in enumerate(ndimage.find_objects(regions), start=1):
        inside = np.where(regions[box] == number, cells[box], 0)
        summit = np.argwhere(inside == inside.max())
        # A saturated map has a plateau: take its voxel nearest the middle.
        peak = summit[np.linalg.norm(summit - summit.mean(axis=0), axis=1).argmin()]
        index = (corner + peak + [part.start for part in box]) * (1, step, step)
        point = as_point(heatmap.grid.to_patient(index))
        spots.append(HotSpot(series, point, float(inside.max())))
    return spots
