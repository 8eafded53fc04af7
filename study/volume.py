"""An array and its place in the patient. Needs numpy alone.

Two spaces have names. An *index* is (slice, row, column), whole at a voxel's centre. A *point* is
in patient millimetres, LPS: x runs to the patient's left, y to the back, z to the head.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Values = NDArray[np.float32]
Rgb = NDArray[np.uint8]
Point = tuple[float, float, float]

_Scalar = TypeVar("_Scalar", bound=np.generic)


class Plane(StrEnum):
    AXIAL = "axial"
    CORONAL = "coronal"
    SAGITTAL = "sagittal"


# Where slices, rows and columns run when a plane is hung as radiologists expect.
_RADIOLOGICAL_AXES = {
    Plane.AXIAL: np.array([[0, 0, 1], [0, 1, 0], [1, 0, 0]]),
    Plane.CORONAL: np.array([[0, 1, 0], [0, 0, -1], [1, 0, 0]]),
    Plane.SAGITTAL: np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
}


@dataclass(frozen=True)
class Reorientation:
    """A swap of rows and columns, then flips. Loses nothing, so it can be undone."""

    swap: bool
    flips: tuple[int, ...]

    def apply(self, array: NDArray[_Scalar]) -> NDArray[_Scalar]:
        return np.flip(array.swapaxes(1, 2) if self.swap else array, self.flips)

    def undo(self, array: NDArray[_Scalar]) -> NDArray[_Scalar]:
        unflipped = np.flip(array, self.flips)
        return unflipped.swapaxes(1, 2) if self.swap else unflipped


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of a stack lie."""

    shape: tuple[int, int, int]
    affine: Floats
    """4 x 4, from (slice, row, column, 1) to a point."""
    uneven_slices: tuple[float, ...] | None = None
    """Each slice's rising position, in steps of the affine's slice axis, where not 0, 1, 2..."""

    @property
    def slice_steps(self) -> Floats:
        return np.array(self.uneven_slices or range(self.shape[0]), dtype=np.float64)

    @property
    def spacing(self) -> Floats:
        """Millimetres between slices, rows and columns."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.affine[:3, :3]))

    @property
    def normal(self) -> Floats:
        """The unit vector across the slices, pointing from the first to the last."""
        across = np.cross(self.affine[:3, 1], self.affine[:3, 2])
        return np.asarray(across / np.copysign(np.linalg.norm(across), across @ self.affine[:3, 0]))

    @property
    def plane(self) -> Plane:
        return (Plane.SAGITTAL, Plane.CORONAL, Plane.AXIAL)[int(np.abs(self.normal).argmax())]

    @property
    def centre(self) -> Floats:
        return self.to_patient((np.array(self.shape) - 1) / 2)

    def to_patient(self, index: ArrayLike) -> Floats:
        """Points of indices, which may be fractional and of any leading shape."""
        steps = np.array(index, dtype=np.float64)
        if self.uneven_slices:
            steps[..., 0] = _along(steps[..., 0], np.arange(self.shape[0]), self.slice_steps)
        return steps @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, point: ArrayLike) -> Floats:
        """Fractional indices of points; they lie outside the shape where the points do."""
        index = (np.asarray(point) - self.affine[:3, 3]) @ self._inverse.T
        if self.uneven_slices:
            index[..., 0] = _along(index[..., 0], self.slice_steps, np.arange(self.shape[0]))
        return np.asarray(index, dtype=np.float64)

    def to_radiological(self) -> Reorientation:
        """What turns an array on this grid to the way its plane is read."""
        agreement = _RADIOLOGICAL_AXES[self.plane] @ (self.affine[:3, :3] / self.spacing)
        fit = np.abs(agreement)
        swap = bool(fit[1, 2] + fit[2, 1] > fit[1, 1] + fit[2, 2])
        order = (0, 2, 1) if swap else (0, 1, 2)
        return Reorientation(swap, tuple(i for i in range(3) if agreement[i, order[i]] < 0))

    def reoriented(self, change: Reorientation) -> "Grid":
        order = [0, 2, 1] if change.swap else [0, 1, 2]
        slices, rows, columns = (self.shape[axis] for axis in order)
        affine = self.affine[:, [*order, 3]].astype(np.float64)
        steps = self.slice_steps
        ends = (steps[-1], rows - 1, columns - 1)
        for axis in change.flips:
            affine[:3, 3] += affine[:3, axis] * ends[axis]
            affine[:3, axis] *= -1
        uneven = self.uneven_slices
        if uneven and 0 in change.flips:
            uneven = tuple((steps[-1] - steps[::-1]).tolist())
        return Grid((slices, rows, columns), affine, uneven)


@dataclass(frozen=True, eq=False)
class Volume:
    """Real-world values (or a heatmap's strength) on a grid."""

    values: Values
    grid: Grid

    def radiological(self) -> "Volume":
        """A view of the same voxels with the patient's left on the right and the head up."""
        change = self.grid.to_radiological()
        return Volume(change.apply(self.values), self.grid.reoriented(change))


def _along(position: Floats, known: NDArray[Any], mapped: NDArray[Any]) -> Floats:
    """Piecewise linear between the known positions, in single steps beyond them."""
    inside = np.clip(position, known[0], known[-1])
    return np.asarray(np.interp(inside, known, mapped) + position - inside)
