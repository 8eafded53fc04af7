"""Every file under some paths, either read as far as its header or skipped with the reason."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from study.errors import InputError
from study.progress import Progress
from study.reading import limits
from study.reading.dicom.image import DicomImage
from study.reading.items import PROGRAM, read_item
from study.reading.sources import Source, blaming, source_at, sources_under
from study.reading.volumes import SUFFIXES, VolumeFile, stem_of
from study.series import Clip, Skipped


@dataclass(frozen=True)
class Found:
    source: Source
    item: DicomImage | VolumeFile | Clip
    argument: str
    """The path under which it was found."""


@dataclass(frozen=True)
class Gathered:
    found: list[Found]
    skipped: list[Skipped]
    b_files: dict[str, Source]


def gather(paths: Sequence[str], progress: Progress) -> Gathered:
    found: list[Found] = []
    skipped: list[Skipped] = []
    sources: dict[str, tuple[Source, str]] = {}
    for path in paths:
        progress("Finding files", 0, 0)
        if not os.path.lexists(path):
            raise InputError(path, "there is no such file or folder")
        for source in sources_under(path):
            if isinstance(source, Skipped):
                skipped.append(source)
            else:
                sources[source.path] = source, path
        with blaming(path):
            limits.refuse_over(limits.FILES, len(sources), "files")
    for done, (source, argument) in enumerate(sources.values()):
        progress("Reading files", done, len(sources))
        item = read_item(source)
        if isinstance(item, Skipped):
            skipped.append(item)
        else:
            found.append(Found(source, item, argument))

    beside = [source_at(f"{stem_of(p)}.bval") for p in paths if p.lower().endswith(SUFFIXES)]
    stems = {stem_of(one.source.path) for one in found if isinstance(one.item, VolumeFile)}
    b_files = {
        stem_of(source.path): source
        for source in (*beside, *(source for source, _ in sources.values()))
        if isinstance(source, Source) and source.path.lower().endswith(".bval")
        if stem_of(source.path) in stems
    }
    used = {source.path for source in b_files.values()}
    artwork = _artwork(found, skipped)
    return Gathered(
        [one for one in found if one.source.path not in artwork],
        [one for one in skipped if one.path not in used] + [Skipped(p, PROGRAM) for p in artwork],
        b_files,
    )


def _artwork(found: list[Found], skipped: list[Skipped]) -> set[str]:
    """The logos of a disc's viewer and the previews of its web pages are no cystoscopy."""
    discs = {one.argument for one in found if isinstance(one.item, DicomImage)}
    stills = [
        one
        for one in found
        if one.argument in discs and isinstance(one.item, Clip) and not one.item.frames_per_second
    ]
    if not stills:
        return set()
    images = {one.source.folder for one in found if isinstance(one.item, DicomImage)}
    folders = viewers_among({one.source.folder for one in stills}, images, skipped)
    return {one.source.path for one in stills if one.source.folder in folders}


def viewers_among(
    folders: Iterable[str], of_dicom: Iterable[str], skipped: Iterable[Skipped]
) -> set[str]:
    """The folders whose stills belong to a disc's viewer or its web pages."""
    programs = {Path(one.path).parent for one in skipped if one.reason == PROGRAM}
    # A program at the top of the disc says nothing of the folders beside it.
    viewers = programs - {
        top for folder in map(Path, of_dicom) for top in (folder, *folder.parents)
    }
    return {
        folder
        for folder in folders
        if (path := Path(folder)) in programs
        or any(p in viewers or p.name.upper() == "IHE_PDI" for p in (path, *path.parents))
    }
