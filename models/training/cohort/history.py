"""Which cases a folder of weights has learned from, so that none is passed off as new."""

import json
from collections.abc import Iterable
from pathlib import Path

from models.card import read_card
from models.training.cohort import published
from models.training.cohort.cases import Case, Cohort
from study.errors import InputError

HISTORY_FILE = "trained-on.json"
_FORMAT = 1


def write_history(folder: Path, keys: Iterable[str]) -> None:
    content = json.dumps({"format": _FORMAT, "keys": sorted(keys)}, indent=0)
    (folder / HISTORY_FILE).write_text(content, encoding="utf-8")


def read_history(folder: Path) -> set[str]:
    """The keys are hashes, and name nobody."""
    path = folder / HISTORY_FILE
    try:
        return set(json.loads(path.read_bytes())["keys"])
    except FileNotFoundError:
        return set()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(path, f"the list of training cases is damaged ({error})") from error


def seen_by(folder: Path, cohort: Cohort) -> list[Case]:
    """All cases of each patient that these weights, or those they started from, may have met."""
    keys = read_history(folder)
    knows_published = any(published.DOI in source for source in read_card(folder).training_data)
    patients = {
        case.patient
        for case in cohort.cases
        if case.key in keys or (knows_published and published.is_published(case.path.name))
    }
    return [case for case in cohort.cases if case.patient in patients]
