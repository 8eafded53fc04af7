"""The EORTC 2006 and EAU 2021 risk tables, over every value that an unknown input could have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from study.clinical import LABELS, ClinicalRecord


class Rate(NamedTuple):
    """A published percentage with its 95% interval."""

    percent: float
    lower: float
    upper: float


# The lowest score of each row, then its rates at one and at five years.
_RECURRENCE = (
    (0, Rate(15, 10, 19), Rate(31, 24, 37)),
    (1, Rate(24, 21, 26), Rate(46, 42, 49)),
    (5, Rate(38, 35, 41), Rate(62, 58, 65)),
    (10, Rate(61, 55, 67), Rate(78, 73, 84)),
)
_PROGRESSION = (
    (0, Rate(0.2, 0, 0.7), Rate(0.8, 0, 1.7)),
    (2, Rate(1, 0.4, 1.6), Rate(6, 5, 8)),
    (7, Rate(5, 4, 7), Rate(17, 14, 20)),
    (14, Rate(17, 10, 24), Rate(45, 35, 55)),
)

GROUPS = ("low", "intermediate", "high", "very high")
_LOW, _INTERMEDIATE, _HIGH, _VERY_HIGH = range(4)
EAU_YEARS = (1, 5, 10)
_PROGRESSION_2004 = ((0.06, 0.93, 3.7), (1.0, 4.9, 8.5), (3.5, 9.6, 14), (16, 40, 53))
_PROGRESSION_1973 = ((0.12, 0.57, 3.0), (0.65, 3.6, 7.4), (3.8, 11, 14), (20, 44, 59))

_NEVER = 4
# By stage and grade, how many of the three clinical risk factors lift a tumour to intermediate,
# to high, to very high, and to very high where there is CIS.
_FACTORS_NEEDED = {
    ("Ta", "low"): (2, 3, _NEVER, _NEVER),
    ("Ta", "high"): (0, 2, _NEVER, 3),
    ("T1", "low"): (1, 2, _NEVER, _NEVER),
    ("T1", "high"): (0, 0, 3, 1),
    ("Ta", "G1"): (2, _NEVER, _NEVER, _NEVER),
    ("Ta", "G2"): (0, 3, _NEVER, _NEVER),
    ("Ta", "G3"): (0, 2, _NEVER, 3),
    ("T1", "G1"): (1, 3, _NEVER, _NEVER),
    ("T1", "G2"): (0, 1, _NEVER, 2),
    ("T1", "G3"): (0, 0, 3, 1),
}


@dataclass(frozen=True)
class NotApplicable:
    reason: str


@dataclass(frozen=True)
class Eortc:
    """Each pair is the lowest and the highest over what is unknown."""

    recurrence_points: tuple[int, int]
    progression_points: tuple[int, int]
    rates: Mapping[str, tuple[Rate, Rate]]
    """Of recurrence_1y, recurrence_5y, progression_1y and progression_5y."""
    unknown: tuple[str, ...]


@dataclass(frozen=True)
class Eau:
    """Each pair is the lowest and the highest over what is unknown."""

    group: tuple[str, str]
    progression: Mapping[int, tuple[float, float]]
    """Percent by `EAU_YEARS`; empty where none is published."""
    unknown: tuple[str, ...]


@dataclass(frozen=True)
class RiskText:
    """A table's result as it is shown. Without rows, the notes say why."""

    title: str
    rows: tuple[tuple[str, str], ...]
    notes: tuple[str, ...]


def eortc(record: ClinicalRecord) -> Eortc | NotApplicable:
    if record.t_stage not in ("Ta", "T1"):
        return _wrong_stage(record, "Ta and T1")
    counts = {True: (2, 8), False: (1,), None: (1, 8)}[record.multiple]
    grades = {"low": (1, 2), "high": (2, 3), None: (1, 3)}[record.grade_2004]
    factors: dict[str, list[tuple[int, int]]] = {
        "tumor_count": [
            (6, 3) if count >= 8 else (3, 3) if count > 1 else (0, 0)
            for count in _possible(record.tumor_count, counts)
        ],
        "tumor_size_cm": [(3, 3) if large else (0, 0) for large in _large(record)],
        "prior_recurrences_per_year": [
            (4, 2) if rate > 1 else (2, 2) if rate else (0, 0)
            for rate in _possible(record.prior_recurrences_per_year, (0, 2))
        ],
        "t_stage": [(1, 4) if record.t_stage == "T1" else (0, 0)],
        "cis": [(1, 6) if cis else (0, 0) for cis in _possible(record.cis)],
        "grade_1973": [
            (2, 5) if grade == 3 else (1, 0) if grade == 2 else (0, 0)
            for grade in ((int(record.grade_1973[1]),) if record.grade_1973 else grades)
        ],
    }
    # Every factor lists its levels with rising points.
    lowest, highest = (
        [sum(levels[end][outcome] for levels in factors.values()) for outcome in (0, 1)]
        for end in (0, -1)
    )
    rates = {}
    for outcome, (name, table) in enumerate(
        (("recurrence", _RECURRENCE), ("progression", _PROGRESSION))
    ):
        best, worst = (
            max(row for row in table if row[0] <= points[outcome]) for points in (lowest, highest)
        )
        rates[f"{name}_1y"] = (best[1], worst[1])
        rates[f"{name}_5y"] = (best[2], worst[2])
    return Eortc((lowest[0], highest[0]), (lowest[1], highest[1]), rates, _open(factors))


