"""Stored pixels, and the real-world values or colours that they stand for."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from study.reading import limits
from study.reading.dicom import tags
from study.reading.dicom.elements import Elements
from study.reading.isolation import isolated
from study.reading.limits import Unreadable
from study.reading.sources import Source, blaming
from study.volume import Rgb, Values

if TYPE_CHECKING:
    from pydicom import Dataset

_START_OF_FRAME, _START_OF_SCAN = b"\xc0\xc1\xc2\xc3\xf7", 0xDA


class Mapping(NamedTuple):
    """From stored to real-world values, with the window in those."""

    slope: float
    intercept: float
    window: tuple[float, float] | None
    table: tuple[float, ...] = ()
    """Indexed by the stored value plus the intercept, in place of the slope."""

    def apply(self, stored: NDArray[Any]) -> Values:
        if self.table:
            indices = stored.astype(np.int64) + int(self.intercept)
            return np.array(self.table, np.float32).take(indices, mode="clip")
        if (self.slope, self.intercept) == (1, 0):
            return stored.astype(np.float32)
        return (stored.astype(np.float64) * self.slope + self.intercept).astype(np.float32)


def mapping_of(elements: Elements) -> Mapping:
    slope = elements.number(tags.RESCALE_SLOPE) or 1.0
    intercept = elements.number(tags.RESCALE_INTERCEPT) or 0.0
    centre, width = elements.number(tags.WINDOW_CENTER), elements.number(tags.WINDOW_WIDTH)
    window = None
    if centre is not None and width and width > 0:
        window = centre - width / 2, centre + width / 2
    for real in elements.items(tags.VALUE_MAPPING)[:1]:
        if table := real.numbers(tags.MAPPING_TABLE):
            return Mapping(1, -(real.number(tags.MAPPING_FIRST) or 0), None, table)
        if real_slope := real.number(tags.MAPPING_SLOPE):
            real_intercept = real.number(tags.MAPPING_INTERCEPT) or 0.0
            if window:
                # A window is stated in rescaled values.
                ends = [(end - intercept) / slope * real_slope + real_intercept for end in window]
                window = min(ends), max(ends)
            return Mapping(real_slope, real_intercept, window)
    return Mapping(slope, intercept, window)


@dataclass(frozen=True, slots=True)
class Encoding:
    source: Source
    shape: tuple[int, int, int]
    start: int
    dtype: str
    """Empty where the pixels need a decoder."""
    unused_bits: int

    def stored(self, frame: int) -> NDArray[Any]:
        with blaming(self.source.path):
            if not self.dtype:
                stored = isolated(_decode, self.source, frame)
                return stored.reshape(self.shape[1:])
            size = self.shape[1] * self.shape[2] * np.dtype(self.dtype).itemsize
            data = self.source.read(self.start + frame * size, size)
            stored = np.frombuffer(data, self.dtype).reshape(self.shape[1:])
            return stored << self.unused_bits >> self.unused_bits if self.unused_bits else stored

    def picture(self, frame: int) -> Rgb:
        with blaming(self.source.path):
            return isolated(_picture, self.source, frame)

    def header(self) -> "Dataset":
        import pydicom

        with blaming(self.source.path), self.source.open() as stream:
            return pydicom.dcmread(cast(BinaryIO, stream), stop_before_pixels=True, force=True)


@lru_cache(maxsize=1)
def _dataset(source: Source) -> "Dataset":
    import pydicom

    with source.open() as stream:
        dataset = pydicom.dcmread(cast(BinaryIO, stream), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    if (
        dataset.file_meta.TransferSyntaxUID == pydicom.uid.JPEGExtended12Bit
        and dataset.BitsStored > 8
    ):
        # pydicom will not hand this to GDCM, which decodes it: GDCM goes by the stream itself.
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLossless
    return dataset


def _decode(source: Source, frame: int) -> NDArray[Any]:
    from pydicom.pixels.utils import pixel_array

    dataset = _dataset(source)
    if dataset.file_meta.TransferSyntaxUID.is_compressed:
        _check_stream_size(dataset, frame)
    try:
        return np.asarray(pixel_array(dataset, index=frame))
    except Exception as error:
        syntax = dataset.file_meta.TransferSyntaxUID.name.partition(",")[0]
        raise Unreadable(f"has damaged or undecodable pixels ({syntax})") from error


def _check_stream_size(dataset: "Dataset", frame: int) -> None:
    """A decoder makes room for the size that the compressed stream claims, not the header's."""
    from pydicom.encaps import get_frame

    frames = int(dataset.get("NumberOfFrames") or 1)
    data = get_frame(dataset.PixelData, frame, number_of_frames=frames)
    if (start := data.find(b"\xff\x4f\xff\x51", 0, 512)) >= 0:
        limits.check_size(1, *struct.unpack_from(">II", data, start + 8))
    position = 2 if data.startswith(b"\xff\xd8") else len(data)
    while position + 9 < len(data) and data[position + 1] != _START_OF_SCAN:
        if data[position + 1] in _START_OF_FRAME:
            rows, columns = struct.unpack_from(">HH", data, position + 5)
            limits.check_size(1, rows or 1, columns)
            break
        position += 2 + int.from_bytes(data[position + 2 : position + 4])


def _picture(source: Source, frame: int) -> Rgb:
    """pydicom has turned YBR into RGB already."""
    from pydicom.pixels.processing import apply_color_lut

    dataset, pixels = _dataset(source), _decode(source, frame)
    bits = dataset.BitsStored
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, dataset)[..., :3]
        # Some writers put 8-bit colours into a table of 16 bits.
        bits = 16 if max(dataset.get("RedPaletteColorLookupTableData", b"\0\1")[1::2]) else 8
        bits = min(bits, 8 * pixels.itemsize)
    pixels = (pixels >> max(0, bits - 8)).astype(np.uint8)
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        pixels = 255 - pixels
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)
