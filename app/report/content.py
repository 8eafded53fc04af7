"""What goes into a report. No Qt."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from app.files import file_name
from app.report.letterhead import Letterhead
from inference.results import FrameResult, MriResult, Prediction
from study.clinical import ClinicalRecord
from study.errors import InputError
from study.findings import Findings
from study.series import SEQUENCES, Frame, Study

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = (
    r"\d{4}[-./年]\d{1,2}[-./月]\d{1,2}|\d{1,2}(?P<mark>[-./])\d{1,2}(?P=mark)\d{2,4}|\d{8}"
    rf"|{_DAY}[. -]{{0,2}}{_MONTH}[, -]{{0,2}}\d{{4}}|{_MONTH} {_DAY},? \d{{4}}"
)


class Section(StrEnum):
    """The parts that can be left out, by their headings."""

    CLINICAL = "Clinical data"
    FINDINGS = "Findings"
    RISK = "Risk tables"
    NETWORKS = "Networks’ results"
    KEY_IMAGES = "Key images"
    GATES = "Gate weights"
    CYSTOSCOPY = "Cystoscopy"


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    letterhead: Letterhead = field(default_factory=Letterhead)
    left_out: frozenset[str] = frozenset()
    """Sections, and the keys of places and frames."""
    anonymous: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Report:
    """Making one raises `InputError` if the prediction was made from any other input."""

    study: Study
    record: ClinicalRecord
    prediction: Prediction | None = None
    findings: Findings = field(default_factory=Findings)
    options: ReportOptions = field(default_factory=ReportOptions)
    created: datetime = field(default_factory=datetime.now)

    def __post_init__(self) -> None:
        if self.prediction and (cause := self._outdated(self.prediction)):
            raise InputError("Report", f"the networks’ result is outdated: {cause}")

    def has(self, section: Section) -> bool:
        return section not in self.options.left_out

    @property
    def mri(self) -> MriResult | None:
        """None also where the networks' results are left out."""
        return self.prediction.mri if self.prediction and self.has(Section.NETWORKS) else None

    @cached_property
    def frame_results(self) -> Mapping[str, FrameResult]:
        shown = self.prediction.frames if self.prediction and self.has(Section.NETWORKS) else ()
        return {result.frame.key: result for result in shown}

    def free_text(self, text: str) -> str:
        """Text that somebody typed; in an anonymous copy, without names, numbers and dates."""
        if self.options.anonymous:
            text = unicodedata.normalize("NFC", text)
            for found in reversed([*self._identity.finditer(_unaccented(text))]):
                text = f"{text[: found.start()]}[removed]{text[found.end() :]}"
        return text

    @cached_property
    def _identity(self) -> re.Pattern[str]:
        patient = self.study.patient
        plain = _unaccented(unicodedata.normalize("NFC", patient.name))
        names = [_spellings(name) for name in re.findall(r"[^\W_]+", plain) if len(name) > 1]
        # Scripts without spaces have no word boundaries, and names of a single character.
        unspaced = re.findall(r"[\u3040-\u9fff\uac00-\ud7af]+", patient.name)
        numbers = [re.escape(_unaccented(n)) for n in (patient.id, self.study.accession) if n]
        whole = (rf"(?<![a-z0-9]){word}(?![a-z0-9])" for word in numbers + names)
        return re.compile("|".join((_DATE, *unspaced, *whole)), re.IGNORECASE)

    def _outdated(self, prediction: Prediction) -> str | None:
        if prediction.study_key != self.study.key:
            return "it belongs to another study"
        clips = {clip.key for clip in self.study.clips}
        if any(result.frame.clip.key not in clips for result in prediction.frames):
            return "a frame has been removed"
        if (mri := prediction.mri) is None:
            return None
        if mri.record != self.record:
            return "the clinical data have changed"
        for role in SEQUENCES:
            chosen, read = self.study.chosen.get(role), mri.sequences.get(role)
            passed_over = role in mri.refused or mri.withheld or role not in mri.card.sequences
            if (chosen and chosen.key) != (read and read.series.key) and (read or not passed_over):
                return f"another series has been chosen as {role}"
        return None


def _unaccented(text: str) -> str:
    """Letter for letter, so that places in it are places in the text."""
    return "".join(unicodedata.normalize("NFD", c)[0] if c < "\u2000" else c for c in text)


def _spellings(name: str) -> str:
    """A scanner's MUELLER or MULLER is the reader's Müller, or Müllers."""
    pattern = re.sub("ss|ß", "(?:ss|ß)", re.sub(r"([aou])e?(?=[^e])", r"\1e?", name.lower()))
    return pattern + "s?" * (len(name) > 3)


def kept_frames(study: Study, findings: Findings) -> list[Frame]:
    """The frames that the reader chose for the report."""
    clips = {clip.key: clip for clip in study.clips}
    keys = (note.frame_key.rpartition("#") for note in findings.frames if note.kept)
    return [Frame(clips[clip], int(index)) for clip, _, index in keys if clip in clips]


def suggested_name(report: Report) -> str:
    study = report.study
    if report.options.anonymous:
        return f"report_anonymous_{report.created:%Y%m%d-%H%M%S}.pdf"
    examined = study.examined.isoformat() if study.examined else ""
    return f"{file_name('report', study.patient.id or study.key[:8], examined)}.pdf"
