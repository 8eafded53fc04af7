"""One DICOM image file and its slices: all that is kept of its header."""

import re
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, NamedTuple

from study.reading import limits
from study.reading.dicom import makers, tags
from study.reading.dicom.elements import ITEM, SEQUENCE_END, UNDEFINED_LENGTH, Elements
from study.reading.dicom.examination import examination_of, parse_date
from study.reading.dicom.header import DEFLATED, EXPLICIT, IMPLICIT, Header
from study.reading.dicom.pixels import Encoding, Mapping, mapping_of
from study.reading.limits import Unreadable
from study.reading.sources import Source
from study.series import Study

_STORAGE = "1.2.840.10008.5.1.4.1.1."
_NOT_IMAGES = {
    "1.2.840.10008.1.3.10": "is a disc's index; its images are found by their content",
    _STORAGE + "88.": "is a structured report",
    _STORAGE + "11.": "is a presentation state",
    _STORAGE + "104.": "is a document",
    _STORAGE + "66.": "is a segmentation or a registration",
    _STORAGE + "4.2.": "is a spectrum",
    _STORAGE + "481.": "is radiotherapy data",
}
_VIDEO_SYNTAX = re.compile(r"1\.2\.840\.10008\.1\.2\.4\.10[0-8](\.1)?")
_RADIOLOGY = {"MR", "CT", "PT", "NM", "US", "CR", "DX", "XA", "RF", "MG"}
_CAMERAS = {"ES", "XC", "GM"}


class Acquisition(NamedTuple):
    """How a slice was made: what its role is told from."""

    modality: str
    maker: str
    description: str
    image_type: frozenset[str]
    technique: frozenset[str]
    """Scanning Sequence, Scan Options and their counterparts in enhanced images."""
    sequence_name: str
    repetition_time: float | None
    echo_time: float | None
    inversion_time: float | None
    units: tuple[tuple[str, str], ...]


@dataclass(eq=False, slots=True)
class Slice:
    frame: int
    corner: tuple[int, int]
    """Its first row and column in the frame, which may be tiled."""
    size: tuple[int, int]
    position: tuple[float, ...]
    cosines: tuple[float, ...]
    spacing: tuple[float, ...]
    thickness: float
    acquisition: Acquisition
    mapping: Mapping
    b_value: float | None
    trace: bool
    phase: float | None
    seconds: float | None
    trigger_ms: float | None
    encoding: Encoding
    instance: "Instance"

    def moment(self) -> tuple[float, float, float]:
        """Puts the slices of a series in the order of their scanning."""
        return self.phase or 0, self.seconds or 0, self.trigger_ms or 0


class Instance(NamedTuple):
    uid: str
    number: float
    acquisition_number: float | None
    series_uid: str
    series_order: tuple[str, float, float]
    frame_of_reference: str
    body_part: str
    inverted: bool


@dataclass(frozen=True, eq=False, slots=True)
class DicomImage:
    examination: Study
    instance: Instance
    encoding: Encoding
    slices: list[Slice]
    """Empty for a camera's pictures."""
    video: tuple[tuple[int, int], ...] = ()
    rate: float | None = None


