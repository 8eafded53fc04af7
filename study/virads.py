"""VI-RADS (Panebianco et al., Eur Urol 2018): how likely a lesion is to invade the muscle."""

from dataclasses import dataclass
from datetime import date

from study.clinical import ClinicalRecord

INVASION = {1: "very unlikely", 2: "unlikely", 3: "equivocal", 4: "likely", 5: "very likely"}
SIGNS = {
    1: "muscle layer unbroken, lesion under 1 cm",
    2: "muscle layer unbroken, larger lesion with a stalk or a thickened inner layer",
    3: "no sign of category 2, and no clear break",
    4: "tumour enters the muscle",
    5: "tumour reaches the fat outside the bladder",
}

_OVERSTAGING_DAYS = 14
_AIR_DAYS = 3


@dataclass(frozen=True, kw_only=True)
class Categories:
    """The reader's category of each sequence; None where it was not or could not be read."""

    t2: int | None = None
    dwi: int | None = None
    dce: int | None = None


@dataclass(frozen=True)
class Proposal:
    score: int
    decided_by: str
    notes: tuple[str, ...]


def propose(categories: Categories) -> Proposal | None:
    """DWI decides, and DCE where DWI cannot be read. T2 alone gives no overall score."""
    named = {"T2": categories.t2, "DWI": categories.dwi, "DCE": categories.dce}
    given = {name: category for name, category in named.items() if category is not None}
    decider = next((name for name in ("DWI", "DCE") if name in given), None)
    if decider is None:
        return None
    notes = []
    if len(set(given.values())) > 1:
        listed = ", ".join(f"{name} {category}" for name, category in given.items())
        notes.append(f"Categories differ ({listed}); {decider} decides.")
    if "DCE" not in given:
        notes.append("Read without contrast.")
    return Proposal(given[decider], decider, tuple(notes))


def timing_cautions(record: ClinicalRecord, examined: date | None) -> tuple[str, ...]:
    """What a procedure shortly before the scan does to its reading."""
    rules = (
        (record.last_resection, _OVERSTAGING_DAYS, "a resection, which tends to overstage"),
        (record.last_instillation, _OVERSTAGING_DAYS, "an instillation, which tends to overstage"),
        (record.last_cystoscopy, _AIR_DAYS, "a cystoscopy, whose air may distort DWI"),
    )
    return tuple(
        f"Scanned within {days} days of {what}."
        for done, days, what in rules
        if done and examined and 0 <= (examined - done).days <= days
    )
