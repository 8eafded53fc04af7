"""The files under some paths, in folders and in zip archives alike. Nothing is unpacked to disk."""

import hashlib
import io
import os
import shutil
import stat
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from study.errors import InputError
from study.reading import limits
from study.reading.limits import Unreadable, refuse_over
from study.series import Skipped

_WHOLLY_HASHED_BYTES = 64 * limits.MEGABYTE
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype", "META-INF/MANIFEST.MF"}


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turns whatever a damaged file makes a library raise into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except Unreadable as error:
        raise InputError(path, str(error)) from error
    except Exception as error:
        detail = getattr(error, "strerror", None) or " ".join(str(error).split())[:160]
        raise InputError(path, f"cannot be read ({detail or type(error).__name__})") from error


@dataclass(frozen=True, slots=True)
class Source:
    """A file on disk, or a member of an archive that is."""

    file: str
    stamp: tuple[int, int]
    """The size and time of change that `file` had when it was found."""
    size: int
    members: tuple[str, ...] = ()
    archive: "_Archive | None" = field(default=None, compare=False)

    @property
    def path(self) -> str:
        return "/".join((self.file, *(name.replace("\\", "/") for name in self.members)))

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def folder(self) -> str:
        return str(Path(self.path).parent)

    def open(self) -> IO[bytes]:
        if self.archive:
            return self.archive.open(self.members[-1])
        stream = open(self.file, "rb")  # noqa: PTH123, SIM115
        # Another disc in the drive puts another patient's images at the same path.
        if _stamp(os.fstat(stream.fileno())) != self.stamp:
            stream.close()
            raise Unreadable("has changed since it was opened")
        return stream

    def read(self, start: int, size: int) -> bytes:
        if self.archive and self.size <= limits.BYTES_IN_MEMORY:
            return self.archive.unpack(self.members[-1])[start : start + size]
        with self.open() as stream:
            stream.seek(start)
            return stream.read(size)

    def save(self, path: Path) -> None:
        with blaming(self.path):
            stream = self.open()
        with stream, path.open("wb") as out:
            shutil.copyfileobj(stream, out)

    def digest(self) -> str:
        """Of the content; of evenly spread samples of it where it is as long as a video."""
        digest = hashlib.sha256(str(self.size).encode())
        block = 64 * 1024
        step = block if self.size <= _WHOLLY_HASHED_BYTES else self.size // 256
        with self.open() as stream:
            for start in range(0, self.size, step):
                stream.seek(start)
                digest.update(stream.read(block))
        return digest.hexdigest()[:32]

    def __reduce__(self) -> tuple[Any, ...]:
        return _found_again, (self.file, self.stamp, self.size, self.members)


