"""What the reader found, as immutable plain data. The networks' results are never part of it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, TypeVar
from uuid import uuid4

from study.errors import InputError
from study.virads import Categories
from study.volume import Point

VERSION = 1

_Item = TypeVar("_Item", "Measurement", "Lesion", "KeyImage")


def _new_id() -> str:
    return uuid4().hex


class Site(StrEnum):
    ANTERIOR_WALL = "anterior wall"
    DOME = "dome"
    POSTERIOR_WALL = "posterior wall"
    RIGHT_WALL = "right wall"
    LEFT_WALL = "left wall"
    TRIGONE = "trigone"
    RIGHT_ORIFICE = "right ureteric orifice"
    LEFT_ORIFICE = "left ureteric orifice"
    NECK = "bladder neck"
    URETHRA = "urethra"


class Shape(StrEnum):
    RULER = "ruler"
    TWO_AXES = "two axes"
    ELLIPSE = "ellipse"
    FREEHAND = "freehand"


@dataclass(frozen=True)
class Statistics:
    """Of the source values whose pixel centres lie in a region."""

    mean: float
    deviation: float
    minimum: float
    maximum: float
    pixels: int
    unit: str


@dataclass(frozen=True, kw_only=True)
class Measurement:
    id: str = field(default_factory=_new_id)
    shape: Shape
    series_key: str
    points: tuple[Point, ...]
    """On one slice: the ends of each line, opposite corners of an ellipse's box, or an outline."""
    calibrated: bool = True
    """False where lengths and area are in pixels rather than millimetres."""
    lengths: tuple[float, ...] = ()
    """Longest first."""
    area: float | None = None
    statistics: Statistics | None = None
    on_adc: bool = False
    lesion: str | None = None
    """The id of the lesion that it belongs to."""
    earlier_study: str = ""
    """The key of the earlier study that it was drawn on, for comparison."""


@dataclass(frozen=True, kw_only=True)
class Lesion:
    id: str = field(default_factory=_new_id)
    number: int
    """What the reader calls it."""
    series_key: str = ""
    point: Point | None = None
    site: Site | None = None
    categories: Categories = Categories()  # noqa: RUF009 - frozen
    final: int | None = None
    """The overall VI-RADS score as the reader set it."""
    note: str = ""
    from_heatmap: bool = False
    """The reader accepted it from the network's hot spots."""


@dataclass(frozen=True, kw_only=True)
class KeyImage:
    id: str = field(default_factory=_new_id)
    series_key: str
    point: Point
    """On the slice, at the middle of the view."""
    span: float
    """Millimetres across the view's shorter side."""
    window: tuple[float, float]
    lesion: str | None = None
    """The id of the lesion that it belongs to."""


@dataclass(frozen=True, kw_only=True)
class FrameNote:
    frame_key: str
    site: Site | None = None
    kept: bool = False
    """Chosen for the report."""


