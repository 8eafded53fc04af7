"""A plain pelvis and plain frames, made with numpy alone for hosts that have no reader."""

import numpy as np

from study.series import Role, Study
from study.volume import Grid, Rgb, Volume

# Body, urine and tumour.
_TISSUES = {Role.ADC: (1200, 3000, 800), Role.T2: (300, 900, 450), Role.DWI: (30, 25, 120)}
_SIZES = {Role.ADC: (128, 2.0), Role.T2: (384, 0.55), Role.DWI: (128, 2.0)}
_SLICES, _THICKNESS = 20, 3.5


def phantom_study(seed: int = 0) -> Study:
    rng, volumes = np.random.default_rng(seed), {}
    tumour = np.array([rng.uniform(-20, 20), 8.0, rng.uniform(-8, 8)])
    for role, (size, pixel) in _SIZES.items():
        affine = np.eye(4)
        affine[:3, :3] = np.fliplr(np.diag([pixel, pixel, _THICKNESS]))
        affine[:3, 3] = -size * pixel / 2, -size * pixel / 2, -_SLICES * _THICKNESS / 2
        grid = Grid((_SLICES, size, size), affine)
        points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
        body, urine, lesion = _TISSUES[role]
        values = np.where(np.linalg.norm(points - [0, -20, 0], axis=-1) < 36, urine, body)
        values = np.where(np.linalg.norm(points - tumour, axis=-1) < 11, lesion, values)
        values = values * rng.normal(1, 0.06, grid.shape)
        volumes[role] = Volume(values.astype(np.float32), grid)
    return Study.of(volumes)


def phantom_frames(count: int, size: int = 300) -> Rgb:
    blotches = np.random.default_rng(0).uniform(0.6, 1, (count, size // 10, size // 10, 1))
    return (blotches.repeat(10, 1).repeat(10, 2) * [220, 130, 120]).astype(np.uint8)
