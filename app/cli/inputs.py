"""What `predict`, `report` and `batch` share on the way to a prediction."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.messages import progress, say
from app.importing import import_engine
from app.report.content import ReportOptions, Section, kept_frames
from app.report.letterhead import Letterhead, read_logo, stored_letterhead
from inference.results import Prediction
from study.clinical import ClinicalRecord
from study.clinical_files import read_records, record_of
from study.findings import Findings
from study.series import Study
from study.table import Table

if TYPE_CHECKING:
    from inference.engine import Engine


def clinical_table(path: Path | None) -> Table | None:
    return read_records(path) if path else None


def say_ignored(table: Table | None) -> None:
    if table and table.ignored:
        say(f"{table.path}: not used: {', '.join(table.ignored[:20])}")


def patient_id(study: Study) -> str:
    """Files that are not DICOM go by the name of their folder or archive."""
    return study.patient.id or Path(study.source).resolve().name.removesuffix(".zip")


def clinical_record(table: Table | None, study: Study) -> ClinicalRecord:
    if table is None:
        return ClinicalRecord().filled_from(study.patient)
    # A folder's name is no proof of identity: it may pick a row, but not refuse the only one.
    named = study.patient.id or (patient_id(study) if len(table.rows) > 1 else "")
    return record_of(table, named).filled_from(study.patient)


def start_engine(arguments: Namespace) -> "Engine":
    progress("Loading the networks", 0, 0)
    import_engine()
    from inference.engine import Engine

    return Engine(device=arguments.device, weights=arguments.weights)


def predict_for_report(
    engine: "Engine", study: Study, record: ClinicalRecord, findings: Findings
) -> Prediction:
    """With the video frames that the reader kept from between the sampled ones."""
    prediction = engine.predict(study, record, progress)
    done = {result.frame.key for result in prediction.frames}
    if kept := [frame for frame in kept_frames(study, findings) if frame.key not in done]:
        return replace(prediction, frames=(*prediction.frames, *engine.classify(kept, progress)))
    return prediction


def report_options(arguments: Namespace) -> ReportOptions:
    stored = stored_letterhead()
    letterhead = Letterhead(
        stored.institution if arguments.institution is None else arguments.institution,
        read_logo(arguments.logo) if arguments.logo else stored.logo,
        arguments.paper or stored.paper,
    )
    sections = (Section[name.upper().replace("-", "_")] for name in arguments.without)
    return ReportOptions(letterhead=letterhead, left_out=frozenset(sections))
