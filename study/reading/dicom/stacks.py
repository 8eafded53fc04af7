"""Sorts the slices of one DICOM series into stacks, each slice into exactly one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np

from study.reading.dicom.image import Acquisition, Slice
from study.reading.dicom.roles import is_calculated, is_diffusion, kind_of
from study.reading.diffusion import nominal_b_values
from study.reading.geometry import SAME_COSINE, SAME_POSITION_MM, grid_through, unplaced_grid
from study.reading.sources import key_of
from study.volume import Floats, Grid

_Key = TypeVar("_Key", bound=Hashable)
Layers = list[list[Slice]]
"""For each position in order, the slices that lie there."""


_B0_UNMARKED_BY = ("CANON", "TOSHIBA")
_DIXON = frozenset({"W", "WATER", "IP", "IN_PHASE", "OP", "OPP_PHASE", "OUT_OF_PHASE"})


class Layout(NamedTuple):
    """What the b-values or phases of one scan have in common."""

    kind: str
    variant: str
    echo_time: float
    size: tuple[int, int]
    spacing: tuple[float, ...]
    cosines: tuple[float, ...] = ()
    slab: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack:
    layers: Layers
    """Several slices at a position are gradient directions or repeats."""
    grid: Grid
    layout: Layout
    b_value: int | None
    phase: int = 0
    phases: int = 1

    @property
    def first(self) -> Slice:
        return self.layers[0][0]

    @property
    def placed(self) -> bool:
        return bool(self.layout.cosines)

    @property
    def key(self) -> str:
        first = self.first
        return key_of(
            first.instance.series_uid, *self.layout, self.b_value, first.trace, self.phase
        )

    @property
    def files(self) -> tuple[str, ...]:
        paths = (one.encoding.source.path for layer in self.layers for one in layer)
        return tuple(dict.fromkeys(paths))


def stacks_of(scans: Sequence[Sequence[Slice]]) -> list[list[Stack]]:
    """The stacks of each series of a study."""
    weighted = {_layout_of(one) for slices in scans for one in slices if one.b_value}
    return [list(_stacks_of_series(slices, weighted)) for slices in scans]


def _stacks_of_series(slices: Sequence[Slice], weighted: set[Layout]) -> Iterator[Stack]:
    for layout, alike in _split(slices, _layout_of).items():
        for cosines, parallel in _by_orientation(alike).items():
            turned = layout._replace(cosines=tuple(round(cosine, 3) + 0.0 for cosine in cosines))
            for b_value, shell in _shells(parallel, layout, weighted):
                yield from _stacks(shell, turned, b_value)


def _shells(
    slices: list[Slice], layout: Layout, weighted: set[Layout]
) -> list[tuple[int | None, list[Slice]]]:
    """By rising b-value, with the scanner's own trace apart from the directions that it joins."""
    acquisition = slices[0].acquisition
    b_values = [one.b_value for one in slices if one.b_value is not None]
    # Where each b-value is a series, only its likeness to the others may tell b = 0 from a T2.
    like_others = b_values and layout.echo_time and layout in weighted
    if layout.kind or not (like_others or is_diffusion(acquisition, max(b_values, default=None))):
        return [(None, slices)]
    # Where no image has a b-value, an anonymiser has taken them, and their absence says nothing.
    unmarked_is_0 = weighted and acquisition.maker.startswith(_B0_UNMARKED_BY)
    nominal: dict[float | None, int | None] = {
        None: 0 if unmarked_is_0 and "DERIVED" not in acquisition.image_type else None
    }
    nominal |= nominal_b_values(b_values).items()
    shells = _split(slices, lambda one: (nominal[one.b_value], one.trace))
    return [(b, shells[b, t]) for b, t in sorted(shells, key=lambda s: (s[0] or 0, not s[1]))]


def _layout_of(one: Slice) -> Layout:
    return _layout(one.acquisition, one.size, one.spacing)


def _split(slices: Iterable[Slice], key: Callable[[Slice], _Key]) -> dict[_Key, list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return groups


@lru_cache(maxsize=256)
def _layout(acquisition: Acquisition, size: tuple[int, int], spacing: tuple[float, ...]) -> Layout:
    variant = [*sorted(acquisition.image_type & _DIXON), "calculated" * is_calculated(acquisition)]
    return Layout(
        kind=kind_of(acquisition.image_type),
        variant=" ".join(variant).strip().lower(),
        echo_time=round(acquisition.echo_time or 0, 1),
        size=size,
        spacing=tuple(round(mm, 3) for mm in spacing),
    )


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


def _by_orientation(slices: list[Slice]) -> dict[tuple[float, ...], list[Slice]]:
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
    return groups


def _stacks(slices: list[Slice], layout: Layout, b_value: int | None) -> Iterator[Stack]:
    first = slices[0]
    in_plane = _in_plane(first.cosines, first.spacing)
    if in_plane is None or not layout.cosines:
        usable = len(first.spacing) == 2 and min(first.spacing) > 0
        aspect = first.spacing[0] / first.spacing[1] if usable else 1
        yield Stack(
            layers=[[one] for one in sorted(slices, key=_as_written)],
            grid=unplaced_grid((len(slices), *first.size), aspect),
            layout=layout,
            b_value=b_value,
        )
        return
    for slab, of_slab in enumerate(_slabs(slices, in_plane)):
        phases = [of_slab] if b_value is not None else _phases(of_slab)
        for phase, layers in enumerate(phases):
            positions = np.array([layer[0].position for layer in layers])
            yield Stack(
                layers=layers,
                grid=grid_through(positions, in_plane, first.size, first.thickness),
                layout=layout._replace(slab=slab),
                b_value=b_value,
                phase=phase,
                phases=len(phases),
            )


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
    return one.instance.number, one.frame, one.corner, one.instance.uid


def _in_time(one: Slice) -> tuple[object, ...]:
    return *one.moment(), *_as_written(one)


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
            lambda one: one.instance.acquisition_number,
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
