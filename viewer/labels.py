"""What is written on an image, for the screen and the report alike. Needs numpy alone."""

import math

import numpy as np

from study.series import Role, Series
from study.volume import Floats, Grid

_LETTERS = ("RL", "AP", "IS")
_OBLIQUE = 0.25
"""A direction with this much of a second axis (about 15 degrees) carries its letter too."""


def direction_letters(direction: Floats) -> str:
    unit = direction / np.linalg.norm(direction)
    axes = (int(axis) for axis in np.argsort(-np.abs(unit)) if abs(unit[axis]) > _OBLIQUE)
    return "".join(_LETTERS[axis][int(unit[axis] > 0)] for axis in axes)


def orientation_letters(grid: Grid) -> tuple[str, str, str, str]:
    """At the left, top, right and bottom of a slice drawn with its first row on top."""
    down, right = grid.affine[:3, 1], grid.affine[:3, 2]
    left, top = direction_letters(-right), direction_letters(-down)
    return left, top, direction_letters(right), direction_letters(down)


def scale_bar(width_mm: float) -> tuple[float, str]:
    """The longest round length within a third of the width, in millimetres and as text."""
    room = width_mm / 3
    power = 10.0 ** math.floor(math.log10(room))
    length = max((step * power for step in (2, 5) if step * power <= room), default=power)
    return length, f"{length / 10:g} cm" if length >= 10 else f"{length:g} mm"


def position_text(point: Floats) -> str:
    return "  ".join(
        f"{letters[int(value >= 0)]} {abs(value):.1f}"
        for letters, value in zip(_LETTERS, point, strict=True)
    )


def variant_name(series: Series) -> str:
    """What tells it from the other b-values or phases of its family."""
    parts = (
        series.role is Role.DWI and series.b_value is not None and f"b{series.b_value}",
        series.seconds is not None and f"{series.seconds:.0f} s",
        series.computed and "computed",
    )
    return " ".join(part for part in parts if part)


def series_title(series: Series) -> str:
    """Never a file's name, which often holds the patient's."""
    other = series.label if series.source_images else series.part.capitalize()
    name = (other or "Series") if series.role is Role.OTHER else series.role.value
    return f"{name} {variant_name(series)}".rstrip()


def description_of(series: Series, identity_hidden: bool) -> str:
    """A volume that is not DICOM is described by its file's name."""
    return "" if identity_hidden and not series.source_images else series.description
