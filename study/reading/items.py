"""What each file is, told from its content."""

from pathlib import Path

from study.errors import InputError
from study.reading import volumes
from study.reading.dicom.header import is_dicom, read_header
from study.reading.dicom.image import DicomImage, read_image
from study.reading.limits import Unreadable
from study.reading.sources import Source, blaming
from study.reading.video import Video, read_video
from study.series import Clip, Skipped

Item = DicomImage | volumes.VolumeFile | Clip | Skipped

HEAD_BYTES = 16384
PROGRAM = "is part of a viewer program"

_STILLS = (b"\xff\xd8\xff", b"\x89PNG", b"BM")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_MOVIE_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_OTHER_VIDEO = (b"\x1aE\xdf\xa3", b"\0\0\1\xba")
_KINDS = {
    **dict.fromkeys((".exe", ".dll", ".jar", ".so", ".dylib", ".bat", ".inf", ".ico"), PROGRAM),
    **dict.fromkeys((".pdf", ".doc", ".docx", ".rtf", ".htm", ".html"), "is a document"),
    **dict.fromkeys(
        (".txt", ".csv", ".json", ".xml", ".md", ".ini", ".bvec"), "is text, not an image"
    ),
    **dict.fromkeys(
        (".7z", ".rar", ".tar", ".tgz", ".gz", ".iso"), "is an archive; unpack it first"
    ),
    **dict.fromkeys((".nhdr", ".mhd", ".hdr"), "is a detached header; save the volume as one file"),
    **dict.fromkeys((".heic", ".avif", ".webp", ".gif"), "is not PNG, JPEG, TIFF or BMP"),
    ".bval": "gives b-values for no volume beside it",
}


def read_item(source: Source) -> Item:
    try:
        with blaming(source.path), source.open() as stream:
            head = stream.read(HEAD_BYTES)
            if is_dicom(head):
                header = read_header(stream, head, source.size)
                return read_image(source, header, stream)
            return _other_item(source, head)
    except InputError as error:
        return Skipped(source.path, error.cause)


def _other_item(source: Source, head: bytes) -> Item:
    name = source.name.lower()
    suffix = Path(name).suffix
    if name.startswith("._") or name in (".ds_store", "thumbs.db", "desktop.ini"):
        raise Unreadable("is a file that the operating system left")
    if not head:
        raise Unreadable("is empty")
    if name.endswith(volumes.SUFFIXES):
        return volumes.read_volume_file(source)
    if head.startswith(_STILLS + _TIFF) and suffix not in _KINDS:
        from study.reading.stills import read_still

        return read_still(source, tiff=head.startswith(_TIFF))
    movie = head[4:8] in _MOVIE_BOXES or head[8:12] == b"AVI " or head.startswith(_OTHER_VIDEO)
    if movie and suffix not in _KINDS:
        return read_video(Video(source, ((0, source.size),)), source.digest())
    raise Unreadable(_KINDS.get(suffix, PROGRAM if head[:2] == b"MZ" else "is not an image"))
