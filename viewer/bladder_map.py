"""The bladder diagram as polygons, for the screen and the report alike. Needs numpy alone.

The bladder is opened from the front and its anterior wall folded up, so the patient's right is on
the left. Coordinates run from 0 to 1, rightwards and downwards.
"""

from collections.abc import Iterable

import numpy as np

from study.findings import Lesion, Site
from study.volume import Floats

MARKER_RADIUS = 0.036


def _arc(start: float, stop: float, centre: tuple[float, float], rx: float, ry: float) -> Floats:
    """Degrees run clockwise from the top."""
    angles = np.radians(np.linspace(start, stop, 32))
    return np.column_stack([centre[0] + rx * np.sin(angles), centre[1] - ry * np.cos(angles)])


def _wall(start: float, stop: float) -> Floats:
    return _arc(start, stop, (0.5, 0.51), 0.42, 0.33)


def _inner(start: float, stop: float) -> Floats:
    return _arc(start, stop, (0.5, 0.53), 0.21, 0.19)


def _mirrored(polygon: Floats) -> Floats:
    return np.column_stack([1 - polygon[:, 0], polygon[:, 1]])


_LEFT_WALL = np.vstack([_wall(48, 168), [(0.56, 0.79)], _inner(120, 48)])
_LEFT_ORIFICE = _arc(0, 360, (0.675, 0.63), 0.042, 0.042)

REGIONS: dict[Site, Floats] = {
    Site.ANTERIOR_WALL: np.vstack([_arc(-90, 90, (0.5, 0.235), 0.235, 0.215), _wall(34, -34)]),
    Site.DOME: np.vstack([_wall(-48, 48), _inner(48, -48)]),
    Site.POSTERIOR_WALL: _inner(-120, 120),
    Site.RIGHT_WALL: _mirrored(_LEFT_WALL),
    Site.LEFT_WALL: _LEFT_WALL,
    Site.TRIGONE: np.vstack([_inner(-120, 120)[[0, -1]], [(0.56, 0.79), (0.44, 0.79)]]),
    Site.NECK: np.array(
        [(0.44, 0.79), (0.56, 0.79), (0.587, 0.833), (0.55, 0.89), (0.45, 0.89), (0.413, 0.833)]
    ),
    Site.URETHRA: np.array([(0.45, 0.89), (0.55, 0.89), (0.542, 0.99), (0.458, 0.99)]),
    Site.RIGHT_ORIFICE: _mirrored(_LEFT_ORIFICE),
    Site.LEFT_ORIFICE: _LEFT_ORIFICE,
}
"""In drawing order: the orifices lie on top of their neighbours."""

CAPTIONS: dict[str, tuple[float, float]] = {
    "Anterior": (0.5, 0.075),
    "Dome": (0.5, 0.22),
    "Posterior": (0.5, 0.43),
    "Right": (0.185, 0.46),
    "Left": (0.815, 0.46),
    "Trigone": (0.5, 0.658),
    "Neck": (0.67, 0.875),
    "Urethra": (0.67, 0.955),
}

_ANCHORS = {
    Site.ANTERIOR_WALL: (0.5, 0.138),
    Site.DOME: (0.5, 0.29),
    Site.POSTERIOR_WALL: (0.5, 0.52),
    Site.RIGHT_WALL: (0.19, 0.55),
    Site.LEFT_WALL: (0.81, 0.55),
    Site.TRIGONE: (0.5, 0.73),
    Site.RIGHT_ORIFICE: (0.325, 0.63),
    Site.LEFT_ORIFICE: (0.675, 0.63),
    Site.NECK: (0.5, 0.84),
    Site.URETHRA: (0.5, 0.94),
}


def markers(lesions: Iterable[Lesion]) -> list[tuple[str, tuple[float, float]]]:
    """The text and centre of a marker for each site with lesions, as in "2" or "1, 3"."""
    numbers: dict[Site, list[str]] = {}
    for lesion in lesions:
        if lesion.site is not None:
            numbers.setdefault(lesion.site, []).append(str(lesion.number))
    return [(", ".join(names), _ANCHORS[site]) for site, names in numbers.items()]
