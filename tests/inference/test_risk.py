import random
from itertools import product

import pytest

from inference.risk import GROUPS, NotApplicable, eau, eortc, word_eau, word_eortc
from study.clinical import ClinicalRecord

MILDEST = {
    "age": 70,
    "tumor_count": 1,
    "tumor_size_cm": 2.9,
    "t_stage": "Ta",
    "cis": False,
    "prior_recurrences_per_year": 0,
    "very_high_risk_features": False,
}
FACTORS = [{"age": 71}, {"tumor_count": 2}, {"tumor_size_cm": 3}]


def record(**changes):
    return ClinicalRecord(**MILDEST | changes)


@pytest.mark.parametrize(
    ("changes", "points", "percentages"),
    [
        ({}, (0, 0), (15, 31, 0.2, 0.8)),
        ({"grade_1973": "G2"}, (1, 0), (24, 46, 0.2, 0.8)),
        ({"prior_recurrences_per_year": 1}, (2, 2), (24, 46, 1, 6)),
        ({"prior_recurrences_per_year": 1.1}, (4, 2), (24, 46, 1, 6)),
        ({"cis": True}, (1, 6), (24, 46, 1, 6)),
        ({"tumor_count": 7, "t_stage": "T1"}, (4, 7), (24, 46, 5, 17)),
        ({"tumor_size_cm": 3, "grade_1973": "G3"}, (5, 8), (38, 62, 5, 17)),
        ({"tumor_count": 8, "tumor_size_cm": 3}, (9, 6), (38, 62, 1, 6)),
        ({"tumor_count": 8, "tumor_size_cm": 3, "cis": True}, (10, 12), (61, 78, 5, 17)),
        ({"tumor_count": 2, "cis": True, "grade_1973": "G3"}, (6, 14), (38, 62, 17, 45)),
    ],
)
def test_eortc_at_the_edges_of_its_rows(changes, points, percentages):
    result = eortc(record(**{"grade_1973": "G1"} | changes))
    assert (result.recurrence_points, result.progression_points) == tuple((p, p) for p in points)
    found = [(best.percent, worst.percent) for best, worst in result.rates.values()]
    assert found == [(percent, percent) for percent in percentages]


@pytest.mark.parametrize(
    ("stage", "grade", "without_cis", "with_cis"),
    [
        ("Ta", "low", "llih", "hhhh"),
        ("Ta", "high", "iihh", "hhhv"),
        ("T1", "low", "lihh", "hhhh"),
        ("T1", "high", "hhhv", "hvvv"),
        ("Ta", "G1", "llii", "hhhh"),
        ("Ta", "G2", "iiih", "hhhh"),
        ("Ta", "G3", "iihh", "hhhv"),
        ("T1", "G1", "liih", "hhhh"),
        ("T1", "G2", "ihhh", "hhvv"),
        ("T1", "G3", "hhhv", "hvvv"),
    ],
)
def test_eau_group_for_none_to_three_factors(stage, grade, without_cis, with_cis):
    grading = {"grade_1973" if grade[0] == "G" else "grade_2004": grade}
    for (cis, initials), count in product(((False, without_cis), (True, with_cis)), range(4)):
        factors = {name: value for factor in FACTORS[:count] for name, value in factor.items()}
        lowest, highest = eau(record(t_stage=stage, cis=cis, **grading, **factors)).group
        assert lowest[0] == highest[0] == initials[count]


def test_eau_takes_the_higher_of_two_gradings_with_its_percentages():
    result = eau(record(grade_2004="low", grade_1973="G2"))
    assert result.group == ("intermediate", "intermediate")
    assert result.progression == {1: (0.65, 0.65), 5: (3.6, 3.6), 10: (7.4, 7.4)}


@pytest.mark.parametrize(
    ("changes", "group", "why"),
    [
        ({"prior_recurrences_per_year": 0.5}, "intermediate", "a recurrent tumour"),
        ({"t_stage": "Tis", "cis": None}, "high", "carcinoma in situ alone"),
        ({"very_high_risk_features": True}, "very high", "very-high-risk features"),
    ],
)
def test_eau_gives_no_percentages_where_none_are_published(changes, group, why):
    text = word_eau(record(grade_2004="low", **changes))
    assert text.rows == (("Risk group", group),)
    assert text.notes == (f"No percentages are published for {why}.",)


def test_a_range_is_exactly_what_the_unknowns_could_give():
    possible = {
        "age": (60, 80),
        "tumor_count": (1, 2, 8),
        "tumor_size_cm": (1, 4),
        "cis": (False, True),
        "prior_recurrences_per_year": (0, 1, 2),
        "very_high_risk_features": (False, True),
        "grade_1973": ("G1", "G2", "G3"),
    }
    chance = random.Random(1)
    for _ in range(60):
        known = {name: chance.choice(values) for name, values in possible.items()}
        known["t_stage"] = chance.choice(("Ta", "T1"))
        unknown = chance.sample(sorted(possible), 3)
        partial = ClinicalRecord(**known | dict.fromkeys(unknown))
        complete = [
            ClinicalRecord(**known | dict(zip(unknown, values, strict=True)))
            for values in product(*(possible[name] for name in unknown))
        ]
        for name, span in eortc(partial).rates.items():
            rates = [eortc(case).rates[name][0] for case in complete]
            assert span == (min(rates), max(rates))
        if "grade_1973" not in unknown:
            groups = sorted((eau(case).group[0] for case in complete), key=GROUPS.index)
            assert eau(partial).group == (groups[0], groups[-1])


def test_what_is_partly_known_narrows_the_range():
    result = eortc(record(tumor_count=None, multiple=True, grade_2004="high"))
    assert (result.recurrence_points, result.progression_points) == ((4, 8), (3, 8))
    text = word_eortc(record(grade_2004="low"))
    assert text.rows[0] == ("Recurrence, 1 year", "15–24%")
    assert text.rows[2] == ("Progression, 1 year", "0.2% (95% CI 0–0.7)")
    assert "unknown: grade (WHO 1973)" in text.notes[1]


@pytest.mark.parametrize(("stage", "why"), [(None, "T stage is unknown"), ("T2", "stage is T2")])
def test_the_tables_say_why_they_give_nothing(stage, why):
    for word in (word_eortc, word_eau):
        text = word(record(t_stage=stage))
        assert not text.rows and why in text.notes[0]
    assert isinstance(eortc(record(t_stage="Tis", cis=True)), NotApplicable)
