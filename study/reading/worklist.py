"""Lists the studies under a folder of many patients, reading as little of each as will do."""

import json
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from study.errors import InputError
from study.progress import Progress, silent
from study.reading.dicom import tags
from study.reading.dicom.examination import examination_of
from study.reading.dicom.header import is_dicom, read_header
from study.reading.dicom.image import DicomImage
from study.reading.dicom.study import roles_among
from study.reading.gathering import viewers_among
from study.reading.items import HEAD_BYTES, PROGRAM, read_item
from study.reading.loose import loose_study
from study.reading.sources import (
    Folder,
    Source,
    blaming,
    common_folder,
    folders_under,
    holder_of,
    key_of,
    source_at,
    with_archives_opened,
)
from study.reading.volumes import VolumeFile, stem_of
from study.series import Clip, Patient, Role, Skipped, Study

_CACHE_VERSION = 3
_AFTER_IDENTITY = tags.SERIES_UID.number + 1


@dataclass(frozen=True, kw_only=True)
class Listing:
    key: str
    source: str
    patient: Patient
    examined: date | None
    description: str
    accession: str
    roles: frozenset[Role]
    paths: tuple[str, ...]
    """What to open for this study. An archive may hold others too."""
    loose: bool = False
    """Not DICOM: a folder with the same content has the same key, but is listed by itself."""

    stills_alone: bool = False

    @property
    def row(self) -> str:
        return key_of(self.key, self.source) if self.loose else self.key

    @classmethod
    def of(cls, study: Study, paths: Sequence[str | os.PathLike[str]]) -> "Listing":
        return cls(
            key=study.key,
            source=study.source,
            patient=study.patient,
            examined=study.examined,
            description=study.description,
            accession=study.accession,
            roles=frozenset(
                [one.role for one in study.series] + [Role.ENDOSCOPY] * bool(study.clips)
            ),
            paths=tuple(map(str, paths)),
        )


def scan_folder(
    root: Path,
    cache: Path | None = None,
    progress: Progress = silent,
    skipped: list[Skipped] | None = None,
) -> Iterator[Listing]:
    """A listing replaces any earlier one of its `row`. Files not read are added to `skipped`."""
    if not root.is_dir():
        raise InputError(root, "is not a folder")
    skipped = [] if skipped is None else skipped
    known = _load(cache)
    scanned: dict[str, Any] = {}
    listed: dict[str, Listing] = {}
    of_dicom: list[str] = []
    doubtful: dict[str, Listing] = {}
    """Stills that may be a viewer's logos, which only the rest of the disc can tell."""

    def tick() -> None:
        progress("Scanning", len(listed), 0)

    try:
        for folder in folders_under(str(root)):
            if isinstance(folder, Skipped):
                skipped.append(folder)
                continue
            for name, part in _parts(folder):
                tick()
                found = [source_at(file) for file in part.files]
                stamps = [one.stamp if isinstance(one, Source) else None for one in found]
                signature = key_of(part, stamps)
                entry = known.get(name)
                if not entry or entry[0] != signature:
                    listings, unread, folders = _scan(part, found, tick)
                    entry = [
                        signature,
                        [*map(_to_json, listings)],
                        [[s.path, s.reason] for s in unread],
                        folders,
                    ]
                scanned[name] = entry
                skipped += [Skipped(*pair) for pair in entry[2]]
                of_dicom += entry[3]
                for listing in map(_from_json, entry[1]):
                    if listing.stills_alone and viewers_among([listing.source], (), skipped):
                        doubtful[listing.source] = listing
                        continue
                    if earlier := listed.get(listing.row):
                        listing = _merged(earlier, listing)
                    listed[listing.row] = listing
                    yield listing
        artwork = viewers_among(doubtful, of_dicom, skipped) if of_dicom else set()
        skipped += [Skipped(folder, PROGRAM) for folder in sorted(artwork)]
        yield from (listing for folder, listing in doubtful.items() if folder not in artwork)
        # Patients whose folders are gone leave the cache too.
        inside = os.path.join(root, "")  # noqa: PTH118
        updated = {
            k: v for k, v in known.items() if not f"{k}{os.sep}".startswith(inside)
        } | scanned
    except BaseException:
        _store(cache, known | scanned, known)
        raise
    _store(cache, updated, known)


def _parts(folder: Folder) -> Iterator[tuple[str, Folder]]:
    """Each archive is listed and remembered by itself, since one often holds one patient."""
    archives = [file for file in folder.files if file.lower().endswith(".zip")]
    if len(archives) < len(folder.files):
        rest = [file for file in folder.files if not file.lower().endswith(".zip")]
        yield folder.path, Folder(folder.path, rest, folder.has_folders or bool(archives))
    for archive in archives:
        yield archive, Folder(archive, [archive], has_folders=False)