def key_of(*parts: object) -> str:
    """A key that holds no patient data and is safe as a file name."""
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class _Archive:
    def __init__(self, source: Source) -> None:
        self._stream = io.BytesIO(source.read(0, source.size)) if source.members else source.open()
        # The public interface has no way to count members short of listing them all.
        end = zipfile._EndRecData(self._stream)  # type: ignore[attr-defined]
        if not end:
            raise Unreadable("is a damaged or incomplete zip archive")
        refuse_over(limits.FILES, max(end[4], end[5] // 400), "files")
        self.zip = zipfile.ZipFile(self._stream)
        self._last = ("", b"")

    def __del__(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()

    def open(self, member: str) -> IO[bytes]:
        info = self.zip.getinfo(member)
        if info.flag_bits & 1:
            raise Unreadable("is protected by a password; unpack the archive first")
        # The other methods unpack without bound however little is asked of them.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("is packed by an uncommon method; unpack the archive first")
        return self.zip.open(info)

    def unpack(self, member: str) -> bytes:
        """The last member is kept, since the frames of one file are read one after another."""
        name, data = self._last
        if name != member:
            with self.open(member) as stream:
                data = stream.read(self.zip.getinfo(member).file_size)
            self._last = member, data
        return data


@lru_cache(maxsize=limits.ARCHIVE_DEPTH)
def _archive_again(file: str, stamp: tuple[int, int], members: tuple[str, ...]) -> _Archive:
    size = stamp[0]
    if members:
        size = _archive_again(file, stamp, members[:-1]).zip.getinfo(members[-1]).file_size
    return _Archive(_found_again(file, stamp, size, members))


def _found_again(file: str, stamp: tuple[int, int], size: int, members: tuple[str, ...]) -> Source:
    """A source as the decoder's process sees it."""
    archive = _archive_again(file, stamp, members[:-1]) if members else None
    return Source(file, stamp, size, members, archive)


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def source_at(file: str) -> Source | Skipped:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError as error:
        return Skipped(file, f"cannot be read ({error.strerror})")
    if not stat.S_ISREG(status.st_mode):
        return Skipped(file, "is not an ordinary file")
    return Source(file, _stamp(status), status.st_size)


@dataclass(frozen=True)
class Folder:
    path: str
    files: list[str]
    has_folders: bool


def folders_under(root: str) -> Iterator[Folder | Skipped]:
    """Links are followed, but no folder is entered twice."""
    waiting, seen = [root], set()
    while waiting:
        path = waiting.pop()
        real = os.path.realpath(path)
        if real in seen:
            yield Skipped(path, "links to a folder that was read already")
            continue
        seen.add(real)
        files: list[str] = []
        folders: list[str] = []
        try:
            with os.scandir(path) as entries:
                for entry in entries:
                    linked = entry.is_symlink()
                    is_folder = Path(entry.path).is_dir() if linked else entry.is_dir()
                    (folders if is_folder else files).append(entry.path)
        except OSError as error:
            yield Skipped(path, f"cannot be read ({error.strerror})")
            continue
        waiting += sorted(folders, reverse=True)
        yield Folder(path, sorted(files), bool(folders))


def sources_under(path: str) -> list[Source | Skipped]:
    """The files of a folder or an archive, or the one that was named."""
    if not Path(path).is_dir():
        return list(with_archives_opened([source_at(path)], named=True))
    files: list[str] = []
    skipped = []
    with blaming(path):
        for folder in folders_under(path):
            if isinstance(folder, Skipped):
                skipped.append(folder)
            else:
                files += folder.files
                refuse_over(limits.FILES, len(files), "files")
    return [*with_archives_opened(map(source_at, files)), *skipped]


def with_archives_opened(
    found: Iterable[Source | Skipped], *, named: bool = False
) -> Iterator[Source | Skipped]:
    """A file that the user `named` is an archive if it begins as one, whatever it is called."""
    for source in found:
        if isinstance(source, Skipped) or not (_is_archive(source) or (named and _is_zip(source))):
            yield source
            continue
        try:
            with blaming(source.path):
                members = _Unpacking().members(source)
        except InputError as error:
            yield Skipped(source.path, error.cause)
        else:
            yield from members or [Skipped(source.path, "is an empty archive")]


def _is_archive(source: Source) -> bool:
    return (source.members[-1] if source.members else source.file).lower().endswith(".zip")


def _is_zip(source: Source) -> bool:
    with blaming(source.path):
        return source.read(0, 4) == b"PK\3\4"


def holder_of(sources: Iterable[Source]) -> str:
    """The archive or the innermost folder that holds them all."""
    return common_folder(
        {one.file if one.members else os.path.dirname(one.file) for one in sources}  # noqa: PTH120
    )


def common_folder(paths: Collection[str]) -> str:
    try:
        return os.path.commonpath(list(paths)) or os.curdir
    except ValueError:  # on different drives, or some relative and some not
        return min(paths) or os.curdir


class _Unpacking:
    """Counts what one archive holds, with the archives inside it, against the limits."""

    def __init__(self) -> None:
        self._files = self._unpacked = self._held = 0

    def members(self, source: Source) -> list[Source | Skipped]:
        refuse_over(limits.ARCHIVE_DEPTH, len(source.members) + 1, "archives inside one another")
        try:
            with blaming(source.path):
                archive = _Archive(source)
        except InputError as error:
            return [Skipped(source.path, error.cause)]
        listed = [info for info in archive.zip.infolist() if not info.is_dir()]
        infos = {info.filename: info for info in listed}
        if _OFFICE_MEMBERS & infos.keys():
            return [Skipped(source.path, "is a document or a program")]
        self._files += len(infos)
        self._unpacked += sum(info.file_size for info in infos.values())
        refuse_over(limits.FILES, self._files, "files")
        refuse_over(limits.UNPACKED_ARCHIVE_BYTES, self._unpacked, "bytes when unpacked")
        found: list[Source | Skipped] = [
            Skipped(f"{source.path}/{info.filename}", "is replaced by a later file of that name")
            for info in listed
            if infos[info.filename] is not info
        ]
        for name, info in sorted(infos.items()):
            refuse_over(limits.UNPACKED_FILE_BYTES, info.file_size, "bytes in one unpacked file")
            member = Source(
                source.file, source.stamp, info.file_size, (*source.members, name), archive
            )
            if _is_archive(member):
                self._held += member.size
                refuse_over(limits.BYTES_IN_MEMORY, self._held, "bytes of archives inside it")
                found += self.members(member)
            else:
                found.append(member)
        return found
