"""Finds where a header's elements lie, and converts only those that are asked for.

pydicom builds objects for every element and every nested item. For the thousands of files of a
worklist, and for the first images of a study, that and its import are most of the wait.
"""

import math
import struct
import warnings
from dataclasses import dataclass
from functools import lru_cache

from study.reading import limits
from study.reading.dicom import tags
from study.reading.dicom.tags import Private, Tag
from study.reading.limits import Unreadable

Found = dict[int, tuple[bytes, "bytes | list[Found | bytes]"]]
"""By tag, the representation (empty where implicit) and the value's bytes or items."""

DAMAGED = "has a damaged DICOM header"
UNDEFINED_LENGTH = 0xFFFF_FFFF
ITEM, SEQUENCE_END = 0xFFFE_E000, 0xFFFE_E0DD

_LONG = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_SHORT = frozenset(b"AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US".split())
_BINARY = {b"US": "H", b"SS": "h", b"UL": "I", b"SL": "i", b"FL": "f", b"FD": "d"}
_EXPLICIT = {order: struct.Struct(f"{order}HH2sH").unpack_from for order in "<>"}
_IMPLICIT = {order: struct.Struct(f"{order}HHI").unpack_from for order in "<>"}
_LENGTH = {order: struct.Struct(f"{order}I").unpack_from for order in "<>"}
_DEEPEST = 32
_MOST_IN_ONE_SET = 20_000
_COST_OF_AN_ITEM = 3


class CutShort(Exception):
    """The bytes end inside an element."""


def is_explicit(data: bytes, position: int) -> bool:
    """Told from the first element, since files misstate it."""
    vr = data[position + 4 : position + 6]
    return vr in _SHORT or vr in _LONG


class Scanner:
    def __init__(self, data: bytes, order: str) -> None:
        self._data, self._order = data, order
        self._allowance = limits.HEADER_ELEMENTS

    def elements(
        self, position: int, end: int, explicit: bool, stop: int = ITEM, depth: int = 0
    ) -> tuple[Found, int]:
        """The elements up to `end` or to the first tag from `stop` on, and where they end."""
        found: Found = {}
        data, order, vr = self._data, self._order, b""
        unpack_explicit, unpack_implicit = _EXPLICIT[order], _IMPLICIT[order]
        try:
            for count in range(1, _MOST_IN_ONE_SET):  # noqa: B007
                if position >= end:
                    break
                start = position + 8
                if explicit:
                    group, element, vr, length = unpack_explicit(data, position)
                    if vr in _SHORT:
                        pass
                    elif vr in _LONG:
                        (length,) = _LENGTH[order](data, start)
                        start += 4
                    else:
                        group, element, length = unpack_implicit(data, position)
                else:
                    group, element, length = unpack_implicit(data, position)
                tag = group << 16 | element
                if tag >= stop:
                    break
                if length == UNDEFINED_LENGTH:
                    items, position = self.items(start, UNDEFINED_LENGTH, depth + 1)
                    found[tag] = vr, items
                else:
                    position = start + length
                    found[tag] = vr, data[start:position]
            else:
                raise Unreadable(DAMAGED)
        except struct.error as error:
            raise CutShort from error
        if position > len(data):
            raise CutShort
        self._spend(count)
        return found, position

    def items(self, position: int, end: int, depth: int = 0) -> tuple[list[Found | bytes], int]:
        """Items of a stated length are left as bytes until they are asked for."""
        items: list[Found | bytes] = []
        data = self._data
        while position < end:
            group, element, length = _IMPLICIT[self._order](data, position)
            tag, position = group << 16 | element, position + 8
            if tag == SEQUENCE_END:
                break
            if tag != ITEM or depth > _DEEPEST:
                raise Unreadable(DAMAGED)
            self._spend(_COST_OF_AN_ITEM)
            if length == UNDEFINED_LENGTH:
                item, position = self.elements(
                    position, UNDEFINED_LENGTH, is_explicit(data, position), ITEM, depth
                )
                items.append(item)
                position += 8
            else:
                items.append(data[position : position + length])
                position += length
        return items, position

    def _spend(self, count: int) -> None:
        self._allowance -= count
        if self._allowance < 0:
            raise limits.over(limits.HEADER_ELEMENTS, "elements in its header")


