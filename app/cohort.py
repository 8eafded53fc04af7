"""A report for each study under a folder, with clinical data matched by patient ID."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from app import VERSION
from app.export.results import RESULT_COLUMNS, study_row
from app.export.spreadsheet import Cell
from app.files import file_name, make_folder, write_whole
from app.report.content import Report, ReportOptions
from app.report.pdf import write_report
from inference.results import Prediction
from study.clinical import ClinicalRecord, RecordError
from study.clinical_files import parse_record
from study.errors import InputError
from study.findings import Findings
from study.progress import Progress
from study.reading import open_paths
from study.reading.worklist import Listing
from study.series import Opened, Skipped, Study
from study.store.work import recall
from study.table import Row, Table

COLUMNS = (
    *("patient_id", "patient_name", "examined", "status", "clinical_data", "report"),
    *RESULT_COLUMNS,
    *("notes", "source"),
)

Result = dict[str, Cell]
Predict = Callable[[Study, ClinicalRecord, Findings], Prediction]


class ClinicalRows:
    """A cohort's table by patient ID. Rows that are faulty or disagree are named, and not used."""

    def __init__(self, table: Table) -> None:
        if "patient_id" not in table.columns:
            raise InputError(table.path, "no column is headed patient_id")
        self._rows: dict[str, list[Row]] = defaultdict(list)
        for row in table.rows:
            self._rows[row.text("patient_id")].append(row)
        self._nameless = self._rows.pop("", [])

    def __contains__(self, patient_id: str) -> bool:
        return patient_id in self._rows

    def find(self, patient_id: str) -> tuple[ClinicalRecord | None, str]:
        """The record, and where it is from or why there is none."""
        if not (rows := self._rows.get(patient_id)):
            return None, "no row"
        try:
            records = {parse_record(row.cells) for row in rows}
        except RecordError as error:
            return None, f"{_numbers(rows)} not used: {error}"
        if len(records) > 1:
            return None, f"{_numbers(rows)} not used: duplicates that disagree"
        return records.pop(), _numbers(rows) + (": duplicates that agree" if rows[1:] else "")

    def faults(self, patient_ids: Iterable[str]) -> list[str]:
        present = dict.fromkeys(patient_ids)
        unpadded = {name.lstrip("0").casefold(): name for name in present}
        found = [f"{_numbers(self._nameless)}: no patient ID"] if self._nameless else []
        for name, rows in self._rows.items():
            record, origin = self.find(name)
            if record is None or len(rows) > 1:
                found.append(f"patient {name}: {origin}")
            if name not in present:
                similar = unpadded.get(name.lstrip("0").casefold())
                hint = f" (there is a study of {similar})" if similar else ""
                found.append(f"patient {name}: {_numbers(rows)} unmatched: no study{hint}")
        return found + [f"patient {name}: no row" for name in present if name not in self]


