"""What is computed from diffusion images: the mean over directions, ADC and a high b-value."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from study.reading.adc import ADC_UNIT
from study.reading.geometry import gap_notes, grid_through, matching_slices, slice_positions
from study.reading.lazy import read_by_slice
from study.reading.sources import key_of
from study.series import Role, Series
from study.volume import Floats, Values

_HIGH_B_VALUES = (1400, 2000)


def nominal_b_values(values: Iterable[float]) -> dict[float, int]:
    """Gathers b-values that differ only as those of one shell's gradient directions do."""
    shells: list[list[float]] = []
    for value in sorted(set(values)):
        last = shells[-1][-1] if shells else -np.inf
        if value - last <= (max(10, value * 0.02) if value > 100 else 5 if last >= 40 else 0.5):
            shells[-1].append(value)
        else:
            shells.append([value])
    return {
        value: 0 if value < 5 else round((shell[0] + shell[-1]) / 2)
        for shell in shells
        for value in shell
    }


def geometric_mean(images: Sequence[Values]) -> Values:
    if len(images) == 1:
        return images[0]
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum(images, 0))
    return np.asarray(np.exp(logs.mean(axis=0, dtype=np.float64)), np.float32)


def averaged_note(count: int) -> str:
    return f"Computed: geometric mean of {count} gradient directions or repeats"


def join_diffusion_sets(series: Sequence[Series]) -> list[Series]:
    """Gives one family to successive series that hold other b-values of the same slices."""
    families: dict[str, list[Series]] = defaultdict(list)
    for one in series:
        if one.role is Role.DWI:
            families[one.family].append(one)
    joined: dict[str, str] = {}
    sets: list[list[Series]] = []
    for family, members in families.items():
        b_values = {one.b_value for one in members}
        for earlier in reversed(sets[-8:]):
            if b_values.isdisjoint(one.b_value for one in earlier) and _alike(
                earlier[0], members[0]
            ):
                joined[family] = earlier[0].family
                earlier += members
                break
        else:
            sets.append(list(members))
    return [
        replace(one, family=joined[one.family])
        if one.role is Role.DWI and one.family in joined
        else one
        for one in series
    ]


def _alike(one: Series, other: Series) -> bool:
    return one.frame_of_reference == other.frame_of_reference and bool(
        matching_slices(one.grid, other.grid)
    )


class Fit:
    """A single exponential through each pixel's signal at the b-values of one diffusion set."""

    def __init__(self, members: Sequence[Series]) -> None:
        self._members = members
        self._b = np.array([one.b_value for one in members], np.float64)[:, None, None]
        first = members[0]
        matches = [matching_slices(first.grid, one.grid) for one in members]
        shared = sorted(set(matches[0]).intersection(*matches))
        self.slices = [[match[index] for match in matches] for index in shared]
        self.b_values = ", ".join(str(one.b_value) for one in members)

    def adc(self) -> Series:
        return replace(
            self._series(
                "adc", lambda _, adc: adc * 1e6, f"Computed: fitted to b = {self.b_values}"
            ),
            description="Computed ADC",
            role=Role.ADC,
            role_reason="Fitted to the diffusion images",
            unit=ADC_UNIT,
            family="",
        )

    def high_b(self) -> Series | None:
        b_value = next((b for b in _HIGH_B_VALUES if b > self._b.max()), None)
        if b_value is None:
            return None
        note = f"Computed: extrapolated from b = {self.b_values}, not acquired"
        return replace(
            self._series("high b", lambda signal, adc: signal * np.exp(-b_value * adc), note),
            description="Computed DWI",
            role_reason="Extrapolated from the diffusion images",
            b_value=b_value,
        )

    def _series(self, name: str, value: Callable[[Floats, Floats], Floats], note: str) -> Series:
        first = self._members[0]
        kept = [indices[0] for indices in self.slices]
        grid = first.grid
        if len(kept) < grid.shape[0]:
            positions, in_plane = slice_positions(grid)[kept], grid.affine[:3, 1:3].T
            grid = grid_through(positions, in_plane, grid.shape[1:], grid.spacing[0])
        return replace(
            first,
            key=key_of(name, *(one.key for one in self._members)),
            grid=grid,
            b_value=None,
            window=None,
            computed=True,
            notes=(note, *gap_notes(grid)),
            files=tuple(dict.fromkeys(file for one in self._members for file in one.files)),
            source_images=tuple(first.source_images[i] for i in kept if first.source_images),
            **read_by_slice(grid.shape, lambda i: value(*self._solve(i)).astype(np.float32)),
        )

    def _solve(self, index: int) -> tuple[Floats, Floats]:
        """The signal at b = 0, and ADC in mm²/s."""
        images = [
            one.read_slice(i) for one, i in zip(self._members, self.slices[index], strict=True)
        ]
        signal = np.maximum(np.array(images, np.float64), 0)
        # Weighting by the squared signal undoes the logarithm's magnifying of noise.
        weight = signal**2
        usable = (signal > 0).sum(axis=0) > 1
        with np.errstate(divide="ignore", invalid="ignore"):
            weight /= weight.sum(axis=0)
            logs = np.log(np.where(signal > 0, signal, 1))
            mean_b, mean_log = (weight * self._b).sum(axis=0), (weight * logs).sum(axis=0)
            spread = weight * (self._b - mean_b)
            slope = (spread * (logs - mean_log)).sum(axis=0) / (spread * (self._b - mean_b)).sum(
                axis=0
            )
            adc = np.where(usable, np.maximum(-slope, 0), 0)
            return np.where(usable, np.exp(mean_log + adc * mean_b), 0), adc


def fit_of(series: Sequence[Series], dwi: Series) -> Fit | None:
    """The fit to the acquired b-values of the set that `dwi` is in."""
    acquired = [
        one
        for one in series
        if one.role is Role.DWI and one.family == dwi.family and not one.computed
        if one.b_value is not None and one.calibrated
    ]
    # A b-value from another scan may have another echo time or gain.
    one_scan = [one for one in acquired if one.source == dwi.source]
    for members in (one_scan, acquired):
        by_b = {one.b_value or 0: one for one in sorted(members, key=lambda one: one is dwi)}
        if len(by_b) > 1:
            fit = Fit([by_b[b] for b in sorted(by_b)])
            return fit if fit.slices else None
    return None
