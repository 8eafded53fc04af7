"""What each maker keeps in private elements: b-values and the layout of tiled images."""

import math
import re
import struct
from typing import NamedTuple

import numpy as np

from study.reading.dicom import tags
from study.reading.dicom.elements import Elements
from study.reading.limits import Unreadable

_SEQUENCE_B_VALUE = re.compile(r"_b(\d+)(_\d+)?")
_HIGHEST_B_VALUE = 50_000
_SIEMENS_SLACK = 5


def b_value_of(elements: Elements, maker: str) -> float | None:
    value = elements.number(tags.B_VALUE)
    if value is None:
        value = _private_b_value(elements)
    if maker.startswith("SIEMENS") or value is None:
        named = _SEQUENCE_B_VALUE.search(elements.code(tags.SEQUENCE_NAME))
        nominal = int(named[1]) if named and not named[2] else None
        if value is None or (nominal is not None and abs(value - nominal) <= 2 * _SIEMENS_SLACK):
            value = nominal
        elif value > 40 and abs(value - round(value / 50) * 50) <= _SIEMENS_SLACK:
            value = round(value / 50) * 50
    return value if value is not None and 0 <= value <= _HIGHEST_B_VALUE else None


def _private_b_value(elements: Elements) -> float | None:
    for tag in (
        tags.SIEMENS_B_VALUE,
        tags.GE_B_VALUE,
        tags.PHILIPS_B_VALUE,
        tags.UIH_B_VALUE,
        tags.UIH_REQUESTED_B_VALUE,
    ):
        if elements.may_have(tag) and (value := elements.number(tag)) is not None:
            return value % 10**9 if tag is tags.GE_B_VALUE else value
    return next(iter(_csa_numbers(elements, b"B_value")), None)


def spans_b_values(sequence_name: str) -> bool:
    """Siemens names what it calculates after the range that it used, as in `*ep_b50_800`."""
    named = _SEQUENCE_B_VALUE.search(sequence_name)
    return bool(named and named[2])


def is_trace(elements: Elements) -> bool:
    """Whether the scanner has combined the gradient directions already."""
    return (
        elements.code(tags.DIRECTIONALITY) == "ISOTROPIC"
        or elements.code(tags.PHILIPS_DIRECTION) == "I"
        or elements.numbers(tags.GRADIENT) == (0, 0, 0)
    )


def _csa_numbers(elements: Elements, name: bytes) -> list[float]:
    """A field of Siemens' CSA header: a name of 64 bytes, five words, then padded texts."""
    if not elements.may_have(tags.SIEMENS_CSA):
        return []
    data = elements.raw(tags.SIEMENS_CSA)
    field = re.search(rb"(?s)%b\0.{%d}[M\xcd]\0\0\0" % (name, 79 - len(name)), data)
    if not field:
        return []
    numbers, position = [], field.end()
    try:
        for _ in range(min(3, *struct.unpack_from("<i", data, position - 8))):
            (length,) = struct.unpack_from("<I", data, position + 4)
            if text := data[position + 16 : position + 16 + length].partition(b"\0")[0].strip():
                numbers.append(float(text))
            position += 16 + -(-length // 4) * 4
    except (struct.error, ValueError):
        return []
    return numbers


class Tiling(NamedTuple):
    positions: list[tuple[float, ...]]
    rows: int
    columns: int
    across: int
    """Tiles side by side."""


def tiling_of(
    elements: Elements, image_type: frozenset[str], rows: int, columns: int
) -> Tiling | None:
    if "MOSAIC" in image_type:
        return _mosaic(elements, rows, columns)
    if not elements.may_have(tags.UIH_TILES):
        return None
    positions = [tile.numbers(tags.POSITION) for tile in elements.items(tags.UIH_TILES)]
    if len(positions) < 2 or ("VFRAME" not in image_type and elements.numbers(tags.POSITION)):
        return None
    across = math.ceil(math.sqrt(len(positions)))
    down = math.ceil(len(positions) / across)
    if rows % down or columns % across:
        raise Unreadable("is a grid of slices that do not fit it")
    return Tiling(positions, rows // down, columns // across, across)


def _mosaic(elements: Elements, rows: int, columns: int) -> Tiling:
    counts = elements.numbers(tags.SIEMENS_TILES) or _csa_numbers(
        elements, b"NumberOfImagesInMosaic"
    )
    if not counts or counts[0] < 1:
        raise Unreadable("is a mosaic that does not say how many slices it holds")
    count = int(counts[0])
    across = math.ceil(math.sqrt(count))
    if rows % across or columns % across:
        raise Unreadable("is a mosaic of slices that do not fit it")
    tile = rows // across, columns // across
    corner, cosines = elements.numbers(tags.POSITION), elements.numbers(tags.ORIENTATION)
    spacing = elements.numbers(tags.PIXEL_SPACING)
    gap = elements.number(tags.SPACING_BETWEEN_SLICES) or elements.number(tags.SLICE_THICKNESS)
    if (len(corner), len(cosines), len(spacing)) != (3, 6, 2) or not gap:
        return Tiling([()] * count, *tile, across)
    along_row, along_column = np.reshape(cosines, (2, 3))
    # The position is that of the whole mosaic's corner, were it one slice with the same centre.
    first = (
        np.array(corner)
        + along_column * spacing[0] * (rows - tile[0]) / 2
        + along_row * spacing[1] * (columns - tile[1]) / 2
    )
    normal = np.cross(along_row, along_column)
    stated = _csa_numbers(elements, b"SliceNormalVector")
    # Unless it says otherwise, Siemens counts slices towards the left, the back and the head.
    normal *= np.sign(normal @ stated if len(stated) == 3 else normal[np.abs(normal).argmax()])
    positions = [tuple((first + normal * abs(gap) * i).tolist()) for i in range(count)]
    return Tiling(positions, *tile, across)
