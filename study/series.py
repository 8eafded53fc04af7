"""A study and what it holds. Pixels are read only when asked for. Needs numpy alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from study.volume import Grid, Rgb, Values, Volume

if TYPE_CHECKING:
    from pydicom import Dataset

Sex = Literal["male", "female"]


class Role(StrEnum):
    ADC = "ADC"
    T2 = "T2"
    DWI = "DWI"
    DCE = "DCE"
    ENDOSCOPY = "endoscopy"
    OTHER = "other"


SEQUENCES = (Role.ADC, Role.T2, Role.DWI)
"""What the MRI network reads, in the order in which it is hung."""


@dataclass(frozen=True, eq=False)
class SourceImage:
    """The DICOM object that a slice or a clip came from."""

    header: "Callable[[], Dataset]"
    """All of it but the pixels, read afresh; raises `InputError`."""
    frame: int | None = None
    """Counted from 1, where the object has several."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """One stack that can be hung: a b-value, echo or phase is a series of its own."""

    key: str
    """Unique in its study, and the same wherever the files are opened from."""
    description: str
    part: str = ""
    """Which phase or echo of a series it is."""
    role: Role
    grid: Grid
    read: Callable[[], Values]
    """Real-world values as stored on `grid`. Cached, safe in any thread; raises `InputError`."""
    read_slice: Callable[[int], Values]
    """One slice of those, without decoding the rest where the format allows."""
    source: str = ""
    """The series' UID, or the file of a volume that is not DICOM."""
    files: tuple[str, ...] = ()
    role_reason: str = ""
    barred: str = ""
    """What it is, if that is something which the network must never get, such as a localiser."""
    b_value: int | None = None
    unit: str = ""
    stated_units: tuple[tuple[str, str], ...] = ()
    """Where the files state a unit for what they store, and their words for it."""
    calibrated: bool = True
    """False where the files give no position or spacing: `grid` then holds no millimetres."""
    frame_of_reference: str = ""
    body_part: str = ""
    window: tuple[float, float] | None = None
    """The lowest and highest value to show, as the files give them; see `window_fitting`."""
    inverted: bool = False
    family: str = ""
    """Shared by the b-values of one diffusion set and by the phases of one dynamic scan."""
    seconds: float | None = None
    """A dynamic phase's time after the first."""
    computed: bool = False
    """Calculated from other images, here or by the scanner, and not acquired at its b-value."""
    notes: tuple[str, ...] = ()
    source_images: tuple[SourceImage, ...] = ()
    """One for each slice; none unless the series is DICOM."""
    unassigned: "Series | None" = None
    """The series as it was opened, where the reader has given it another role."""

    @property
    def label(self) -> str:
        """The description, with what sets this stack apart in its series."""
        b_value = "" if self.b_value is None else f"b{self.b_value}"
        return ", ".join(filter(None, (self.description, self.part, b_value)))

    @classmethod
    def of(cls, volume: Volume, role: Role) -> "Series":
        """A volume that is already in memory."""
        return cls(
            key=role,
            description=role,
            role=role,
            grid=volume.grid,
            read=lambda: volume.values,
            read_slice=lambda index: volume.values[index],
        )

    def volume(self) -> Volume:
        return Volume(self.read(), self.grid)

    def window_fitting(self, sample: Values) -> tuple[float, float] | None:
        """The files' window, unless it would show these values nearly all black, white or grey."""
        if self.window is None:
            return None
        tissue = sample[sample > sample.min()]
        if not tissue.size:
            return self.window
        black, white = self.window
        low, bright, high = (np.percentile(tissue, (1, 75, 99.5)) - black) / (white - black)
        return self.window if bright < 1.25 and min(high, 1) - max(low, 0) > 0.2 else None


@dataclass(frozen=True, eq=False, kw_only=True)
class Clip:
    """A cystoscopy still, a multi-frame image or a video."""

    key: str
    """Unique in its study, and the same wherever the file is opened from."""
    file: str
    read: Callable[[int], Rgb]
    """One frame as upright rows x columns x RGB. Safe in any thread; raises `InputError`."""
    shape: tuple[int, int, int]
    """Frames, rows, columns."""
    frames_per_second: float | None = None
    """None unless this is a video."""
    source_image: SourceImage | None = None
    """None for a loose file, which says nothing of whose it is."""
    save: Callable[[Path], None] | None = None
    """Writes the file as it is to that path, out of an archive too."""


@dataclass(frozen=True)
class Frame:
    clip: Clip
    index: int = 0

    @property
    def key(self) -> str:
        return f"{self.clip.key}#{self.index}"

    def read(self) -> Rgb:
        return self.clip.read(self.index)


@dataclass(frozen=True, kw_only=True)
class Patient:
    """Empty or None wherever the files say nothing."""

    id: str = ""
    name: str = ""
    birth_date: date | None = None
    age: int | None = None
    sex: Sex | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    key: str
    """Tells this examination from every other, wherever it is opened from."""
    source: str
    """The folder or archive that holds it."""
    patient: Patient = Patient()
    examined: date | None = None
    description: str = ""
    accession: str = ""
    series: tuple[Series, ...] = ()
    offered: tuple[Series, ...] = ()
    """Further images to hang, computed if they are asked for: a fitted ADC and a high b-value."""
    chosen: Mapping[Role, Series] = field(default_factory=dict)
    """What the network gets for each of `SEQUENCES`."""
    clips: tuple[Clip, ...] = ()

    @classmethod
    def of(cls, volumes: Mapping[Role, Volume]) -> "Study":
        """Volumes that are already in memory, as a study of nobody."""
        chosen = {role: Series.of(volume, role) for role, volume in volumes.items()}
        return cls(key="", source="", series=tuple(chosen.values()), chosen=chosen)

    def frames(self, per_second: float = 2.0) -> list[Frame]:
        """Every still, and the videos sampled at about this rate."""
        return [
            Frame(clip, index)
            for clip in self.clips
            for index in range(
                0, clip.shape[0], max(1, round((clip.frames_per_second or 0) / per_second))
            )
        ]


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Opened:
    """Everything that was found under some paths."""

    studies: tuple[Study, ...]
    skipped: tuple[Skipped, ...]
