"""One study from the files of a folder that say nothing of whose they are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from study.errors import InputError
from study.reading.choosing import with_choices
from study.reading.diffusion import join_diffusion_sets
from study.reading.sources import Source, key_of
from study.reading.volumes import VolumeFile, read_b_values, series_of, stem_of
from study.series import SEQUENCES, Clip, Role, Series, Skipped, Study


def loose_study(
    holder: str, items: Sequence[VolumeFile | Clip], b_files: Mapping[str, Source]
) -> tuple[Study, list[Skipped]]:
    """`b_files` are the .bval files, by their paths without that ending."""
    series: list[Series] = []
    clips: list[Clip] = []
    skipped: list[Skipped] = []
    first_seen: dict[str, str] = {}
    for item in items:
        if isinstance(item, Clip):
            path, content = item.file, item.key
        else:
            path, content = item.source.path, item.digest + item.source.name.lower()
        if content in first_seen:
            skipped.append(Skipped(path, f"is a copy of {first_seen[content]}"))
            continue
        first_seen[content] = path
        if isinstance(item, Clip):
            clips.append(item)
            continue
        b_values = None
        if b_file := b_files.get(stem_of(path)):
            try:
                b_values = read_b_values(b_file, item.count)
            except InputError as error:
                skipped.append(Skipped(error.source, error.cause))
        series += series_of(item, b_values)
    # A mask or a frame that is added to the folder later must not lose the reader's stored work.
    telling = [one for one in series if one.role in SEQUENCES] or series
    key = key_of(*sorted([one.key for one in telling] or [clip.key for clip in clips]))
    series = join_diffusion_sets(_with_rivals_noted(series))
    study = Study(key=key, source=holder, series=tuple(series), clips=tuple(clips))
    return with_choices(study, _only), skipped


def _only(candidates: Sequence[Series]) -> Series | None:
    return candidates[0] if len(candidates) == 1 else None


def _with_rivals_noted(series: list[Series]) -> list[Series]:
    def kind(one: Series) -> tuple[Role, int | None, object]:
        return one.role, one.b_value, one.grid.plane

    counts = Counter(map(kind, series))
    return [
        replace(
            one,
            notes=(
                *one.notes,
                f"One of {counts[kind(one)]} {one.role} volumes, so none is chosen: "
                "open one by itself, or choose one",
            ),
        )
        if one.role in SEQUENCES and counts[kind(one)] > 1
        else one
        for one in series
    ]
