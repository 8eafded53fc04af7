"""Which series the network gets for each role: by rule first, then by the reader's correction."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from study.errors import InputError
from study.reading.adc import as_adc
from study.reading.diffusion import fit_of
from study.reading.geometry import SAME_POSITION_MM
from study.series import SEQUENCES, Role, Series, Study
from study.volume import Plane

_RANK_OF_UNKNOWN_B = 399
_ABORTED_SHARE = 1 / 3

Pick = Callable[[Sequence[Series]], Series | None]
"""Decides among series of one role that are equally fit, given in the order of their scanning."""


def with_choices(study: Study, pick: Pick) -> Study:
    """Chooses among the study's series, and adds what can be computed from its diffusion set."""
    placed = [one for one in study.series if one.calibrated and one.role in SEQUENCES]
    axial = [one for one in placed if one.grid.plane is Plane.AXIAL]
    candidates = axial or [one for one in placed if one.role is not Role.T2]
    chosen = {
        role: picked
        for role in SEQUENCES
        if (picked := pick(_fittest([one for one in candidates if one.role is role])))
    }
    fit = fit_of(study.series, chosen[Role.DWI]) if Role.DWI in chosen else None
    if not fit:
        return replace(study, chosen=chosen)
    adc, high_b = fit.adc(), fit.high_b()
    offered = (high_b,) if high_b else ()
    if any(one.role is Role.ADC for one in candidates):
        return replace(study, chosen=chosen, offered=(adc, *offered))
    chosen = {Role.ADC: adc, **chosen}
    return replace(study, series=(*study.series, adc), chosen=chosen, offered=offered)


def _fittest(candidates: list[Series]) -> list[Series]:
    """Of diffusion images, those of the highest b-value that was acquired."""
    if not candidates or candidates[0].role is not Role.DWI:
        return candidates
    weighted = [one for one in candidates if one.b_value != 0]
    longest = max((one.grid.shape[0] for one in weighted), default=0)
    weighted = [one for one in weighted if one.grid.shape[0] > longest * _ABORTED_SHARE]

    def rank(one: Series) -> tuple[bool, int]:
        return not one.computed, one.b_value or _RANK_OF_UNKNOWN_B

    best = max(map(rank, weighted), default=None)
    return [one for one in weighted if rank(one) == best]


def complete(candidates: Sequence[Series]) -> list[Series]:
    """Those with no gap, and no fewer slices than a repeat of the same scan has."""

    def is_cut_short(one: Series) -> bool:
        return any(
            other.grid.shape[1:] == one.grid.shape[1:]
            and abs(other.grid.spacing - one.grid.spacing)[one.grid.shape[0] == 1 :].max()
            < SAME_POSITION_MM
            and other.grid.shape[0] > one.grid.shape[0]
            for other in candidates
        )

    uncut = [one for one in candidates if not is_cut_short(one)]
    return [one for one in uncut if not one.grid.uneven_slices] or uncut


def assign(study: Study, role: Role, series: Series) -> Study:
    """The study with a series in the role that the reader gave it."""
    opened = series.unassigned or series
    if role in SEQUENCES and opened.barred:
        raise InputError(
            opened.label, f"is {opened.barred}, which the network cannot read as {role}"
        )
    changed = opened
    if role is not opened.role:
        changed = as_adc(opened) if role is Role.ADC else replace(opened, role=role, unit="")
    changed = replace(changed, role_reason="Set by the reader", unassigned=opened)
    kept = {slot: one for slot, one in study.chosen.items() if one.key != series.key}
    displaced = kept.get(role)
    kept[role] = changed

    def updated(one: Series) -> Series:
        if one.key == series.key:
            return changed
        # Undoing the correction that this one replaces keeps their order from mattering.
        return (one.unassigned or one) if one is displaced else one

    return replace(
        study,
        series=tuple(map(updated, study.series)),
        offered=tuple(map(updated, study.offered)),
        chosen={slot: kept[slot] for slot in SEQUENCES if slot in kept},
    )
