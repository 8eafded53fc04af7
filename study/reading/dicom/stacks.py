"""Sorts the slices of one DICOM series into stacks, each slice into exactly one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from study.reading.dicom.image import Slice
from study.reading.dicom.roles import is_diffusion, kind_of
from study.reading.diffusion import nominal_b_values
from study.reading.geometry import SAME_COSINE, SAME_POSITION_MM, grid_through, unplaced_grid
from study.volume import Floats, Grid

_Key = TypeVar("_Key", bound=Hashable)
Layers = list[list[Slice]]
"""For each position in order, the slices that lie there."""


@dataclass(frozen=True, eq=False)
class Stack:
    layers: Layers
    """Several slices at a position are gradient directions or repeats."""
    grid: Grid
    placed: bool
    name: tuple[object, ...]
    """What sets it apart in its series."""
    b_value: int | None
    phase: int = 0
    phases: int = 1

    @property
    def first(self) -> Slice:
        return self.layers[0][0]

    def slices(self) -> Iterator[Slice]:
        return (one for layer in self.layers for one in layer)


def stacks_of(slices: Sequence[Slice], b0_is_unmarked: bool) -> list[Stack]:
    """`b0_is_unmarked`: the maker is known to write no b-value on images of b = 0."""
    stacks = []
    for kind, alike in _split(slices, _kind).items():
        diffusion = kind[0] == "" and (
            any(one.b_value for one in alike)
            or is_diffusion(alike[0].acquisition, alike[0].b_value)
        )
        unmarked = (
            0.0 if b0_is_unmarked and "DERIVED" not in alike[0].acquisition.image_type else None
        )
        values = {one: unmarked if one.b_value is None else one.b_value for one in alike}
        nominal = nominal_b_values(b for b in values.values() if b is not None)
        b_values = {
            one: nominal[b] if diffusion and b is not None else None for one, b in values.items()
        }
        for parallel in _by_orientation(alike):
            shells = _split(parallel, lambda one: (b_values[one], one.trace))  # noqa: B023
            for (b_value, trace), shell in sorted(
                shells.items(), key=lambda s: (s[0][0] or 0, not s[0][1])
            ):
                stacks += _stacks(shell, (*kind, b_value, trace), b_value)
    return stacks


def _split(slices: Iterable[Slice], key: Callable[[Slice], _Key]) -> dict[_Key, list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return groups


def _kind(one: Slice) -> tuple[str, tuple[int, int], tuple[float, ...], float]:
    spacing = tuple(round(mm, 3) for mm in one.spacing)
    echo = round(one.acquisition.echo_time or 0, 1)
    return kind_of(one.acquisition.image_type), one.size, spacing, echo


@lru_cache(maxsize=256)
def _in_plane(cosines: tuple[float, ...], spacing: tuple[float, ...]) -> Floats | None:
    """The step of a row and of a column, where the file gives usable ones."""
    if len(cosines) != 6 or len(spacing) != 2 or min(spacing) <= 0:
        return None
    axes = np.reshape(cosines, (2, 3))[::-1]
    if np.abs(axes @ axes.T - np.eye(2)).max() > 0.05:
        return None
    return np.asarray(axes / np.linalg.norm(axes, axis=1, keepdims=True) * np.c_[list(spacing)])


def _is_placed(one: Slice) -> bool:
    return len(one.position) == 3 and _in_plane(one.cosines, one.spacing) is not None


def _by_orientation(slices: list[Slice]) -> list[list[Slice]]:
    groups: dict[tuple[float, ...], list[Slice]] = {}
    for cosines, members in _split(slices, lambda s: s.cosines if _is_placed(s) else ()).items():
        for known, group in groups.items():
            if (
                cosines
                and known
                and all(abs(a - b) < SAME_COSINE for a, b in zip(known, cosines, strict=True))
            ):
                group += members
                break
        else:
            groups[cosines] = members
    return list(groups.values())


def _stacks(slices: list[Slice], name: tuple[object, ...], b_value: int | None) -> Iterator[Stack]:
    first = slices[0]
    in_plane = _in_plane(first.cosines, first.spacing)
    if in_plane is None or not _is_placed(first):
        usable = len(first.spacing) == 2 and min(first.spacing) > 0
        aspect = first.spacing[0] / first.spacing[1] if usable else 1
        grid = unplaced_grid((len(slices), *first.size), aspect)
        yield Stack([[one] for one in sorted(slices, key=_as_written)], grid, False, name, b_value)
        return
    name = (*name, [round(cosine, 2) + 0.0 for cosine in first.cosines])
    for slab, layers in enumerate(_slabs(slices, in_plane)):
        phases = [layers] if b_value is not None else _phases(layers)
        for phase, stack in enumerate(phases):
            positions = np.array([layer[0].position for layer in stack])
            grid = grid_through(positions, in_plane, first.size, first.thickness)
            yield Stack(stack, grid, True, (*name, slab, phase), b_value, phase, len(phases))


def _slabs(slices: list[Slice], in_plane: Floats) -> list[Layers]:
    """One, unless the slices' corners do not lie along one line."""
    axes = in_plane / np.linalg.norm(in_plane, axis=1, keepdims=True)
    positions = np.array([one.position for one in slices])
    across = positions @ np.cross(axes[1], axes[0])
    order = np.argsort(across, kind="stable")
    across, sideways = across[order], (positions @ axes.T)[order]
    share = (across - across[0]) / max(across[-1] - across[0], SAME_POSITION_MM)
    line = sideways[0] + np.outer(share, sideways[-1] - sideways[0])
    tolerance = min(slices[0].spacing) / 2
    straight = np.abs(sideways - line).max() <= tolerance
    slabs: list[tuple[Floats, Layers, list[float]]] = []
    for index, depth, offset in zip(order.tolist(), across.tolist(), sideways, strict=True):
        slab = next(
            (s for s in slabs if straight or np.abs(s[0] - offset).max() <= tolerance), None
        )
        if slab is None:
            slabs.append(slab := (offset, [], []))
        _, layers, depths = slab
        if not depths or depth - depths[-1] > SAME_POSITION_MM:
            layers.append([])
            depths.append(depth)
        layers[-1].append(slices[index])
    return [layers for _, layers, _ in slabs]