@dataclass(slots=True)
class Elements:
    """A data set or an item. What is absent, empty or malformed reads as empty."""

    found: Found
    order: str = "<"

    def may_have(self, tag: Private) -> bool:
        """A quick look, since most files have none of another maker's elements."""
        return tag.number in self.found or tag.number & 0xFFFF_0000 | 0x11 in self.found

    def raw(self, tag: Tag | Private) -> bytes:
        _, value = self._entry(tag)
        return value if isinstance(value, bytes) else b""

    def code(self, tag: Tag | Private) -> str:
        entry = self.found.get(tag[0]) if type(tag) is Tag else self._entry(tag)
        return _code(entry[1]) if entry and type(entry[1]) is bytes else ""

    def text(self, tag: Tag) -> str:
        return _text(self.raw(tag), self.code(tags.CHARACTER_SET))

    def numbers(self, tag: Tag | Private) -> tuple[float, ...]:
        entry = self.found.get(tag[0]) if type(tag) is Tag else self._entry(tag)
        if not entry or type(entry[1]) is not bytes:
            return ()
        return _numbers(entry[1], entry[0], tag[1], self.order)

    def number(self, tag: Tag | Private) -> float | None:
        numbers = self.numbers(tag)
        return numbers[0] if numbers else None

    def items(self, tag: Tag | Private) -> list["Elements"]:
        _, value = self._entry(tag)
        if not value:
            return []
        try:
            if isinstance(value, bytes):
                value, _ = Scanner(value, self.order).items(0, len(value))
            return [Elements(self._scanned(item), self.order) for item in value]
        except (CutShort, struct.error) as error:
            raise Unreadable(DAMAGED) from error

    def _scanned(self, item: Found | bytes) -> Found:
        if isinstance(item, dict):
            return item
        return Scanner(item, self.order).elements(0, len(item), is_explicit(item, 0))[0]

    def _entry(self, tag: Tag | Private) -> tuple[bytes, bytes | list[Found | bytes]]:
        nothing = b"", b""
        if isinstance(tag, Tag):
            return self.found.get(tag.number, nothing)
        group = tag.number & 0xFFFF_0000
        for block in range(0x10, 0x18):
            creator = self.found.get(group | block, nothing)[1]
            if isinstance(creator, bytes) and creator.strip(b" \0").upper() == tag.creator:
                return self.found.get(group | block << 8 | tag.number & 0xFF, nothing)
        # Anonymisers drop the creator and keep its elements.
        if group | 0x10 not in self.found and self.code(tags.MANUFACTURER).upper().startswith(
            tag.maker
        ):
            return self.found.get(tag.number, nothing)
        return nothing


@lru_cache(maxsize=4096)
def _code(value: bytes) -> str:
    return value.decode("latin-1").strip(" \0")


@lru_cache(maxsize=256)
def _text(value: bytes, character_set: str) -> str:
    if value.isascii() and b"\x1b" not in value:
        text = value.decode()
    else:
        from pydicom.charset import convert_encodings, decode_bytes
        from pydicom.valuerep import TEXT_VR_DELIMS

        with warnings.catch_warnings(action="ignore"):
            encodings = convert_encodings([name.strip() for name in character_set.split("\\")])
            text = decode_bytes(value, encodings, TEXT_VR_DELIMS | {ord("^"), ord("=")})
    return "".join(c if c >= " " else " " for c in text[:1024]).strip()


@lru_cache(maxsize=4096)
def _numbers(value: bytes, vr: bytes, usual_vr: bytes, order: str) -> tuple[float, ...]:
    known = vr in _SHORT
    code = _BINARY.get(vr if known else usual_vr)
    try:
        if code:
            numbers = struct.unpack(f"{order}{len(value) // struct.calcsize(code)}{code}", value)
        else:
            numbers = tuple(map(float, value.rstrip(b"\0").replace(b",", b".").split(b"\\")))
    except (ValueError, struct.error):
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
