"""A stack that tissues are painted on, back to front, with partial volume at every edge.

A shape is an array of signed distances in millimetres, negative inside. Positions are (z, y, x)
along the stack's own axes. Two canvases of one seed hold the same patient at any resolution.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from study.simulation.tissues import Label, Tissue
from study.volume import Floats, Values

Box = tuple[slice, ...]
Field = NDArray[np.floating[Any]]
Contrast = Callable[[Tissue], Sequence[float]]
"""A tissue's signal in each image that is painted at once."""

EVERYWHERE: Box = (slice(None),) * 3
_LATTICE = (24, 80, 80)


class Canvas:
    def __init__(self, axes: Sequence[Floats], contrast: Contrast, seed: int, warp: float) -> None:
        """`warp` bends every shape by about so many millimetres, so that none looks drawn."""
        self.axes = axes
        self.steps = [float(axis[-1] - axis[0]) / (len(axis) - 1) for axis in axes]
        self.contrast = contrast
        self.seed = seed
        self.margins = (self.steps[0] * 1.5, 3 * warp + 3, 3 * warp + 3)
        shape = tuple(len(axis) for axis in axes)
        self.signal = np.zeros((len(contrast(Tissue(0, 0, 0))), *shape), np.float32)
        self.labels = np.zeros(shape, np.float32)
        self.z, y, x = (axis.astype(np.float32) for axis in np.ix_(*axes))
        self.y = y + warp * self.noise(1, 24) + warp * 0.3 * self.noise(2, 7)
        self.x = x + warp * self.noise(3, 24) + warp * 0.3 * self.noise(4, 7)

    def around(self, centre: ArrayLike, reach: ArrayLike) -> Box:
        """The voxels within reach of a position; never fewer than two along an axis."""
        middle, extent = np.asarray(centre), np.asarray(reach) + np.array(self.margins)
        box = []
        for axis, low, high in zip(self.axes, middle - extent, middle + extent, strict=True):
            start = min(int(axis.searchsorted(low)), len(axis) - 2)
            box.append(slice(start, max(int(axis.searchsorted(high)), start + 2)))
        return tuple(box)

    def offsets(self, box: Box, centre: ArrayLike) -> tuple[Field, Field, Field]:
        z, y, x = np.asarray(centre, np.float32)
        return self.z[box[0]] - z, self.y[box] - y, self.x[box] - x

    def noise(self, key: int, size: ArrayLike, box: Box = EVERYWHERE) -> Values:
        """Smooth noise with blobs of about this size, of unit spread until voxels average it."""
        rng = np.random.default_rng([self.seed, key])
        weights = []
        for axis, part, step, cell, period in zip(
            self.axes, box, self.steps, np.broadcast_to(size, 3), _LATTICE, strict=True
        ):
            cells = (axis[part] / cell + rng.uniform(0, period)).astype(np.float32)
            apart = (cells[:, None] - np.arange(period, dtype=np.float32)) % period - period / 2
            width = float(np.hypot(0.62, 0.3 * step / cell))
            squared = (apart / width) ** 2
            weights.append(
                csr_array(np.exp(-0.5 * squared.clip(0, 12)) * (squared < 12) * (0.59 / width))
            )
        # Sparse products stay in one thread; BLAS' threads crawl on a busy machine.
        across, down, along = weights
        (slices, _), (rows, _), (columns, _) = (weight.shape for weight in weights)
        lines = along @ (across @ _lattice()).reshape(-1, _LATTICE[2]).T
        planes = down @ lines.reshape(columns, slices, -1).T.reshape(_LATTICE[1], -1)
        return np.asarray(
            planes.reshape(rows, slices, columns).swapaxes(0, 1), np.float32, order="C"
        )

    def coverage(self, distance: Field) -> Field:
        """The share of each voxel that a shape fills."""
        rise = np.gradient(distance, axis=0)
        width = np.minimum(rise * rise, (1.6 * self.steps[0]) ** 2) + (1.2 * self.steps[1]) ** 2
        share: Field = 0.5 - distance / np.sqrt(width, out=width)
        return share.clip(0, 1, out=share)

    def paint(
        self,
        box: Box,
        share: Field,
        tissue: Tissue,
        mix: tuple[Tissue, Field] | None = None,
        label: Label | None = None,
    ) -> None:
        """Lay a tissue over what is there. `mix` gives a second one and its share of the first."""
        first = self.contrast(tissue)
        for index, image in enumerate(self.signal):
            change = float(first[index]) - image[box]
            if mix:
                change += float(self.contrast(mix[0])[index] - first[index]) * mix[1]
            change *= share
            image[box] += change
        if label is not None:
            self.labels[box][share >= min(0.5, max(0.8 * share.max(), 0.1))] = label

    def mottle(self, key: int, box: Box = EVERYWHERE, share: Field | float = 1.0) -> None:
        """No tissue is even: vary its signal, and a little its ADC."""
        shared = 0.06 * self.noise(key, (5, 2.4, 2.4), box)
        for index, image in enumerate(self.signal):
            image[box] *= 1 + share * (shared + 0.045 * self.noise(key + 1 + index, 1.8, box))

    def fill(self, box: Box, distance: Field, tissue: Tissue) -> None:
        self.paint(box, self.coverage(distance), tissue)


def ellipsoid(offsets: Sequence[Field], radii: Sequence[Any]) -> Field:
    """The distance to an ellipse or ellipsoid, exact near its surface."""
    squares = [(radius * radius).astype(np.float32) for radius in map(np.asarray, radii)]
    terms = [offset * offset / square for offset, square in zip(offsets, squares, strict=True)]
    level = np.sqrt(sum(terms) + 1e-6)
    slope = np.sqrt(sum((t + 1e-6) / square for t, square in zip(terms, squares, strict=True)))
    return np.asarray(level * (level - 1) / slope)


def length(offsets: Sequence[Field]) -> Field:
    return np.asarray(np.sqrt(sum(offset * offset for offset in offsets)))


def ramp(field: Field, low: float, high: float) -> Field:
    """0 at `low` and 1 at `high`, whichever is the greater."""
    return ((field - float(low)) / float(high - low)).clip(0, 1)


@cache
def _lattice() -> Values:
    return np.random.default_rng(0).standard_normal(_LATTICE, np.float32).reshape(_LATTICE[0], -1)