def read_image(source: Source, header: Header, stream: IO[bytes]) -> DicomImage:
    elements = header.elements
    sop_class = (elements.code(tags.SOP_CLASS) or elements.code(tags.MEDIA_CLASS)) + "."
    for prefix, reason in _NOT_IMAGES.items():
        if sop_class.startswith(prefix):
            raise Unreadable(reason)
    rows, columns = (int(elements.number(tag) or 0) for tag in (tags.ROWS, tags.COLUMNS))
    if not header.pixels:
        raise Unreadable(
            "is truncated or damaged: it has no pixels" if rows else "is DICOM with no image"
        )
    frames = int(elements.number(tags.FRAMES) or 1)
    modality, photometric = elements.code(tags.MODALITY), elements.code(tags.PHOTOMETRIC)
    is_video = bool(_VIDEO_SYNTAX.fullmatch(header.syntax))
    colour = not photometric.startswith("MONO") and bool(photometric)
    camera = is_video or colour or modality in _CAMERAS
    limits.check_size(frames, rows, columns, video=camera)
    if camera and modality in _RADIOLOGY:
        raise Unreadable(f"is a colour picture or a video made on {modality} equipment")
    pieces = _pieces(header, stream, frames * rows * columns)
    encoding = Encoding(source, (frames, rows, columns), *_plain_layout(header, colour))
    instance = Instance(
        uid=elements.code(tags.SOP_INSTANCE),
        number=elements.number(tags.INSTANCE_NUMBER) or 0,
        acquisition_number=elements.number(tags.ACQUISITION_NUMBER),
        series_uid=elements.code(tags.SERIES_UID) or elements.code(tags.SERIES_NUMBER),
        series_order=(
            elements.code(tags.SERIES_DATE),
            _seconds(elements.code(tags.SERIES_TIME)) or 0,
            elements.number(tags.SERIES_NUMBER) or 0,
        ),
        frame_of_reference=elements.code(tags.FRAME_OF_REFERENCE),
        body_part=elements.code(tags.BODY_PART),
        inverted=photometric == "MONOCHROME1",
    )
    examination = examination_of(elements)
    if camera:
        frame_time = elements.number(tags.FRAME_TIME)
        rate = 1000 / frame_time if frame_time else elements.number(tags.CINE_RATE)
        rate = rate if frames > 1 and rate and 0 < rate < 1000 else None
        return DicomImage(examination, instance, encoding, [], pieces if is_video else (), rate)
    slices = [
        one
        for frame, of_frame in enumerate(_frames(elements, frames))
        for one in _slices(of_frame, frame, encoding, instance)
    ]
    return DicomImage(examination, instance, encoding, slices)


def _pieces(header: Header, stream: IO[bytes], pixels: int) -> tuple[tuple[int, int], ...]:
    """Checks that the pixels are all there; of compressed ones, says where the fragments lie."""
    assert header.pixels
    position, length = header.pixels.start, header.pixels.length
    if length != UNDEFINED_LENGTH:
        number = header.elements.number
        samples = (
            2 if header.elements.code(tags.PHOTOMETRIC).endswith("422") else number(tags.SAMPLES)
        )
        needed = pixels * (samples or 1) * (number(tags.BITS_ALLOCATED) or 0) // 8
        if min(length, header.size - position) < needed:
            raise Unreadable("is truncated or damaged: some of its pixels are missing")
        return ()
    pieces: list[tuple[int, int]] = []
    while header.syntax != DEFLATED and position + 8 <= header.size:
        stream.seek(position)
        group, element, length = struct.unpack("<HHI", stream.read(8))
        if (tag := group << 16 | element) == SEQUENCE_END and len(pieces) > 1:
            return tuple(pieces[1:])
        if tag != ITEM or (pieces and not length):
            break
        pieces.append((position + 8, length))
        limits.refuse_over(limits.FRAMES_A_VIDEO, len(pieces), "fragments")
        position += 8 + length
    raise Unreadable("is truncated or damaged: some of its pixels are missing")


def _plain_layout(header: Header, colour: bool) -> tuple[int, str, int]:
    """The start, type and unused bits of pixels that need no decoder; else no type."""
    assert header.pixels
    number = header.elements.number
    bits = int(number(tags.BITS_ALLOCATED) or 0)
    plain = header.syntax in (IMPLICIT, EXPLICIT) and header.pixels.length != UNDEFINED_LENGTH
    if colour or not plain or bits not in (8, 16, 32, 64):
        return 0, "", 0
    if header.pixels.floating:
        return header.pixels.start, f"<f{bits // 8}", 0
    unused = max(0, bits - int(number(tags.BITS_STORED) or bits))
    return header.pixels.start, f"<{'i' if number(tags.SIGNED) else 'u'}{bits // 8}", unused


def _frames(elements: Elements, count: int) -> list[Elements]:
    """Each frame's elements as a classic image would have them."""
    own = elements.items(tags.PER_FRAME_GROUPS)
    if own and len(own) < count:
        raise Unreadable("is damaged: it describes fewer frames than it has")
    for groups in elements.items(tags.SHARED_GROUPS)[:1]:
        elements = _overlaid(elements, groups)
    if not own and count > 1:
        # One position cannot stand for several frames.
        found = {tag: v for tag, v in elements.found.items() if tag != tags.POSITION.number}
        elements = Elements(found, elements.order)
    return [_overlaid(elements, groups) for groups in own[:count]] or [elements] * count


