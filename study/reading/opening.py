"""From paths to studies, with every file either in a series or in the list of those skipped."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from study.errors import InputError
from study.progress import Progress, silent
from study.reading import limits
from study.reading.dicom.image import DicomImage
from study.reading.dicom.study import dicom_study
from study.reading.items import PROGRAM, read_item
from study.reading.loose import loose_study
from study.reading.sources import (
    Source,
    blaming,
    source_at,
    sources_under,
    with_archives_opened,
)
from study.reading.volumes import SUFFIXES, VolumeFile, stem_of
from study.series import Clip, Opened, Skipped, Study

Paths = Sequence[str | os.PathLike[str]]

_STUDIES_CHECKED_AHEAD = 4
_NAMED = ""


def open_paths(paths: Paths, progress: Progress = silent, *, thorough: bool = False) -> Opened:
    """Raises `InputError` where nothing can be used.

    Damage inside the pixels shows only on decoding them. Those of the chosen series are decoded
    now, unless the studies are many; `thorough` decodes every series.
    """
    return _Opening(paths, progress, thorough).opened()


def open_one(paths: Paths, progress: Progress = silent) -> Opened:
    """One study, which paths that hold nothing but loose images are added to."""
    opening = _Opening(paths, progress, thorough=False)
    opened = opening.opened(frames_apart=True)
    if len(opened.studies) > 1:
        raise InputError(
            ", ".join(map(os.fspath, paths)),
            f"holds {len(opened.studies)} studies where one is needed; name one, "
            "with any cystoscopy images after it, or use `vesica batch`",
        )
    return opened


@dataclass(frozen=True)
class _Found:
    source: Source
    item: DicomImage | VolumeFile | Clip
    argument: str
    """The path under which it was found."""


class _Opening:
    def __init__(self, paths: Paths, progress: Progress, thorough: bool) -> None:
        self._paths = list(dict.fromkeys(str(Path(path)) for path in paths))
        self._progress, self._thorough = progress, thorough
        self._skipped: list[Skipped] = []
        self._found: list[_Found] = []
        self._b_files: dict[str, Source] = {}
        sources = self._sources()
        for done, (source, argument) in enumerate(sources):
            progress("Reading files", done, len(sources))
            item = read_item(source)
            if isinstance(item, Skipped):
                self._skipped.append(item)
            else:
                self._found.append(_Found(source, item, argument))
        stems = {stem_of(f.source.path) for f in self._found if isinstance(f.item, VolumeFile)}
        used = {source.path for stem, source in self._b_files.items() if stem in stems}
        self._skipped = [one for one in self._skipped if one.path not in used]
        self._leave_out_artwork()

    def _sources(self) -> list[tuple[Source, str]]:
        sources: dict[str, tuple[Source, str]] = {}
        for path in self._paths:
            self._progress("Finding files", 0, 0)
            listed = sources_under(path)
            if listed and isinstance(listed[0], Skipped) and not os.path.lexists(path):
                raise InputError(path, listed[0].reason)
            for source in with_archives_opened(listed):
                if isinstance(source, Skipped):
                    self._skipped.append(source)
                elif source.path not in sources or source.path == path:
                    sources[source.path] = source, path
                if len(sources) > limits.FILES:
                    with blaming(path):
                        limits.refuse_over(limits.FILES, len(sources), "files")
        beside = [
            source_at(f"{stem_of(p)}.bval") for p in self._paths if p.lower().endswith(SUFFIXES)
        ]
        for source in [*beside, *(source for source, _ in sources.values())]:
            if isinstance(source, Source) and source.path.lower().endswith(".bval"):
                self._b_files[stem_of(source.path)] = source
        return list(sources.values())

    def _leave_out_artwork(self) -> None:
        """The logos of a disc's viewer and the previews of its web pages are no cystoscopy."""
        discs = {found.argument for found in self._found if isinstance(found.item, DicomImage)}
        programs = {Path(one.path).parent for one in self._skipped if one.reason == PROGRAM}

        def is_artwork(found: _Found) -> bool:
            if not isinstance(found.item, Clip) or found.argument not in discs:
                return False
            path = Path(found.source.path)
            inside = [p for p in path.parents if p.is_relative_to(found.argument)]
            # A program at the top of the disc says nothing of the folders beside it.
            return path.parent in programs or any(
                p.name.upper() == "IHE_PDI" or (p in programs and p not in tops) for p in inside
            )

        tops = {
            parent
            for folder in {
                f.source.folder for f in self._found if programs and isinstance(f.item, DicomImage)
            }
            for parent in (Path(folder), *Path(folder).parents)
        }
        artwork = {found.source.path for found in self._found if is_artwork(found)}
        self._skipped += [Skipped(path, PROGRAM) for path in artwork]
        self._found = [found for found in self._found if found.source.path not in artwork]

    def opened(self, *, frames_apart: bool = False) -> Opened:
        scans = {found.argument for found in self._found if not isinstance(found.item, Clip)}
        apart = [f for f in self._found if frames_apart and f.argument not in scans]
        groups: dict[tuple[bool, str], list[_Found]] = defaultdict(list)
        for found in self._found:
            if not frames_apart or found.argument in scans:
                groups[_group_of(found)].append(found)
        # Subfolders of frames may be different patients; only the user's naming joins them.
        nested = (
            {f.argument for f in apart if len({*_folders(apart, f.argument)}) > 1}
            if apart
            else set()
        )
        for found in apart:
            if found.argument in nested:
                groups[_group_of(found)].append(found)
        apart = [found for found in apart if found.argument not in nested]
        ahead = len(groups) <= _STUDIES_CHECKED_AHEAD
        studies = [study for group in groups.values() if (study := self._sound_study(group, ahead))]
        if apart and (frames := self._sound_study(apart, ahead=False)):
            host = studies.pop() if studies else replace(frames, clips=())
            studies.append(replace(host, clips=host.clips + frames.clips))
        if not studies:
            raise self._nothing_usable()
        return Opened(tuple(studies), tuple(sorted(self._skipped, key=lambda one: one.path)))

    def _sound_study(self, group: list[_Found], ahead: bool) -> Study | None:
        """The study of those files that turn out to decode."""
        while group:
            try:
                study, skipped = self._study(group)
                damaged = {error.source: error for error in self._damage(study, ahead)}
            except InputError as error:
                damaged = {error.source: error}
            if not damaged:
                self._skipped += skipped
                return study if study.series or study.clips else None
            sound = [found for found in group if found.source.path not in damaged]
            if len(sound) == len(group):
                raise next(iter(damaged.values()))
            self._skipped += [Skipped(error.source, error.cause) for error in damaged.values()]
            group = sound
        return None

    def _study(self, group: list[_Found]) -> tuple[Study, list[Skipped]]:
        holder = holder_of(found.source for found in group)
        items = [found.item for found in group]
        if images := [item for item in items if isinstance(item, DicomImage)]:
            return dicom_study(holder, images)
        loose = [item for item in items if not isinstance(item, DicomImage)]
        first = group[0].source
        if (
            first.members
            and len({f.source.folder for f in self._found if f.source.file == first.file}) > 1
        ):
            holder = first.folder
        return loose_study(holder, loose, self._b_files)

    def _damage(self, study: Study, ahead: bool) -> Iterator[InputError]:
        checked = study.series if self._thorough else tuple(study.chosen.values()) if ahead else ()
        for done, series in enumerate(checked):
            self._progress("Reading images", done, len(checked))
            try:
                if not self._thorough:
                    series.read()
                    continue
            except InputError:
                pass
            for index in range(series.grid.shape[0]):
                try:
                    series.read_slice(index)
                except InputError as error:
                    yield error
                    if len(series.files) == 1:
                        break
        for clip in study.clips if self._thorough else ():
            try:
                clip.read(0)
            except InputError as error:
                yield error

    def _nothing_usable(self) -> InputError:
        if len(self._skipped) == 1:
            return InputError(self._skipped[0].path, self._skipped[0].reason)
        where = ", ".join(self._paths)
        if not self._skipped:
            return InputError(where, "holds no files")
        first = max(self._skipped, key=lambda one: "damaged" in one.reason or "limit" in one.reason)
        return InputError(
            where,
            f"holds no image that can be read among {len(self._skipped):,} files "
            f"({Path(first.path).name} {first.reason})",
        )


def _folders(found: list[_Found], argument: str) -> Iterator[str]:
    return (one.source.folder for one in found if one.argument == argument)


def _group_of(found: _Found) -> tuple[bool, str]:
    if isinstance(found.item, DicomImage):
        return True, found.item.examination.key
    return False, _NAMED if found.source.path == found.argument else found.source.folder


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
