"""PNG, JPEG, TIFF and BMP as upright RGB."""

import io
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from study.reading import limits
from study.reading.isolation import isolated
from study.reading.limits import Unreadable
from study.reading.sources import Source, blaming
from study.series import Clip
from study.volume import Rgb

_FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
_TURNED_A_QUARTER = (5, 6, 7, 8)

# The limit on pixels is lower than Pillow's, and refuses where Pillow would only warn.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_still(source: Source, *, tiff: bool) -> Clip:
    """A TIFF can hold any of many native codecs, so it is decoded out of harm's way."""
    limits.refuse_over(limits.BYTES_IN_MEMORY, source.size, "bytes in a still image")
    shape = isolated(_checked_shape, source) if tiff else _checked_shape(source)

    def read(index: int) -> Rgb:
        with blaming(source.path):
            return isolated(_decode, source, index) if tiff else _decode(source, index)

    return Clip(key=source.digest(), file=source.path, read=read, shape=shape, save=source.save)


def _open(source: Source) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(source.read(0, source.size)), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise limits.over(limits.PIXELS_A_FRAME, "pixels a frame") from error
    except UnidentifiedImageError as error:
        raise Unreadable("is a damaged image") from error
    limits.check_size(1, image.height, image.width)
    return image


def _checked_shape(source: Source) -> tuple[int, int, int]:
    """Frames, rows and columns, of a file that is whole."""
    image = _open(source)
    frames = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    limits.check_size(frames, image.height, image.width)
    size = image.height, image.width
    try:
        if image.format == "PNG" and b"eXIf" not in source.read(0, source.size):
            image.verify()
            return frames, *size
        # Pillow gives the size of a TIFF upright already.
        orientation = (
            None if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation)
        )
        image.draft(None, (1, 1))
        image.load()
    except (OSError, SyntaxError) as error:
        raise Unreadable("is a truncated or damaged image") from error
    return (frames, size[1], size[0]) if orientation in _TURNED_A_QUARTER else (frames, *size)


def _decode(source: Source, index: int) -> Rgb:
    image = _open(source)
    image.seek(index)
    limits.check_size(1, image.height, image.width)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        # Frame grabbers leave an unused fourth channel at zero.
        if image.getchannel("A").getbbox():
            image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
    return np.asarray(image.convert("RGB"))
