"""The DICOM files of one examination as a study."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from study.reading import limits
from study.reading.choosing import complete, with_choices
from study.reading.dicom.image import DicomImage, Slice
from study.reading.dicom.roles import Context, is_diffusion, verdict_on
from study.reading.dicom.series import series_of
from study.reading.dicom.stacks import Stack, stacks_of
from study.reading.diffusion import join_diffusion_sets
from study.reading.limits import Unreadable
from study.reading.names import Named, kinds_named
from study.reading.sources import blaming, key_of
from study.reading.video import Video, read_video
from study.series import Clip, Role, Series, Skipped, SourceImage, Study

_SMALL_FIELD_MM = 300
_SINGLE_SHOT = re.compile(r"(?i)haste|ssfse|(?<![a-z])ssh|h2d1")


def dicom_study(holder: str, images: Sequence[DicomImage]) -> tuple[Study, list[Skipped]]:
    images, skipped = _without_copies(images)
    images.sort(key=lambda i: (i.instance.series_order, i.instance.number, i.instance.uid))
    by_series: dict[str, list[Slice]] = defaultdict(list)
    for image in images:
        for one in image.slices:
            by_series[image.instance.series_uid].append(one)
    scans: list[list[Stack]] = []
    for stacks in stacks_of(list(by_series.values())):
        scans.append([])
        for stack in stacks:
            try:
                limits.check_size(*stack.grid.shape)
                scans[-1].append(stack)
            except Unreadable as error:
                skipped += [Skipped(file, f"its series {error}") for file in stack.files]
    pairs = list(series_of(scans))
    study = replace(
        max(images, key=lambda image: image.examination.patient.age is not None).examination,
        source=holder,
        series=tuple(join_diffusion_sets([series for series, _ in pairs])),
        clips=tuple(_clip(image) for image in images if not image.slices),
    )
    return with_choices(study, partial(_pick, {stack.key: stack for _, stack in pairs})), skipped


def roles_among(samples: Mapping[DicomImage, int]) -> frozenset[Role]:
    """The roles in a study, judged by one file of each kind and how many there are of it."""
    roles = set()
    for image, count in samples.items():
        for one in image.slices[:: max(1, len(image.slices) - 1)]:
            slices = count * len(image.slices)
            b_value = one.b_value if is_diffusion(one.acquisition, one.b_value) else None
            context = Context(b_value=b_value, slices=slices, thickness=one.thickness)
            roles.add(verdict_on(one.acquisition, context).role)
        if not image.slices:
            roles.add(Role.ENDOSCOPY)
    return frozenset(roles)


def _without_copies(images: Sequence[DicomImage]) -> tuple[list[DicomImage], list[Skipped]]:
    """The UID alone is not trusted, since some anonymisers give every file the same."""
    kept: dict[object, DicomImage] = {}
    skipped = []
    for image in images:
        places = [(s.position, s.acquisition, s.b_value, s.moment()) for s in image.slices[:1]]
        identity = _key(image), image.instance, *places
        if identity in kept:
            original = kept[identity].encoding.source.path
            skipped.append(Skipped(image.encoding.source.path, f"is a copy of {original}"))
        else:
            kept[identity] = image
    return list(kept.values()), skipped


def _key(image: DicomImage) -> str:
    source = image.encoding.source
    if image.instance.uid:
        return key_of(image.instance.uid, image.instance.number)
    with blaming(source.path):
        return source.digest()


def _clip(image: DicomImage) -> Clip:
    encoding, key = image.encoding, _key(image)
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
