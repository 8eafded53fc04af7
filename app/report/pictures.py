"""Which places and frames a report shows, and their pixels. No Qt."""

from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
from PIL import Image

from app.report.content import Report, Section, kept_frames
from inference.results import FAINT, Heatmap
from models.scope import find_scope
from study.measuring import as_point, describe, nearest_slice, outlines
from study.series import SEQUENCES, Frame, Role, Series, Study
from study.volume import Floats, Point, Reorientation, Rgb, Values
from viewer import colours
from viewer.labels import orientation_letters, series_title
from viewer.stack import hangable

HEAT = colours.heat_table(FAINT, opacity=0.6)
MOST_SUSPICIOUS = 6

_PIXELS = 384
_FRAME_PIXELS = 400
_SPAN_MM = 160.0
_SAME_PLACE_MM = 15.0
_POINTER = np.array([[[1, 0]], [[0, 1]], [[-1, 0]], [[0, -1]]]) * [[0.04], [0.07]]


@dataclass(frozen=True)
class Place:
    key: str
    title: str
    series: Series
    point: Point
    span: float = _SPAN_MM
    window: colours.Window | None = None
    pointer: str = ""
    """The text of a mark around the point, where no measurement shows what is meant."""


@dataclass(frozen=True, eq=False)
class Tile:
    """A square view of one slice. Positions run from 0 to 1, rightwards and downwards."""

    series: Series
    title: str
    pixels: Rgb | None = None
    absent: str = ""
    """Why there are no pixels."""
    index: int = 0
    position: str = ""
    span: float = 0
    marks: tuple[tuple[list[Floats], str], ...] = ()
    """Each measurement's lines and figures."""
    letters: tuple[str, ...] = ()
    heated: Rgb | None = None


def chosen_series(study: Study) -> list[Series]:
    return [study.chosen[role] for role in SEQUENCES if role in study.chosen]


def places(report: Report) -> list[Place]:
    """The reader's key images and lesions, then the heatmaps' peaks that those do not show."""
    findings, study = report.findings, report.study
    series = {item.key: item for item in hangable(study)}
    found = []
    for number, image in enumerate(findings.key_images, 1):
        if shown := series.get(image.series_key):
            lesion = findings.lesion(image.lesion)
            title = f"Key image {number}" + (f", lesion {lesion.number}" if lesion else "")
            found.append(Place(image.id, title, shown, image.point, image.span, image.window))
    pictured = {image.lesion for image in findings.key_images}
    for lesion in findings.lesions:
        own = [item for item in findings.measurements if item.lesion == lesion.id]
        key, point = lesion.series_key, lesion.point
        if own:
            largest = max(own, key=lambda item: item.lengths)
            key, point = largest.series_key, as_point(np.mean(largest.points, axis=0))
        if lesion.id not in pictured and point and key in series:
            title = f"Lesion {lesion.number}" + (f", {lesion.site}" if lesion.site else "")
            pointer = "" if own else f"Lesion {lesion.number}"
            found.append(Place(lesion.id, title, series[key], point, pointer=pointer))
    for role in (Role.T2, Role.DWI, Role.ADC):
        chosen = study.chosen.get(role)
        heatmap = chosen and _heatmap(report, chosen)
        if not chosen or not heatmap or heatmap.strength < FAINT:
            continue
        if all(_apart(heatmap.peak, place.point) for place in found):
            title = f"Hottest point of the network’s {role} heatmap"
            if not all(_apart(heatmap.peak, point) for point in findings.dismissed):
                title += ", dismissed by the reader"
            found.append(Place(f"peak {role}", title, chosen, heatmap.peak))
    if not found and study.chosen:
        middle = study.chosen.get(Role.T2) or next(iter(study.chosen.values()))
        span = float((middle.grid.spacing * middle.grid.shape)[1:].min())
        found.append(Place("middle", "Middle slice", middle, as_point(middle.grid.centre), span))
    return found


def tiles(report: Report, place: Place) -> list[Tile]:
    """The three sequences at a place, after the series that it was marked on if that is another."""
    chosen = chosen_series(report.study)
    if all(series.key != place.series.key for series in chosen):
        chosen.insert(0, place.series)
    return [_tile(report, place, series) for series in chosen]


def frames(report: Report) -> list[Frame]:
    """Those that the reader kept; failing that, the most suspicious, or else the first."""
    if kept := kept_frames(report.study, report.findings):
        return kept
    scored = [result for result in report.frame_results.values() if result.cancer is not None]
    ranked = sorted(scored, key=lambda result: (-(result.cancer or 0), result.frame.key))
    return ([result.frame for result in ranked] or report.study.frames())[:MOST_SUSPICIOUS]


def frame_title(report: Report, frame: Frame) -> str:
    clip = frame.clip
    title = PurePath(clip.file).name
    if report.options.anonymous:
        title = f"Recording {[item.key for item in report.study.clips].index(clip.key) + 1}"
    if clip.frames_per_second:
        minutes, seconds = divmod(round(frame.index / clip.frames_per_second, 1), 60)
        title += f" at {minutes:.0f}:{seconds:04.1f}"
    elif clip.shape[0] > 1:
        title += f", frame {frame.index + 1}"
    site = report.findings.frame_note(frame.key).site
    return f"{title}, {site}" if site else title