def eau(record: ClinicalRecord) -> Eau | NotApplicable:
    stage = record.t_stage
    if stage not in ("Ta", "T1", "Tis"):
        return _wrong_stage(record, "Ta, T1 and Tis")
    features = _possible(record.very_high_risk_features)
    if stage == "Tis" or record.very_high_risk_features:
        groups = [GROUPS[_VERY_HIGH if present else _HIGH] for present in features]
        return Eau((groups[0], groups[-1]), {}, _open({"very_high_risk_features": features}))
    known = tuple(grade for grade in (record.grade_2004, record.grade_1973) if grade)
    gradings = [known] if known else [(grade,) for grade in ("low", "high", "G1", "G2", "G3")]
    rate = record.prior_recurrences_per_year
    facts = {
        "age": _possible(None if record.age is None else record.age > 70),
        "multiple": _possible(record.has_multiple_tumors),
        "tumor_size_cm": _large(record),
        "cis": _possible(record.cis),
        "prior_recurrences_per_year": _possible(None if rate is None else rate > 0),
    }
    found = {_VERY_HIGH} if True in features else set()
    percentages: list[tuple[float, float, float]] = []
    for grades, (*factors, cis, recurrent) in product(gradings, product(*facts.values())):
        by_grade = {
            grade: _group(stage, grade, int(sum(factors)), bool(cis), bool(recurrent))
            for grade in grades
        }
        group = max(by_grade.values())
        found.add(group)
        percentages += [
            (_PROGRESSION_1973 if grade.startswith("G") else _PROGRESSION_2004)[group]
            for grade in grades
            if by_grade[grade] == group and not recurrent
        ]
    at_years = zip(EAU_YEARS, zip(*percentages, strict=True), strict=False)
    return Eau(
        (GROUPS[min(found)], GROUPS[max(found)]),
        {years: (min(values), max(values)) for years, values in at_years},
        _open({**facts, "grade": gradings, "very_high_risk_features": features}),
    )


def word_eortc(record: ClinicalRecord) -> RiskText:
    title, result = "EORTC risk tables (2006)", eortc(record)
    if isinstance(result, NotApplicable):
        return RiskText(title, (), (result.reason,))
    rows = []
    for name, (best, worst) in result.rates.items():
        outcome, years = name.split("_")
        interval = f" (95% CI {best.lower:g}–{best.upper:g})" if best == worst else ""
        value = f"{_span(best.percent, worst.percent)}%{interval}"
        rows.append((_within(outcome.capitalize(), int(years[0])), value))
    scores = (
        f"Recurrence score {_span(*result.recurrence_points)} of 17, "
        f"progression score {_span(*result.progression_points)} of 23."
    )
    limits = "Counted from the resection. Overstates the risk after BCG."
    return RiskText(title, tuple(rows), (scores, *_unknown_note(result.unknown), limits))


def word_eau(record: ClinicalRecord) -> RiskText:
    title, result = "EAU risk group (2021)", eau(record)
    if isinstance(result, NotApplicable):
        return RiskText(title, (), (result.reason,))
    rows = [("Risk group", " to ".join(dict.fromkeys(result.group)))]
    rows += [
        (_within("Progression", years), f"{_span(*span)}%")
        for years, span in result.progression.items()
    ]
    notes = _unknown_note(result.unknown)
    if record.very_high_risk_features:
        notes += ("No percentages are published for very-high-risk features.",)
    elif record.t_stage == "Tis":
        notes += ("No percentages are published for carcinoma in situ alone.",)
    elif not result.progression:
        notes += ("No percentages are published for a recurrent tumour.",)
    elif {"prior_recurrences_per_year", "very_high_risk_features"} & set(result.unknown):
        notes += ("The percentages hold only for a first tumour without very-high-risk features.",)
    return RiskText(title, tuple(rows), notes)


def _group(stage: str, grade: str, factors: int, cis: bool, recurrent: bool) -> int:
    intermediate, high, very_high, very_high_with_cis = _FACTORS_NEEDED[stage, grade]
    if factors >= (very_high_with_cis if cis else very_high):
        return _VERY_HIGH
    if cis or factors >= high:
        return _HIGH
    return _INTERMEDIATE if recurrent or factors >= intermediate else _LOW


def _possible(value: float | None, otherwise: tuple[int, ...] = (False, True)) -> list[float]:
    return list(otherwise) if value is None else [value]


def _large(record: ClinicalRecord) -> list[float]:
    return _possible(None if record.tumor_size_cm is None else record.tumor_size_cm >= 3)


def _open(possible: Mapping[str, Iterable[object]]) -> tuple[str, ...]:
    return tuple(name for name, values in possible.items() if len(list(values)) > 1)


def _wrong_stage(record: ClinicalRecord, stages: str) -> NotApplicable:
    stage = f"the stage is {record.t_stage}" if record.t_stage else "the T stage is unknown"
    return NotApplicable(f"Applies to stages {stages} only; {stage}.")


def _unknown_note(unknown: tuple[str, ...]) -> tuple[str, ...]:
    names = ", ".join(LABELS[name][0].lower() + LABELS[name][1:] for name in unknown)
    return (f"Covers every value of what is unknown: {names}.",) if unknown else ()


def _within(outcome: str, years: int) -> str:
    return f"{outcome}, {years} year{'s' * (years > 1)}"


def _span(lowest: float, highest: float) -> str:
    return f"{lowest:g}" if lowest == highest else f"{lowest:g}–{highest:g}"
