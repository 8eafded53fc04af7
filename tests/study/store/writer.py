"""A process that saves without end, and tells of each save once it is done."""

import os
from itertools import count

from study.clinical import ClinicalRecord
from study.findings import Findings
from study.series import Study
from study.store import database
from study.store.claim import Claim
from study.store.stored import Stored


def numbered(number):
    """Spans many pages of the file, so that half a write would show."""
    record = ClinicalRecord(hospitalizations=number % 1000)
    return Stored(record=record, findings=Findings(impression=f"{number} " * 20_000))


def save_for_ever(home, key, first, pipe):
    os.environ["VESICA_HOME"] = str(home)
    claim = Claim(Study(key=key, source=""))
    for number in count(first):
        database.write({key: numbered(number)})
        pipe.send(number)
    claim.release()