def _scan(
    folder: Folder, found: list[Source | Skipped], tick: Callable[[], None]
) -> tuple[list[Listing], list[Skipped], list[str]]:
    """The studies, the files that were not read, and the folders that hold DICOM."""
    skipped: list[Skipped] = []
    samples: dict[tuple[str, ...], DicomImage] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    sources: dict[str, list[Source]] = defaultdict(list)
    loose: dict[str, list[tuple[Source, VolumeFile | Clip]]] = defaultdict(list)
    b_files = {}
    for source in with_archives_opened(found):
        tick()
        if isinstance(source, Skipped):
            skipped.append(source)
            continue
        if source.path.lower().endswith(".bval"):
            b_files[stem_of(source.path)] = source
            continue
        kind = _kind_of_dicom(source)
        item = samples.get(kind) or read_item(source)
        if isinstance(item, Skipped):
            skipped.append(item)
        elif isinstance(item, DicomImage):
            samples[kind or (item.examination.key,)] = item
            counts[kind] += 1
            sources[item.examination.key].append(source)
        else:
            loose[source.folder].append((source, item))
    studies = []
    for key, of_study in sources.items():
        images = {image: counts[kind] for kind, image in samples.items() if kind[0] == key}
        listing = Listing.of(next(iter(images)).examination, ())
        studies.append(
            (replace(listing, source=holder_of(of_study), roles=roles_among(images)), of_study)
        )
    for holder, pairs in loose.items():
        try:
            study, _ = loose_study(holder, [item for _, item in pairs], b_files)
        except InputError as error:
            skipped.append(Skipped(error.source, error.cause))
        else:
            stills = not study.series and not any(c.frames_per_second for c in study.clips)
            listing = replace(Listing.of(study, ()), loose=True, stills_alone=stills)
            studies.append((listing, [source for source, _ in pairs]))
    alone = len(studies) == 1 and not folder.has_folders
    listings = [
        replace(
            listing,
            paths=(folder.path,) if alone else tuple(dict.fromkeys(s.file for s in of_study)),
        )
        for listing, of_study in studies
    ]
    return listings, skipped, [*{one.folder for each in sources.values() for one in each}]


def _kind_of_dicom(source: Source) -> tuple[str, ...]:
    """The study's key first. One file of each kind is read in full, and stands for the others."""
    with suppress(InputError), blaming(source.path), source.open() as stream:
        head = stream.read(HEAD_BYTES // 2)
        if is_dicom(head):
            elements = read_header(stream, head, source.size, _AFTER_IDENTITY).elements
            codes = map(elements.code, (tags.SERIES_UID, tags.IMAGE_TYPE, tags.SOP_CLASS))
            return examination_of(elements).key, *codes
    return ()


def _merged(earlier: Listing, later: Listing) -> Listing:
    return replace(
        earlier,
        source=common_folder([earlier.source, later.source]),
        roles=earlier.roles | later.roles,
        paths=earlier.paths + later.paths,
    )


def _to_json(listing: Listing) -> dict[str, Any]:
    patient = asdict(listing.patient) | {"birth_date": _day(listing.patient.birth_date)}
    changed = {
        "patient": patient,
        "examined": _day(listing.examined),
        "roles": sorted(listing.roles),
    }
    return vars(listing) | changed | {"paths": list(listing.paths)}


def _from_json(stored: dict[str, Any]) -> Listing:
    born, examined = stored["patient"]["birth_date"], stored["examined"]
    changed: dict[str, Any] = {
        "patient": Patient(**stored["patient"] | {"birth_date": born and date.fromordinal(born)}),
        "examined": examined and date.fromordinal(examined),
        "roles": frozenset(map(Role, stored["roles"])),
        "paths": tuple(stored["paths"]),
    }
    return Listing(**stored | changed)


def _day(day: date | None) -> int | None:
    return day.toordinal() if day else None


def _load(cache: Path | None) -> dict[str, Any]:
    """A cache that cannot be used is simply made again."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        if cache and (stored := json.loads(cache.read_bytes()))["version"] == _CACHE_VERSION:
            return dict(stored["folders"])
    return {}


def _store(cache: Path | None, folders: dict[str, Any], before: dict[str, Any]) -> None:
    if not cache or folders == before:
        return
    with suppress(OSError), tempfile.TemporaryDirectory(dir=cache.parent) as private:
        draft = Path(private, "cache")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps({"version": _CACHE_VERSION, "folders": folders}))
        draft.replace(cache)
