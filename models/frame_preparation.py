"""From a cystoscopy frame to BCHTNet's input."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from models.scope import find_scope
from study.volume import Rgb

DESCRIPTION = (
    "The inner 90% of the scope's circle is cut out, reduced to 200 pixels so that all sources "
    "hold the same detail, enlarged to the input size and given one fixed outline."
)

_INNER = 0.9
"""Leaves out the rim and the notch, which tell one scope from another."""
_DETAIL = 200
_MOST_STRETCH = 1.3
"""Some towers squeeze the circle, which is undone. A wider picture is cut instead."""


class PreparedFrame(NamedTuple):
    pixels: Rgb
    box: tuple[int, int, int, int]
    """Left, top, right and bottom of `pixels` in the frame."""


@cache
def outline(size: int) -> NDArray[np.bool_]:
    """True inside the circle that fills a square of this size."""
    steps = (np.arange(size) + 0.5) / size * 2 - 1
    return np.asarray(np.hypot(steps[:, None], steps) <= 1)


def prepare_frame(frame: Rgb, size: int) -> PreparedFrame:
    corners = np.reshape(find_scope(frame), (2, 2))
    sides = corners[1] - corners[0]
    half = np.maximum(_INNER * np.minimum(sides, _MOST_STRETCH * sides.min()) / 2, 0.5)
    (left, top), (right, bottom) = (
        np.floor(corners.mean(0) + sign * half + 0.5).astype(int).tolist() for sign in (-1, 1)
    )
    box = (left, top, right, bottom)
    reduced = Image.fromarray(frame).crop(box).resize((_DETAIL, _DETAIL), Image.Resampling.BICUBIC)
    pixels = np.asarray(reduced.resize((size, size), Image.Resampling.BICUBIC))
    return PreparedFrame(pixels * outline(size)[..., None], box)
