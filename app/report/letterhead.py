"""The institution's name, logo and paper, kept for the window and the command line alike."""

import base64
import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from app.files import write_whole
from study.errors import InputError
from study.store.home import data_folder

PAPERS = ("A4", "Letter")

_VERSION = 1
_LOGO_PIXELS = (900, 300)


@dataclass(frozen=True)
class Letterhead:
    institution: str = ""
    logo: bytes = b""
    """A PNG file's content."""
    paper: str = "A4"


def read_logo(path: Path) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF", "GIF")) as image:
            logo = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(path, "not a readable PNG, JPEG, BMP, TIFF or GIF picture") from error
    logo.thumbnail(_LOGO_PIXELS)
    content = BytesIO()
    logo.save(content, "PNG")
    return content.getvalue()


def stored_letterhead() -> Letterhead:
    path = _file()
    if not path.exists():
        return Letterhead()
    try:
        stored = json.loads(path.read_bytes())
        paper = PAPERS[PAPERS.index(stored["paper"])]
        return Letterhead(str(stored["institution"]), base64.b64decode(stored["logo"]), paper)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(path, "the stored letterhead is damaged; delete this file") from error


def store_letterhead(letterhead: Letterhead) -> None:
    stored = {
        "version": _VERSION,
        "institution": letterhead.institution,
        "logo": base64.b64encode(letterhead.logo).decode(),
        "paper": letterhead.paper,
    }
    write_whole(_file(), json.dumps(stored).encode())


def _file() -> Path:
    return data_folder() / "letterhead.json"
