"""The DICOM files of one examination as a study."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from study.reading import limits
from study.reading.adc import as_adc
from study.reading.choosing import complete, with_choices
from study.reading.dicom.image import DicomImage, Slice
from study.reading.dicom.roles import Context, is_calculated, verdict_on
from study.reading.dicom.stacks import Stack, stacks_of
from study.reading.diffusion import averaged_note, geometric_mean, join_diffusion_sets
from study.reading.geometry import UNPLACED_NOTE, gap_notes
from study.reading.lazy import read_by_slice
from study.reading.limits import Unreadable
from study.reading.names import Named, kinds_named
from study.reading.sources import blaming, key_of
from study.reading.video import Video, read_video
from study.series import Clip, Role, Series, Skipped, SourceImage, Study
from study.volume import Values

_UNMARKED_B0 = ("CANON", "TOSHIBA")
_SMALL_FIELD_MM = 300
_SINGLE_SHOT = re.compile(r"(?i)haste|ssfse|(?<![a-z])ssh|h2d1")


def dicom_study(holder: str, images: Sequence[DicomImage]) -> tuple[Study, list[Skipped]]:
    images = sorted(
        images, key=lambda i: (i.instance.series_order, i.instance.number, i.instance.uid)
    )
    images, skipped = _without_copies(images)
    by_series: dict[str, list[Slice]] = defaultdict(list)
    for image in images:
        for one in image.slices:
            by_series[image.instance.series_uid].append(one)
    marked = any(one.b_value for slices in by_series.values() for one in slices)
    scans = [
        stacks_of(slices, marked and slices[0].acquisition.maker.startswith(_UNMARKED_B0))
        for slices in by_series.values()
    ]
    stacks = {}
    for stack, context, family, start in _in_context(scans):
        try:
            limits.check_size(*stack.grid.shape)
        except Unreadable as error:
            skipped += [Skipped(file, f"its series {error}") for file in _files(stack)]
        else:
            stacks[_series(stack, context, family, start)] = stack
    by_key = {series.key: stack for series, stack in stacks.items()}
    study = replace(
        max(images, key=lambda image: image.examination.patient.age is not None).examination,
        source=holder,
        series=tuple(join_diffusion_sets(list(stacks))),
        clips=tuple(_clip(image) for image in images if not image.slices),
    )
    return with_choices(study, partial(_pick, by_key)), skipped


def roles_among(samples: Mapping[DicomImage, int]) -> frozenset[Role]:
    """The roles in a study, judged by one file of each kind and how many there are of it."""
    roles = set()
    for image, count in samples.items():
        for one in image.slices[:: max(1, len(image.slices) - 1)]:
            slices = count * len(image.slices)
            context = Context(b_value=one.b_value, slices=slices, thickness=one.thickness)
            roles.add(verdict_on(one.acquisition, context).role)
        if not image.slices:
            roles.add(Role.ENDOSCOPY)
    return frozenset(roles)


def _without_copies(images: Sequence[DicomImage]) -> tuple[list[DicomImage], list[Skipped]]:
    """The UID alone is not trusted, since some anonymisers give every file the same."""
    kept: dict[object, DicomImage] = {}
    skipped = []
    for image in images:
        identity: object = _content_key(image)
        if image.slices and image.instance.uid:
            first = image.slices[0]
            identity = (
                image.instance,
                first.position,
                first.acquisition,
                first.b_value,
                first.seconds,
            )
        if identity in kept:
            original = kept[identity].encoding.source.path
            skipped.append(Skipped(image.encoding.source.path, f"is a copy of {original}"))
        else:
            kept[identity] = image
    return list(kept.values()), skipped


def _content_key(image: DicomImage) -> str:
    if image.instance.uid:
        return "" if image.slices else key_of(image.instance.uid, image.instance.number)
    with blaming(image.encoding.source.path):
        return image.encoding.source.digest()


def _in_context(scans: list[list[Stack]]) -> Iterator[tuple[Stack, Context, str, Slice | None]]:
    """Each stack with what its neighbours tell of it, its family, and that family's first slice."""

    def protocol(stack: Stack) -> tuple[object, ...]:
        """Equal for the phases of a dynamic scan, also where each is a series of its own."""
        first = stack.first
        acquisition = first.acquisition._replace(description="", units=())
        subtracted = "sub" in first.acquisition.description.lower()
        return (
            acquisition,
            subtracted,
            first.size,
            first.spacing,
            stack.name[6:8],
            first.image.frame_of_reference,
        )

    repeats: dict[object, list[Stack]] = defaultdict(list)
    for stack in (stack for stacks in scans for stack in stacks):
        repeats[str(protocol(stack)) if stack.placed else stack].append(stack)
    phases_of = {stack: group for group in repeats.values() for stack in group}
    for stacks in scans:
        planes = Counter(stack.grid.plane for stack in stacks if stack.placed)
        b_values = len({stack.b_value for stack in stacks} - {None})
        for stack in stacks:
            phases = phases_of[stack]
            if stack.phases > 1:
                phases = [one for one in phases if one in stacks]
            context = Context(
                b_value=stack.b_value,
                b_values=b_values,
                slices=stack.grid.shape[0],
                thickness=stack.first.thickness,
                planes=len(planes),
                phases=len(phases),
            )
            yield stack, context, _key(phases[0]), phases[0].first if len(phases) > 1 else None