class Batch:
    """Writes each study's report, unless an earlier run did from the very same inputs."""

    def __init__(
        self,
        root: Path,
        output: Path,
        rows: ClinicalRows | None,
        options: ReportOptions,
        weights: Sequence[str],
    ) -> None:
        self._root, self._output, self._rows, self._options = root, output, rows, options
        self._settings = (VERSION, weights, options.letterhead, sorted(options.left_out))
        self._opened: tuple[tuple[str, ...], Opened] | None = None
        make_folder(output / ".resume")

    def patient_id(self, listing: Listing) -> str:
        """Files that are not DICOM go by a folder's name: one that the table has, or their own."""
        if listing.patient.id:
            return listing.patient.id
        source = Path(listing.source).resolve()
        folders = [source, *(up for up in source.parents if self._root in up.parents)]
        names = [folder.name.removesuffix(".zip") for folder in folders]
        return next((name for name in names if self._rows and name in self._rows), names[0])

    def result(self, listing: Listing, predict: Predict, progress: Progress) -> tuple[Result, bool]:
        """Its row, and whether an earlier run made it. A study that fails gets a row too."""
        patient_id = self.patient_id(listing)
        examined = listing.examined.isoformat() if listing.examined else ""
        name = f"{file_name(patient_id, examined, listing.row[:8])}.pdf"
        row: Result = {
            "patient_id": patient_id,
            "patient_name": listing.patient.name,
            "examined": examined,
            "source": listing.source,
        }
        try:
            results, resumed = self._report(listing, name, row, predict, progress)
        except InputError as error:
            if Path(error.source) == self._output / name:
                raise  # A full disk would fail every further study too.
            return row | {"status": "failed", "notes": str(error)}, False
        except Exception as error:  # Nobody watches a batch, so not even a bug may end it.
            return row | {"status": "failed", "notes": f"internal error: {error!r}"}, False
        return row | results | {"status": "done", "report": name}, resumed

    def _report(
        self, listing: Listing, name: str, row: Result, predict: Predict, progress: Progress
    ) -> tuple[Result, bool]:
        if self._opened is None or self._opened[0] != listing.paths:
            self._opened = listing.paths, open_paths(listing.paths, progress)
        opened = self._opened[1]
        found = next((study for study in opened.studies if study.key == listing.key), None)
        if found is None:
            raise InputError(listing.source, _causes(opened.skipped) or "the study is gone")
        work = recall(found, progress)
        study, record, origin = work.study, work.record, "stored" if work.stored.record else "none"
        if self._rows:
            patient_id = self.patient_id(listing)
            if patient_id in self._rows:
                study = replace(study, patient=replace(study.patient, id=patient_id))
            listed, origin = self._rows.find(patient_id)
            record = listed.filled_from(study.patient) if listed else record
            if work.stored.record and not listed:
                origin += "; the stored form was used"
        row |= {"clinical_data": origin, "notes": _causes(opened.skipped + work.skipped)}
        images = [(role, item.key, item.grid.shape) for role, item in study.chosen.items()]
        inputs = (self._settings, images, [clip.key for clip in study.clips], record, work.findings)
        fingerprint = hashlib.sha256(ascii(inputs).encode()).hexdigest()
        receipt = self._output / ".resume" / f"{listing.row}.json"
        with suppress(OSError, ValueError, KeyError, TypeError):
            earlier = json.loads(receipt.read_bytes())
            if earlier["inputs"] == fingerprint and (self._output / name).is_file():
                return earlier["results"], True
        receipt.unlink(missing_ok=True)
        prediction = predict(study, record, work.findings)
        report = Report(
            study=study,
            record=record,
            prediction=prediction,
            findings=work.findings,
            options=self._options,
        )
        write_report(report, self._output / name, progress)
        results = study_row(record, prediction)
        write_whole(receipt, json.dumps({"inputs": fingerprint, "results": results}).encode())
        return results, False


def unread_rows(
    root: Path, skipped: Iterable[Skipped], listings: Iterable[Listing]
) -> list[Result]:
    """A row for each folder, and each file of the root, where nothing made a study."""
    read = {Path(path) for listing in listings for path in (listing.source, *listing.paths)}
    holders = {folder for path in read for folder in (path, *path.parents)}
    unread: dict[Path, list[Skipped]] = defaultdict(list)
    for item in skipped:
        path = Path(item.path)
        place = path if path.parent == root or path.suffix.lower() == ".zip" else path.parent
        if place not in holders and not (read - {root}).intersection(path.parents):
            unread[place].append(item)
    return [
        {"status": "not read", "notes": _causes(items), "source": str(place)}
        for place, items in unread.items()
    ]


def _causes(skipped: Sequence[Skipped]) -> str:
    named = [f"{Path(item.path).name}: {item.reason}" for item in skipped[:3]]
    if len(skipped) > len(named):
        named.append(f"{len(skipped) - len(named)} more files skipped")
    return " | ".join(named)


def _numbers(rows: Sequence[Row]) -> str:
    return f"{'rows' if rows[1:] else 'row'} {', '.join(str(row.number) for row in rows)}"