@dataclass(frozen=True, kw_only=True)
class Findings:
    lesions: tuple[Lesion, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    comparisons: tuple[Measurement, ...] = ()
    """Measurements on an earlier study. They belong to no lesion."""
    key_images: tuple[KeyImage, ...] = ()
    frames: tuple[FrameNote, ...] = ()
    dismissed: tuple[Point, ...] = ()
    """Hot spots that the reader turned down."""
    impression: str = ""

    @property
    def drawn(self) -> tuple[Measurement, ...]:
        return self.measurements + self.comparisons

    def lesion(self, id: str | None) -> Lesion | None:
        return next((lesion for lesion in self.lesions if lesion.id == id), None)

    def measurement(self, id: str | None) -> Measurement | None:
        return next((item for item in self.drawn if item.id == id), None)

    def frame_note(self, frame_key: str) -> FrameNote:
        notes = (note for note in self.frames if note.frame_key == frame_key)
        return next(notes, FrameNote(frame_key=frame_key))

    def size_of(self, lesion: Lesion) -> tuple[float, ...]:
        """Millimetres along the lesion's longest measurement, and across it where measured."""
        own = (item for item in self.measurements if item.lesion == lesion.id)
        return max((item.lengths for item in own if item.calibrated), default=())

    def adc_of(self, lesion: Lesion) -> Statistics | None:
        """Of the lesion's regions on an ADC map, the one with the lowest mean."""
        own = (item for item in self.measurements if item.lesion == lesion.id)
        regions = (item.statistics for item in own if item.on_adc and item.statistics)
        return min(regions, key=lambda region: region.mean, default=None)

    def with_lesion(self, lesion: Lesion) -> "Findings":
        return replace(self, lesions=_put(self.lesions, lesion))

    def without_lesion(self, id: str) -> "Findings":
        """Its measurements and key images stay, belonging to no lesion."""
        return replace(
            self,
            lesions=_drop(self.lesions, id),
            measurements=tuple(
                replace(item, lesion=None) if item.lesion == id else item
                for item in self.measurements
            ),
            key_images=tuple(
                replace(item, lesion=None) if item.lesion == id else item
                for item in self.key_images
            ),
        )

    def with_measurement(self, measurement: Measurement) -> "Findings":
        if measurement.earlier_study:
            apart = replace(measurement, lesion=None)
            return replace(self, comparisons=_put(self.comparisons, apart))
        return replace(self, measurements=_put(self.measurements, measurement))

    def without_measurement(self, id: str) -> "Findings":
        return replace(
            self,
            measurements=_drop(self.measurements, id),
            comparisons=_drop(self.comparisons, id),
        )

    def with_key_image(self, image: KeyImage) -> "Findings":
        return replace(self, key_images=_put(self.key_images, image))

    def without_key_image(self, id: str) -> "Findings":
        return replace(self, key_images=_drop(self.key_images, id))

    def with_frame_note(self, note: FrameNote) -> "Findings":
        notes = {old.frame_key: old for old in self.frames} | {note.frame_key: note}
        return replace(self, frames=tuple(n for n in notes.values() if n.site or n.kept))

    def to_data(self) -> dict[str, Any]:
        """What `json.dumps` takes."""
        return {"version": VERSION, **asdict(self)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Findings":
        try:
            if data["version"] > VERSION:
                raise InputError("Stored findings", "a later version of Vesica wrote them")
            return cls(
                lesions=tuple(map(_lesion, data["lesions"])),
                measurements=tuple(map(_measurement, data["measurements"])),
                comparisons=tuple(map(_measurement, data["comparisons"])),
                key_images=tuple(KeyImage(**_fields(item)) for item in data["key_images"]),
                frames=tuple(FrameNote(**_sited(item)) for item in data["frames"]),
                dismissed=_tupled(data["dismissed"]),
                impression=data["impression"],
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError("Stored findings", f"they are damaged ({error!r})") from error


def _drop(items: tuple[_Item, ...], id: str) -> tuple[_Item, ...]:
    return tuple(item for item in items if item.id != id)


def _put(items: tuple[_Item, ...], new: _Item) -> tuple[_Item, ...]:
    return tuple(({item.id: item for item in items} | {new.id: new}).values())


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _fields(data: Mapping[str, Any], **converted: Any) -> dict[str, Any]:
    return {name: _tupled(value) for name, value in data.items()} | converted


def _sited(data: Mapping[str, Any], **converted: Any) -> dict[str, Any]:
    return _fields(data, site=data["site"] and Site(data["site"]), **converted)


def _lesion(data: Mapping[str, Any]) -> Lesion:
    return Lesion(**_sited(data, categories=Categories(**data["categories"])))


def _measurement(data: Mapping[str, Any]) -> Measurement:
    statistics = data["statistics"] and Statistics(**data["statistics"])
    return Measurement(**_fields(data, shape=Shape(data["shape"]), statistics=statistics))
