"""Lengths, areas and statistics of shapes drawn on a slice, from its source values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from study.findings import Measurement, Shape, Statistics
from study.series import Role, Series
from study.volume import Floats, Grid, Point, Values

REGIONS = (Shape.ELLIPSE, Shape.FREEHAND)

_BANDS = 256
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)


def as_point(position: ArrayLike) -> Point:
    x, y, z = np.asarray(position, dtype=np.float64).tolist()
    return x, y, z


def nearest_slice(grid: Grid, point: ArrayLike) -> int:
    return min(max(round(float(grid.to_index(point)[0])), 0), grid.shape[0] - 1)


def outlines(measurement: Measurement, grid: Grid) -> list[Floats]:
    """The lines that draw it, each as points. A region's line ends where it starts."""
    points = np.array(measurement.points)
    if measurement.shape not in REGIONS:
        return list(points.reshape(-1, 2, 3))
    if measurement.shape is Shape.ELLIPSE:
        first, second = grid.to_index(points)
        circle = np.stack([0 * _ELLIPSE_ANGLES, np.sin(_ELLIPSE_ANGLES), np.cos(_ELLIPSE_ANGLES)])
        points = grid.to_patient((first + second) / 2 + circle.T * (second - first) / 2)
    return [np.vstack([points, points[:1]])]


def measured(measurement: Measurement, series: Series, pixels: Values) -> Measurement:
    """With its figures worked out. `pixels` is its slice as `series.read_slice` gives it."""
    grid = series.grid
    lines = outlines(measurement, grid)
    measurement = replace(measurement, calibrated=series.calibrated, on_adc=series.role is Role.ADC)
    if measurement.shape not in REGIONS:
        ends = lines if series.calibrated else grid.to_index(lines)
        lengths = (float(np.linalg.norm(end - start)) for start, end in ends)
        return replace(measurement, lengths=tuple(sorted(lengths, reverse=True)))
    area = _area(grid.to_index(lines[0])[:, 1:])
    if series.calibrated:
        area *= float(np.linalg.norm(np.cross(grid.affine[:3, 1], grid.affine[:3, 2])))
    inside = _values_inside(measurement, grid, pixels)
    statistics = None
    if inside.size:
        mean, deviation = float(inside.mean()), float(inside.std())
        low, high = float(inside.min()), float(inside.max())
        statistics = Statistics(mean, deviation, low, high, inside.size, series.unit)
    return replace(measurement, area=area, statistics=statistics)


def enhancement_curve(region: Measurement, phases: Iterable[Series]) -> list[tuple[float, float]]:
    """Seconds (the phase's number where it has no time) and the region's mean. Reads pixels."""
    curve = []
    for number, phase in enumerate(phases, start=1):
        index = nearest_slice(phase.grid, region.points[0])
        inside = _values_inside(region, phase.grid, phase.read_slice(index))
        if inside.size:
            curve.append((number if phase.seconds is None else phase.seconds, float(inside.mean())))
    return curve


def format_value(value: float, unit: str = "") -> str:
    number = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {'×' * unit[:1].isdigit()}{unit}".rstrip()


def format_size(lengths: Sequence[float], unit: str = "mm") -> str:
    return f"{' × '.join(f'{length:.1f}' for length in lengths)} {unit}" if lengths else ""


def format_mean(statistics: Statistics) -> str:
    deviation = format_value(statistics.deviation, statistics.unit)
    return f"{format_value(statistics.mean)} ± {deviation}"


def describe(measurement: Measurement) -> tuple[str, ...]:
    """Its figures, a short line each."""
    unit = "mm" if measurement.calibrated else "px"
    if measurement.area is None:
        return (format_size(measurement.lengths, unit),)
    area = f"{measurement.area:.1f} {unit}²"
    if (statistics := measurement.statistics) is None:
        return (area,)
    return format_mean(statistics), f"min {format_value(statistics.minimum)} · {area}"


def _values_inside(region: Measurement, grid: Grid, pixels: Values) -> Floats:
    outline = grid.to_index(outlines(region, grid)[0])[:, 1:]
    start = np.clip(np.ceil(outline.min(axis=0)), 0, pixels.shape).astype(int)
    stop = np.clip(np.floor(outline.max(axis=0)) + 1, start, pixels.shape).astype(int)
    box = pixels[start[0] : stop[0], start[1] : stop[1]]
    values = box[_fill(outline - start, box.shape)].astype(np.float64)
    return values[np.isfinite(values)]


def _fill(outline: Floats, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The pixels whose centres the outline winds around, so a loop that overlaps has no hole."""
    row, column, turn = _crossings(outline, np.arange(shape[0], dtype=np.float64))
    turns = np.zeros((shape[0], shape[1] + 1))
    np.add.at(turns, (row, np.clip(np.ceil(column), 0, shape[1]).astype(int)), turn)
    return np.asarray(turns.cumsum(axis=1)[:, :-1] != 0)


def _area(outline: Floats) -> float:
    """In pixels, by the rule of `_fill`: the shoelace formula would cancel a crossed loop."""
    rows = outline[:, 0]
    borders = np.union1d(rows, np.linspace(rows.min(), rows.max(), _BANDS))
    band, column, turn = _crossings(outline, (borders[:-1] + borders[1:]) / 2)
    order = np.lexsort((column, band))
    inside = turn[order].cumsum()[:-1] != 0
    return float((np.diff(column[order]) * np.diff(borders)[band[order][:-1]])[inside].sum())


def _crossings(outline: Floats, rows: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Wherever an edge crosses one of the rows: which row, at what column, and going which way."""
    start, run = outline[:-1], np.diff(outline, axis=0)
    row, edge = np.nonzero(np.diff(outline[:, 0] <= rows[:, None], axis=1))
    column = start[edge, 1] + (rows[row] - start[edge, 0]) * run[edge, 1] / run[edge, 0]
    return row, column, np.sign(run[edge, 0])
