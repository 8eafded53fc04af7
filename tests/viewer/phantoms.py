"""Small studies held in memory, on oblique grids with unequal spacing."""

import numpy as np
from scipy.spatial.transform import Rotation

from study.series import SEQUENCES, Clip, Patient, Role, Series, Study
from study.volume import Grid, Volume

AXIAL = ((0, 0, 1), (0, 1, 0), (1, 0, 0))
SAGITTAL = ((1, 0, 0), (0, 0, -1), (0, 1, 0))
CORONAL = ((0, 1, 0), (0, 0, -1), (1, 0, 0))
MARKER = np.array([18.0, -12.0, 8.0])
"""On the patient's left, to the front, and above the middle."""


def make_grid(shape=(15, 90, 110), spacing=(4, 1.1, 0.9), axes=AXIAL, tilt=(9, -6, 4), uneven=None):
    """Centred on the origin. `axes` are the directions of slices, rows and columns."""
    affine = np.eye(4)
    turn = Rotation.from_euler("xyz", tilt, degrees=True).as_matrix()
    affine[:3, :3] = turn @ np.transpose(axes) * spacing
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return Grid(shape, affine, uneven)


def points_of(grid):
    return grid.to_patient(np.stack(np.indices(grid.shape), axis=-1))


def blob(grid, centre=MARKER, radius=4.0, strength=1.0):
    distance = np.linalg.norm(points_of(grid) - centre, axis=-1)
    return Volume((strength * np.exp(-((distance / radius) ** 2) / 2)).astype(np.float32), grid)


def make_series(role=Role.T2, grid=None, values=None, **fields):
    """By default 100 everywhere, rising to 1000 at the marker."""
    grid = grid or make_grid()
    if values is None:
        values = 100 + 900 * blob(grid).values
        values[:, :2] = 400  # an edge, so that there is enough contrast for the window to suit
    values = values.astype(np.float32)
    usual = {
        "key": role.value,
        "description": "",
        "read": lambda: values,
        "read_slice": values.__getitem__,
        "frame_of_reference": "1.2",
        "window": (0, 1000),
    }
    return Series(role=role, grid=grid, **usual | fields)


def make_study(*series, key="a", **fields):
    """The first series of each sequence is chosen. By default: ADC, T2, and DWI at two b-values."""
    if not series and "clips" not in fields:
        coarse = make_grid((12, 50, 44), (5, 2, 2.2))
        series = (
            make_series(Role.ADC, coarse, unit="10⁻⁶ mm²/s"),
            make_series(Role.T2),
            make_series(Role.DWI, coarse, key="b800", b_value=800, family="dwi"),
            make_series(Role.DWI, coarse, key="b50", b_value=50, family="dwi"),
        )
    chosen = {one.role: one for one in reversed(series) if one.role in SEQUENCES}
    usual = {"source": "", "patient": Patient(id=key, name=f"Test^{key.upper()}")}
    return Study(key=key, series=series, chosen=chosen, **usual | fields)


def make_clip(key, colour=(200, 40, 30), frames=1, frames_per_second=None):
    """Each frame's number is added to its blue."""

    def read(index):
        return np.full((60, 80, 3), (*colour[:2], colour[2] + index), np.uint8)

    shape = frames, 60, 80
    return Clip(
        key=key, file=f"{key}.png", read=read, shape=shape, frames_per_second=frames_per_second
    )