def _key(stack: Stack) -> str:
    return key_of(stack.first.image.series_uid, *stack.name)


def _files(stack: Stack) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one.encoding.source.path for one in stack.slices()))


def _series(stack: Stack, context: Context, family: str, start: Slice | None) -> Series:
    first, middle = stack.first, stack.layers[len(stack.layers) // 2][0]
    acquisition = first.acquisition
    verdict = verdict_on(acquisition, context)
    notes = gap_notes(stack.grid) if stack.placed else [UNPLACED_NOTE]
    description = acquisition.description or f"Series {first.image.series_order[2]:g}"
    if stack.phases > 1:
        description += f", {'phase' if verdict.role is Role.DCE else 'volume'} {stack.phase + 1}"
    counts = sorted({len(layer) for layer in stack.layers})
    if counts[-1] > 1:
        notes.append(averaged_note(counts[-1]))
        if counts[0] < counts[-1]:
            notes.append(f"Some slices have only {counts[0]} of them")
    diffusion = verdict.role is Role.DWI
    calculated = diffusion and is_calculated(acquisition)
    if calculated:
        notes.append("Computed by the scanner, not acquired")
    if diffusion:
        family = key_of(first.image.series_uid, *stack.name[:4], *stack.name[6:8])
        if stack.b_value is None:
            notes.append("The b-value is unknown")
    series = Series(
        key=_key(stack),
        description=description,
        role=verdict.role,
        role_reason=verdict.reason,
        barred=verdict.barred,
        grid=stack.grid,
        source=first.image.series_uid,
        files=_files(stack),
        b_value=stack.b_value if diffusion else None,
        unit="HU" if acquisition.modality == "CT" else "",
        stated_units=acquisition.units,
        calibrated=stack.placed,
        frame_of_reference=first.image.frame_of_reference,
        body_part=first.image.body_part,
        window=middle.mapping.window if counts[-1] == 1 else None,
        inverted=first.image.inverted,
        family=family if diffusion or verdict.role is Role.DCE or stack.phases > 1 else "",
        seconds=_seconds_between(start, first) if start and verdict.role is Role.DCE else None,
        computed=calculated,
        notes=tuple(notes),
        source_images=tuple(_source_image(layer[0]) for layer in stack.layers),
        **read_by_slice(
            stack.grid.shape, lambda i: _values(stack.layers[i]), partial(_all_values, stack)
        ),
    )
    return as_adc(series) if verdict.role is Role.ADC else series


def _seconds_between(start: Slice, later: Slice) -> float | None:
    """GE gives every phase the time of the scan's start, and its delay as the trigger time."""
    if later.seconds is not None and start.seconds is not None and later.seconds != start.seconds:
        return round(later.seconds - start.seconds, 3)
    if later.trigger_ms is not None and start.trigger_ms is not None:
        return (later.trigger_ms - start.trigger_ms) / 1000
    return 0.0 if later is start and start.seconds is not None else None


def _source_image(one: Slice) -> SourceImage:
    return SourceImage(one.encoding.header, one.frame + 1 if one.encoding.shape[0] > 1 else None)


def _values(layer: list[Slice]) -> Values:
    images = []
    for one in layer:
        (top, left), (rows, columns) = one.corner, one.size
        stored = one.encoding.stored(one.frame)[top : top + rows, left : left + columns]
        images.append(one.mapping.apply(stored))
    return geometric_mean(images)


def _all_values(stack: Stack) -> Iterator[Values]:
    if stack.first.encoding.dtype or len(stack.layers) < 64:
        yield from map(_values, stack.layers)
    else:
        with ThreadPoolExecutor(2) as decoders:
            yield from decoders.map(_values, stack.layers)


def _clip(image: DicomImage) -> Clip:
    encoding, key = image.encoding, _content_key(image)
    source_image = SourceImage(encoding.header)
    if image.video:
        with blaming(encoding.source.path):
            video = Video(encoding.source, image.video)
            return read_video(video, key, encoding.shape[0], image.rate, source_image)
    return Clip(
        key=key,
        file=encoding.source.path,
        read=encoding.picture,
        shape=encoding.shape,
        frames_per_second=image.rate,
        source_image=source_image,
        save=encoding.source.save,
    )


def _pick(stacks: dict[str, Stack], candidates: Sequence[Series]) -> Series | None:
    """The last complete one of those that are best for reading the bladder wall."""

    def merit(series: Series) -> tuple[bool, ...]:
        acquisition = stacks[series.key].first.acquisition
        if series.role is not Role.T2:
            return ()
        return (
            series.grid.shape[0] > 3,
            "DERIVED" not in acquisition.image_type,
            "FS" not in acquisition.technique
            and Named.FAT_SUPPRESSED not in kinds_named(acquisition.description),
            not _SINGLE_SHOT.search(f"{acquisition.sequence_name} {acquisition.description}"),
            min(series.grid.spacing[1:] * series.grid.shape[1:]) <= _SMALL_FIELD_MM,
        )

    # Of several volumes with no b-value, nothing tells which is the weighted one.
    known = [
        s for s in candidates if s.role is not Role.DWI or s.b_value or stacks[s.key].phases == 1
    ]
    best = max(map(merit, known), default=())
    return next(reversed(complete([one for one in known if merit(one) == best])), None)
