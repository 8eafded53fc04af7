"""From the positions of slices to a grid."""

from statistics import median_low

import numpy as np

from study.volume import Floats, Grid

SAME_POSITION_MM = 0.05
SAME_COSINE = 0.002
_EVEN_SHARE = 0.02


def grid_through(
    positions: Floats, in_plane: Floats, size: tuple[int, int], thickness: float
) -> Grid:
    """`positions` are in order; `in_plane` is the step of a row and of a column."""
    normal = np.cross(in_plane[1], in_plane[0])
    normal /= np.linalg.norm(normal)
    across = (positions - positions[0]) @ normal
    steps = np.arange(len(positions), dtype=np.float64)
    uneven = None
    step = normal * thickness
    if len(positions) > 1:
        even = across[-1] / steps[-1]
        if np.abs(across - steps * even).max() > _EVEN_SHARE * abs(even) + 0.01:
            steps = np.abs(across) / median_low(np.abs(np.diff(across)))
            uneven = tuple(steps.tolist())
        step = (positions[-1] - positions[0]) / steps[-1]
    affine = np.eye(4)
    affine[:3] = np.column_stack([step, *in_plane, positions[0]])
    return Grid((len(positions), *size), affine, uneven)


def unplaced_grid(shape: tuple[int, int, int], aspect: float = 1.0) -> Grid:
    """Hangs an image as it is stored. `aspect` is a pixel's height over its width."""
    return Grid(shape, np.array([[0, 0, 1, 0], [0, aspect, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]]))


UNPLACED_NOTE = "No position or spacing in the file: shown without millimetres or orientation"


def slice_positions(grid: Grid) -> Floats:
    return grid.affine[:3, 3] + np.outer(grid.slice_steps, grid.affine[:3, 0])


def gap_notes(grid: Grid) -> list[str]:
    if not grid.uneven_slices:
        return []
    usual = grid.spacing[0]
    # Slices are numbered as the reader sees them.
    gaps = np.diff(grid.reoriented(grid.to_radiological()).slice_steps)
    wide = [
        f"Gap of {gap * usual:.1f} mm where {usual:.1f} mm is usual, "
        f"after slice {index + 1}: a slice may be missing"
        for index, gap in enumerate(gaps)
        if gap > 1.5
    ]
    if 0 < len(wide) <= 3:
        return wide
    return [f"Uneven gaps between slices, {gaps.min() * usual:.1f} to {gaps.max() * usual:.1f} mm"]


def same_pixels(one: Grid, other: Grid) -> bool:
    """Whether slices of the two, where they lie at one position, match pixel for pixel."""
    return one.shape[1:] == other.shape[1:] and bool(
        np.abs(one.affine[:3, 1:3] - other.affine[:3, 1:3]).max() < SAME_COSINE
    )


def matching_slices(one: Grid, other: Grid) -> dict[int, int]:
    """For each slice of `one` that `other` has too, its index there."""
    if not same_pixels(one, other):
        return {}
    positions = slice_positions(one)
    nearest = np.rint(other.to_index(positions)[:, 0]).clip(0, other.shape[0] - 1).astype(int)
    apart = np.linalg.norm(slice_positions(other)[nearest] - positions, axis=1)
    return {int(i): int(nearest[i]) for i in np.flatnonzero(apart < 2 * SAME_POSITION_MM)}
