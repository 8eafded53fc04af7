"""What is kept of one study, and the JSON document that holds it."""

import json
from dataclasses import asdict, dataclass, field
from datetime import date
from enum import StrEnum

import numpy as np

from study.clinical import ClinicalRecord
from study.findings import Findings
from study.series import Role

_DATES = ("last_resection", "last_instillation", "last_cystoscopy")


class State(StrEnum):
    UNREAD = "unread"
    IN_PROGRESS = "in progress"
    REPORTED = "reported"


@dataclass(frozen=True, kw_only=True)
class Stored:
    state: State = State.UNREAD
    record: ClinicalRecord | None = None
    """None until the reader edits the form."""
    roles: tuple[tuple[str, Role], ...] = ()
    """Each role that the reader gave, with the series' key, in order."""
    attached: tuple[str, ...] = ()
    """Copies of cystoscopy files, by their paths under the study's folder in the store."""
    findings: Findings = field(default_factory=Findings)

    def to_document(self) -> str:
        parts = {
            "record": self.record and asdict(self.record),
            "roles": self.roles,
            "attached": self.attached,
            "findings": self.findings.to_data(),
        }
        return json.dumps(parts, default=_plain)

    @classmethod
    def from_document(cls, state: str, document: str) -> "Stored":
        parts = json.loads(document)
        if record := parts["record"]:
            dates = {name: date.fromisoformat(record[name]) for name in _DATES if record[name]}
            record = ClinicalRecord(**record | dates)
        return cls(
            state=State(state),
            record=record,
            roles=tuple((key, Role(role)) for key, role in parts["roles"]),
            attached=tuple(parts["attached"]),
            findings=Findings.from_data(parts["findings"]),
        )


def _plain(value: date | np.generic) -> object:
    """numpy's numbers pass for Python's everywhere but in JSON, where one would stop all saving."""
    return value.isoformat() if isinstance(value, date) else value.item()