def _overlaid(elements: Elements, groups: Elements) -> Elements:
    merged = Elements(elements.found.copy(), elements.order)
    if tags.VALUE_MAPPING.number in groups.found:
        merged.found[tags.VALUE_MAPPING.number] = groups.found[tags.VALUE_MAPPING.number]
    within = Elements(groups.found.copy(), groups.order)
    for group in tags.FUNCTIONAL_GROUPS:
        if group.number in within.found:
            for item in within.items(group)[:1]:
                within.found.update(item.found)
                merged.found.update(item.found)
    return merged


def _slices(elements: Elements, frame: int, encoding: Encoding, instance: Instance) -> list[Slice]:
    acquisition = acquisition_of(elements)
    _, rows, columns = encoding.shape
    tiling = makers.tiling_of(elements, acquisition.image_type, rows, columns)
    tiling = tiling or makers.Tiling([elements.numbers(tags.POSITION)], rows, columns, 1)
    b_value = makers.b_value_of(elements, acquisition.maker)
    shared = (
        elements.numbers(tags.ORIENTATION),
        elements.numbers(tags.PIXEL_SPACING),
        abs(elements.number(tags.SLICE_THICKNESS) or 1),
        acquisition,
        mapping_of(elements),
        b_value,
        bool(b_value and b_value >= 5 and makers.is_trace(elements)),
        elements.number(tags.TEMPORAL_INDEX) or elements.number(tags.TEMPORAL_POSITION),
        _acquired(elements),
        elements.number(tags.TRIGGER_TIME),
        encoding,
        instance,
    )
    return [
        Slice(
            frame,
            (index // tiling.across * tiling.rows, index % tiling.across * tiling.columns),
            (tiling.rows, tiling.columns),
            position,
            *shared,
        )
        for index, position in enumerate(tiling.positions)
    ]


def acquisition_of(elements: Elements) -> Acquisition:
    code, number = elements.code, elements.number
    units = []
    for mapping in elements.items(tags.VALUE_MAPPING)[:1]:
        for unit in mapping.items(tags.UNITS)[:1]:
            units += [
                ("value mapping", unit.code(tag)) for tag in (tags.CODE_VALUE, tags.CODE_MEANING)
            ]
    units = units or [("Rescale Type", code(tags.RESCALE_TYPE))]
    return Acquisition(
        modality=code(tags.MODALITY),
        maker=code(tags.MANUFACTURER).upper(),
        description=elements.text(tags.SERIES_DESCRIPTION),
        image_type=_terms(
            code(tags.FRAME_TYPE) or code(tags.IMAGE_TYPE),
            code(tags.ACQUISITION_CONTRAST),
            code(tags.COMPLEX_COMPONENT),
        ),
        technique=_terms(
            code(tags.SCANNING_SEQUENCE),
            code(tags.SCAN_OPTIONS),
            {"SPIN": "SE", "GRADIENT": "GR"}.get(code(tags.ECHO_PULSE_SEQUENCE), ""),
            "EP" * (code(tags.ECHO_PLANAR) == "YES"),
            "IR" * (code(tags.INVERSION_RECOVERY) == "YES"),
            "FS" * (code(tags.SPECTRAL_SUPPRESSION) == "FAT" or "SFS" in code(tags.SCAN_OPTIONS)),
        ),
        sequence_name=code(tags.SEQUENCE_NAME)
        or code(tags.PULSE_SEQUENCE_NAME)
        or (code(tags.PHILIPS_TECHNIQUE) if elements.may_have(tags.PHILIPS_TECHNIQUE) else ""),
        repetition_time=number(tags.REPETITION_TIME),
        echo_time=number(tags.EFFECTIVE_ECHO_TIME) or number(tags.ECHO_TIME),
        inversion_time=number(tags.INVERSION_TIME),
        units=tuple(units),
    )


@lru_cache(maxsize=256)
def _terms(*values: str) -> frozenset[str]:
    return frozenset(term.strip() for value in values for term in value.upper().split("\\")) - {""}


def _acquired(elements: Elements) -> float | None:
    moment = elements.code(tags.FRAME_DATE_TIME)
    day = parse_date(moment[:8] or elements.code(tags.ACQUISITION_DATE))
    seconds = _seconds(moment[8:] or elements.code(tags.ACQUISITION_TIME))
    if seconds is None:
        return None
    return seconds + (day.toordinal() * 86400 if day else 0)


def _seconds(time: str) -> float | None:
    parts = re.match(r"(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)?", time)
    return int(parts[1]) * 3600 + int(parts[2]) * 60 + float(parts[3] or 0) if parts else None
