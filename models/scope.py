"""Finds the scope's picture in a frame, among black borders, panels and burnt-in text."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from study.volume import Rgb

Mask = NDArray[np.bool_]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""

_WORKING_SIZE = 160
_STROKE = 5
"""Anything narrower than this many working pixels is text."""
_LIGHTEST_BORDER = 60
_MOST_PANELS = 6


def find_scope(frame: Rgb) -> Box:
    """The box around the largest lit area; the whole frame where there is no dark border."""
    shrink = max(1, round(min(frame.shape[:2]) / _WORKING_SIZE))
    brightness = np.asarray(Image.fromarray(frame).reduce(shrink)).max(2)

    black, bright = np.percentile(brightness, [4, 95])
    lit = _without_strokes(brightness > black + np.clip(0.1 * (bright - black), 6, 16))
    if black > _LIGHTEST_BORDER or not lit.any():
        return 0, 0, frame.shape[1], frame.shape[0]
    picture = _largest_area(lit)
    rows, columns = np.flatnonzero(picture.any(1)), np.flatnonzero(picture.any(0))
    left, top, right, bottom = shrink * np.array(
        [columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]
    )
    return left, top, right, bottom


def _without_strokes(mask: Mask) -> Mask:
    for combine in (np.logical_and, np.logical_or):
        for _ in range(2):
            padded = np.pad(mask, ((_STROKE // 2,) * 2, (0, 0)), mode="edge")
            mask = combine.reduce([padded[i : i + len(mask)] for i in range(_STROKE)]).T
    return mask


def _largest_area(lit: Mask) -> Mask:
    largest = _fullest_area(lit)
    lit = lit & ~largest
    for _ in range(_MOST_PANELS):
        if lit.sum() > largest.sum():
            area = _fullest_area(lit)
            largest, lit = max(largest, area, key=np.count_nonzero), lit & ~area
    return largest


def _fullest_area(lit: Mask) -> Mask:
    """What joins the point where the fullest row and column meet, spread run by run."""
    fullness = np.outer(lit.sum(1), lit.sum(0)) * lit
    reached = fullness == fullness.max()
    for _ in range(6):
        runs = np.cumsum(~lit, 1) + np.arange(len(lit))[:, None] * (lit.shape[1] + 1)
        reached, lit = (np.isin(runs, runs[reached], kind="table") & lit).T, lit.T
    return np.asarray(reached)