def frame_pictures(report: Report, frame: Frame) -> list[Rgb]:
    """The scope's picture, and again under its heatmap. Nothing where identity might show."""
    anonymous = report.options.anonymous
    predicted = report.prediction.frames if report.prediction else ()
    # Only the network's acceptance shows that this is a scope's picture and no screenshot.
    accepted = (item for item in predicted if item.cancer is not None)
    result = next((item for item in accepted if item.frame.key == frame.key), None)
    inner = result.field_of_view if result else None
    if anonymous and not inner:
        return []
    whole = [frame.read()]
    box = inner if anonymous else inner and find_scope(whole[0])
    if result and inner and result.heatmap is not None and report.has(Section.NETWORKS):
        whole.append(colours.blend_frame(whole[0], result.heatmap, inner, HEAT))
    pictures = []
    for pixels in whole:
        image = Image.fromarray(pixels).crop(box)
        image.thumbnail((_FRAME_PIXELS, _FRAME_PIXELS))
        rows, columns = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
        shown = np.hypot(rows, columns) <= (1 if anonymous else np.inf)
        pictures.append(np.asarray(image) * shown[..., None])
    return pictures


def _apart(point: Point, other: Point) -> bool:
    return bool(np.linalg.norm(np.subtract(point, other)) > _SAME_PLACE_MM)


def _heatmap(report: Report, series: Series) -> Heatmap | None:
    if (mri := report.mri) is None:
        return None
    read = (result for result in mri.sequences.values() if result.series.key == series.key)
    return next((result.heatmaps.get(mri.default_map) for result in read), None)


def _tile(report: Report, place: Place, series: Series) -> Tile:
    tile = Tile(series, report.free_text(series_title(series)))
    own = series.key == place.series.key
    calibrated = series.calibrated and place.series.calibrated
    if not own and not (
        calibrated and series.frame_of_reference == place.series.frame_of_reference
    ):
        return replace(tile, absent="Not linked to this place")
    index = nearest_slice(series.grid, place.point)
    if not own and abs(series.grid.to_index(place.point)[0] - index) > 1:
        return replace(tile, absent="Does not cover this place")
    if report.options.anonymous and _may_show_identity(series, index):
        return replace(tile, absent="Left out: it may show identity")
    change = series.grid.to_radiological() if series.calibrated else Reorientation(False, ())
    grid = series.grid.reoriented(change)
    size = np.array(grid.shape[1:])
    span = min(place.span, float((size * grid.spacing[1:]).max()))
    extent = span / grid.spacing[1:]
    # From the image's edge, in pixels: as near to the place as keeps the view on the image.
    spare = size - extent
    wanted = grid.to_index(place.point)[1:] + 0.5 - extent / 2
    corner = np.where(spare > 0, np.clip(wanted, 0, np.maximum(spare, 0)), spare / 2)

    def view(values: Values, outside: float) -> Values:
        upright = np.nan_to_num(np.ascontiguousarray(change.apply(values[None])[0]), nan=outside)
        box = (*corner[::-1].tolist(), *(corner + extent)[::-1].tolist())
        enlarged = Image.fromarray(upright).transform(
            (_PIXELS, _PIXELS),
            Image.Transform.EXTENT,
            box,
            Image.Resampling.BILINEAR,
            fillcolor=outside,
        )
        return np.asarray(enlarged, dtype=np.float32)

    window = (place.window if own else None) or colours.default_window(series)
    black = window[1] if series.inverted else window[0]
    grey = colours.to_grey(view(series.read_slice(index), black), window, series.inverted)
    heated = None
    if heatmap := _heatmap(report, series):
        strength = view(heatmap.volume.values[index], 0)
        heated = colours.blend(grey, colours.heat_colours(strength, HEAT))
    marks = tuple(
        (
            [
                ((grid.to_index(line)[:, 1:] + 0.5 - corner) / extent)[:, ::-1]
                for line in outlines(item, series.grid)
            ],
            describe(item)[0],
        )
        for item in report.findings.measurements
        if item.series_key == series.key and nearest_slice(series.grid, item.points[0]) == index
    )
    if place.pointer:
        centre = ((grid.to_index(place.point)[1:] + 0.5 - corner) / extent)[::-1]
        marks += ((list(centre + _POINTER), place.pointer),)
    return replace(
        tile,
        pixels=np.repeat(grey[..., None], 3, axis=2),
        heated=heated,
        index=index,
        position=f"{nearest_slice(grid, place.point) + 1}/{grid.shape[0]}",
        span=span if series.calibrated else 0,
        letters=orientation_letters(grid) if series.calibrated else (),
        marks=marks,
    )


def _may_show_identity(series: Series, index: int) -> bool:
    if not series.source_images:
        return False
    header = series.source_images[index].header()
    captured = str(header.get("SOPClassUID", "")).startswith("1.2.840.10008.5.1.4.1.1.7")
    return bool(header.get("BurnedInAnnotation", "YES" if captured else "NO") == "YES")
