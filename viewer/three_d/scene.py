"""What the 3D view asks VTK to draw, as plain data in patient millimetres."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from study.volume import Floats, Grid, Point, Values
from viewer.colours import Window, to_grey

Colour = tuple[float, float, float]

_CELLS = 160


@dataclass(frozen=True, eq=False)
class Block:
    """Levels from 0 to 255 on an even grid."""

    levels: NDArray[np.uint8]
    affine: Floats


@dataclass(frozen=True, eq=False)
class Bulk:
    """The part of a scene that is large and seldom changes."""

    tissue: Block
    heat: tuple[Block, ...]
    shells: tuple[tuple[float, Colour, float], ...]
    """The strength, colour and opacity of each surface drawn through the heatmaps."""


@dataclass(frozen=True, eq=False)
class Sheet:
    grey: NDArray[np.uint8]
    corners: Floats


@dataclass(frozen=True)
class Camera:
    """A parallel projection. At no turn and no tilt it faces the patient, head up."""

    focus: Point
    span: float
    """Millimetres from the top of the picture to its bottom."""
    turn: float = 0.35
    tilt: float = 0.7

    @property
    def axes(self) -> Floats:
        """Rightwards, upwards, and towards the eye."""
        right = np.array([np.cos(self.turn), np.sin(self.turn), 0])
        eye = np.cross(right, (0, 0, 1)) * np.cos(self.tilt) + (0, 0, np.sin(self.tilt))
        return np.array([right, np.cross(eye, right), eye])

    def to_screen(self, points: ArrayLike, width: int, height: int) -> Floats:
        offsets = np.subtract(points, self.focus) @ self.axes[:2].T * (1, -1)
        return np.asarray(offsets * height / self.span + (width / 2, height / 2))


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    bulk: Bulk | None
    """None keeps that of the last scene."""
    tissue_shown: bool
    sheets: tuple[Sheet, ...]
    lesions: tuple[tuple[Point, float], ...]
    """Centre and radius."""
    lesion_colour: Colour
    camera: Camera
    size: tuple[int, int]


def to_block(values: Values, grid: Grid, window: Window, inverted: bool = False) -> Block:
    """Thinned in plane. Where slices lie unevenly, each even step takes the nearest."""
    step = -(-max(values.shape[1:]) // _CELLS)
    steps = grid.slice_steps
    even = np.arange(steps[0], steps[-1] + 0.5)
    nearest = np.abs(even[:, None] - steps).argmin(axis=1)
    affine = grid.affine @ np.diag([1.0, step, step, 1])
    affine[:3, 3] = grid.to_patient((0, 0, 0))
    return Block(to_grey(values[nearest, ::step, ::step], window, inverted), affine)
