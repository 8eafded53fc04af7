"""A role with its reason, and the role that a name alone gives."""

from dataclasses import dataclass

from study.reading.names import Named, kinds_named
from study.series import Role


@dataclass(frozen=True)
class Verdict:
    role: Role
    reason: str
    barred: str = ""
    """What the series is, if that is something which the network must never get."""


_BY_NAME = {
    Named.LOCALISER: (Role.OTHER, "a localiser", True),
    Named.OUTLINES: (Role.OTHER, "outlines or a heatmap", False),
    Named.EXPONENTIAL_ADC: (Role.OTHER, "an exponential ADC map", True),
    Named.OTHER_MAP: (Role.OTHER, "another kind of map", False),
    Named.ADC: (Role.ADC, "ADC", False),
    Named.DWI: (Role.DWI, "diffusion", False),
    Named.DCE: (Role.DCE, "a dynamic scan", False),
    Named.INVERSION: (Role.OTHER, "an inversion recovery", False),
    Named.T1: (Role.OTHER, "T1 or proton density", True),
    Named.T2: (Role.T2, "T2", False),
    Named.B_VALUE: (Role.DWI, "a b-value", False),
}


def verdict_of(kind: Named, where: str) -> Verdict:
    role, what, barred = _BY_NAME[kind]
    return Verdict(role, f"The {where} says {what}", what if barred else "")


def verdict_by_name(text: str, where: str) -> Verdict:
    kinds = [kind for kind in kinds_named(text) if kind in _BY_NAME]
    if kinds[:2] == [Named.T1, Named.T2]:
        return Verdict(Role.OTHER, f"The {where} says both T1 and T2")
    if kinds:
        return verdict_of(kinds[0], where)
    return Verdict(Role.OTHER, f"The {where} names no sequence")
