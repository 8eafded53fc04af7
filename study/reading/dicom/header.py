"""A DICOM file up to its pixels, and where those begin."""

import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from study.reading import limits
from study.reading.dicom import tags
from study.reading.dicom.elements import (
    DAMAGED,
    UNDEFINED_LENGTH,
    CutShort,
    Elements,
    Scanner,
    is_explicit,
)
from study.reading.limits import Unreadable

IMPLICIT = "1.2.840.10008.1.2"
EXPLICIT = "1.2.840.10008.1.2.1"
DEFLATED = "1.2.840.10008.1.2.1.99"
BIG_ENDIAN = "1.2.840.10008.1.2.2"

_PIXEL_TAGS = (0x7FE0_0008, 0x7FE0_0009, 0x7FE0_0010)
_PREAMBLE = 132
_AFTER_META = 0x0003_0000


@dataclass(frozen=True, slots=True)
class Pixels:
    start: int
    length: int
    floating: bool


@dataclass(frozen=True, slots=True)
class Header:
    elements: Elements
    syntax: str
    size: int
    """Of the file, once inflated."""
    pixels: Pixels | None


def is_dicom(head: bytes) -> bool:
    """With no preamble, a file begins with an early element of group 2 or 8."""
    if head[_PREAMBLE - 4 : _PREAMBLE] == b"DICM":
        return True
    begins = head[:2] in (b"\2\0", b"\x08\0") and head[3:4] == b"\0"
    return begins and b"1.2.840.10008." in head[:1024]


def read_header(stream: IO[bytes], head: bytes, size: int, stop: int = _PIXEL_TAGS[0]) -> Header:
    """`head` is what has been read from the stream so far."""
    data = head
    while True:
        try:
            return _parse(data, size, stop, lambda: data + stream.read(limits.BYTES_IN_MEMORY))  # noqa: B023
        except CutShort:
            limits.refuse_over(limits.HEADER_BYTES, len(data) + 1, "bytes of header")
            # Each try starts afresh, so the few headers that are very long get only one more.
            usual = len(data) < limits.MEGABYTE
            more = stream.read(7 * len(data) if usual else limits.HEADER_BYTES - len(data))
            if not more:
                raise Unreadable("is truncated or damaged: it ends inside its header") from None
            data += more


def _parse(data: bytes, size: int, stop: int, whole: Callable[[], bytes]) -> Header:
    position = _PREAMBLE if data[_PREAMBLE - 4 : _PREAMBLE] == b"DICM" else 0
    meta, position = Scanner(data, "<").elements(
        position, _meta_end(data, position), True, _AFTER_META
    )
    syntax = Elements(meta).code(tags.TRANSFER_SYNTAX)
    if syntax == DEFLATED:
        data, position = _inflated(whole()[position:]), 0
        size = len(data)
    order = ">" if syntax == BIG_ENDIAN else "<"
    explicit = is_explicit(data, position)
    try:
        found, position = Scanner(data, order).elements(position, size, explicit, stop)
    except CutShort:
        if syntax == DEFLATED:
            raise Unreadable(DAMAGED) from None
        raise
    pixels = None
    if position < size:
        group, element = struct.unpack_from(f"{order}HH", data, position)
        if (tag := group << 16 | element) in _PIXEL_TAGS:
            start = position + (12 if explicit else 8)
            (length,) = struct.unpack_from(f"{order}I", data, start - 4)
            pixels = Pixels(start, length, tag != _PIXEL_TAGS[-1])
    syntax = syntax or (EXPLICIT if explicit else IMPLICIT)
    return Header(Elements(found | meta, order), syntax, size, pixels)


def _meta_end(data: bytes, position: int) -> int:
    """What follows the group may be deflated or big-endian, and so look like more of it."""
    if data[position : position + 8] == b"\2\0\0\0UL\4\0":
        end = position + 12 + int.from_bytes(data[position + 8 : position + 12], "little")
        if end <= len(data) and data[end : end + 2] != b"\2\0":
            return end
    return UNDEFINED_LENGTH


def _inflated(data: bytes) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    inflated = inflater.decompress(data, limits.BYTES_IN_MEMORY + 1)
    limits.refuse_over(limits.BYTES_IN_MEMORY, len(inflated), "bytes when inflated")
    if not inflater.eof:
        raise Unreadable("is truncated")
    return inflated
