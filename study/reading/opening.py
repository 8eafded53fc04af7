"""From paths to studies, with every file either in a series or in the list of those skipped."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from study.errors import InputError
from study.progress import Progress, silent
from study.reading.dicom.image import DicomImage
from study.reading.dicom.study import dicom_study
from study.reading.gathering import Found, gather
from study.reading.loose import loose_study
from study.reading.sources import holder_of
from study.series import Clip, Opened, Series, Skipped, Study

Paths = Sequence[str | os.PathLike[str]]

_STUDIES_DECODED_AHEAD = 4


def open_paths(paths: Paths, progress: Progress = silent, *, thorough: bool = False) -> Opened:
    """Raises `InputError` where nothing can be used.

    Damage inside the pixels shows only on decoding them. Those of the chosen series are decoded
    now, unless the studies are many; `thorough` decodes every series.
    """
    opening = _Opening(paths, progress, thorough)
    return opening.finished(opening.studies(opening.found))


def open_one(paths: Paths, progress: Progress = silent) -> Opened:
    """One study. Paths that hold nothing but one folder's loose images are added to it."""
    opening = _Opening(paths, progress, thorough=False)
    folders = Counter(path for path, _ in {(f.argument, f.source.folder) for f in opening.found})
    others = {found.argument for found in opening.found if not isinstance(found.item, Clip)}
    others |= {path for path, count in folders.items() if count > 1}
    studies = opening.studies([found for found in opening.found if found.argument in others])
    if len(studies) > 1:
        raise InputError(
            ", ".join(opening.paths),
            f"holds {len(studies)} studies where one is needed; name one, "
            "with any cystoscopy images after it, or use `vesica batch`",
        )
    frames = opening.study([found for found in opening.found if found.argument not in others])
    if frames and studies:
        clips = {clip.key: clip for clip in (*studies[0].clips, *frames.clips)}
        studies = [replace(studies[0], clips=tuple(clips.values()))]
    return opening.finished(studies or ([frames] if frames else []))


class _Opening:
    def __init__(self, paths: Paths, progress: Progress, thorough: bool) -> None:
        self.paths = list(dict.fromkeys(str(Path(path)) for path in paths))
        self._progress, self._thorough = progress, thorough
        gathered = gather(self.paths, progress)
        self.found, self._skipped, self._b_files = (
            gathered.found,
            gathered.skipped,
            gathered.b_files,
        )
        packed = {(f.source.file, f.source.folder) for f in self.found if f.source.members}
        self._folders_in_archive = Counter(archive for archive, _ in packed)

    def studies(self, among: list[Found]) -> list[Study]:
        groups: dict[tuple[str, str], list[Found]] = defaultdict(list)
        for found in among:
            if isinstance(found.item, DicomImage):
                groups["examination", found.item.examination.key].append(found)
            elif found.source.path == found.argument:
                groups["named", ""].append(found)
            else:
                groups["folder", found.source.folder].append(found)
        ahead = len(groups) <= _STUDIES_DECODED_AHEAD
        return [study for group in groups.values() if (study := self.study(group, ahead))]

    def study(self, group: list[Found], decode_ahead: bool = False) -> Study | None:
        """The study of those files that turn out to decode, known by the key that it has unread."""
        key = ""
        while group:
            try:
                study, skipped = self._assembled(group)
                key = key or study.key
                damaged = {error.source: error for error in self._damage(study, decode_ahead)}
            except InputError as error:
                damaged = {error.source: error}
            if not damaged:
                self._skipped += skipped
                return replace(study, key=key) if study.series or study.clips else None
            sound = [found for found in group if found.source.path not in damaged]
            if len(sound) == len(group):
                raise next(iter(damaged.values()))
            self._skipped += [Skipped(error.source, error.cause) for error in damaged.values()]
            group = sound
        return None

    def finished(self, studies: list[Study]) -> Opened:
        skipped = sorted(set(self._skipped), key=lambda one: one.path)
        if studies:
            return Opened(tuple(studies), tuple(skipped))
        if len(skipped) == 1:
            raise InputError(skipped[0].path, skipped[0].reason)
        if not skipped:
            raise InputError(", ".join(self.paths), "holds no files")
        telling = max(skipped, key=lambda one: "damaged" in one.reason or "limit" in one.reason)
        raise InputError(
            ", ".join(self.paths),
            f"holds no image that can be read among {len(skipped):,} files "
            f"({Path(telling.path).name} {telling.reason})",
        )

    def _assembled(self, group: list[Found]) -> tuple[Study, list[Skipped]]:
        holder = holder_of(found.source for found in group)
        items = [found.item for found in group]
        if images := [item for item in items if isinstance(item, DicomImage)]:
            return dicom_study(holder, images)
        if self._folders_in_archive[holder] > 1:
            holder = group[0].source.folder
        loose = [item for item in items if not isinstance(item, DicomImage)]
        return loose_study(holder, loose, self._b_files)

    def _damage(self, study: Study, decode_ahead: bool) -> Iterator[InputError]:
        chosen = tuple(study.chosen.values()) if decode_ahead else ()
        checked = study.series if self._thorough else chosen
        for done, series in enumerate(checked):
            self._progress("Reading images", done, len(checked))
            # Reading slice by slice keeps nothing in memory, and finds every damaged file.
            if self._thorough or not _decodes(series):
                yield from _damaged_slices(series)
        for clip in study.clips if self._thorough else ():
            try:
                for index in range(1 if clip.frames_per_second else clip.shape[0]):
                    clip.read(index)
            except InputError as error:
                yield error


def _decodes(series: Series) -> bool:
    try:
        series.read()
    except InputError:
        return False
    return True


def _damaged_slices(series: Series) -> Iterator[InputError]:
    blamed = set()
    for index in range(series.grid.shape[0]):
        try:
            series.read_slice(index)
        except InputError as error:
            if error.source in blamed:
                return
            blamed.add(error.source)
            yield error