def _as_written(one: Slice) -> tuple[float, int, tuple[int, int], str]:
    return one.image.number, one.frame, one.corner, one.image.uid


def _in_time(one: Slice) -> tuple[object, ...]:
    return one.phase or 0, one.seconds or 0, one.trigger_ms or 0, *_as_written(one)


def _phases(layers: Layers) -> list[Layers]:
    """Where each position was scanned several times, one stack for each time."""
    count = max(map(len, layers))
    if count == 1:
        return [layers]
    depth = {one: index for index, layer in enumerate(layers) for one in layer}
    in_time = sorted(depth, key=_in_time)
    if len(in_time) < count * len(layers):
        # With a slice missing, counting off each position's slices would mix the phases.
        marks: list[Callable[[Slice], object]] = [
            lambda one: one.phase,
            lambda one: one.image.acquisition_number,
            lambda one: (one.seconds, one.trigger_ms),
        ]
        splits = [list(_split(in_time, mark).values()) for mark in marks]
        for phases in [*splits, _sweeps(in_time, depth)]:
            if len(phases) <= 2 * count and all(
                len({depth[s] for s in p}) == len(p) for p in phases
            ):
                return [[[one] for one in sorted(p, key=depth.__getitem__)] for p in phases]
    ranked = [sorted(layer, key=_in_time) for layer in layers]
    return [[[layer[i]] for layer in ranked if i < len(layer)] for i in range(count)]


def _sweeps(in_time: list[Slice], depth: dict[Slice, int]) -> list[list[Slice]]:
    """Cuts wherever the run of positions turns back."""
    steps = np.sign(np.diff([depth[one] for one in in_time]))
    forward = 1 if steps.sum() >= 0 else -1
    sweeps = [[in_time[0]]]
    for one, step in zip(in_time[1:], steps, strict=True):
        if step != forward:
            sweeps.append([])
        sweeps[-1].append(one)
    return sweeps
