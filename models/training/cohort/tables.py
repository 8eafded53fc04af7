"""From a hospital's table to cases. Every row is opened, and every fault is found in one pass."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import torch

from models.admission import SeriesAdmission
from models.familiarity import PELVIS_VIEW
from models.training.cohort import published
from models.training.cohort.cases import RECURRENCE, Case, Cohort, Question, TableFaults
from study import typed
from study.clinical import ClinicalRecord
from study.clinical_files import CLINICAL_COLUMNS, PATIENT_COLUMN, parse_record
from study.errors import InputError
from study.progress import Progress, silent
from study.reading import open_one
from study.series import Frame, Study
from study.table import Columns, Row, Table, read_table

_STUDY_COLUMNS: Columns = {
    "study": ("study folder", "study path", "study dir", "folder", "path", "directory", "mri"),
    "recurrence": ("outcome", "label", "recurred", "recurrent", "relapse"),
    **PATIENT_COLUMN,
    **CLINICAL_COLUMNS,
}
_FRAME_COLUMNS: Columns = {
    "file": ("file name", "file path", "path", "frame", "image", "HLY"),
    "label": ("class", "tissue", "tissue type"),
    **PATIENT_COLUMN,
    "frame_number": (),
}
_SKIPPED_A_ROW = 3
_OUTCOMES = {"recurrence": "yes", "recurrent": "yes", "no recurrence": "no", "none": "no"}
_TISSUES = {
    "high grade cancer": "hgc",
    "low grade cancer": "lgc",
    "non suspicious tissue": "nst",
    "no tumor lesion": "ntl",
    "no tumour lesion": "ntl",
}


def read_cohort(question: Question, path: Path, progress: Progress = silent) -> Cohort:
    """Raises `TableFaults` unless every row can be used."""
    is_mri = question is RECURRENCE
    columns = _STUDY_COLUMNS if is_mri else _FRAME_COLUMNS
    table = read_table(path, columns)
    if absent := [name for name in list(columns)[:2] if name not in table.columns]:
        raise InputError(path, f"there is no column named {' or '.join(absent)}")
    if not table.rows:
        raise InputError(path, "there are headings but no row of values")
    if not is_mri and "patient_id" not in table.columns and not any(map(_case_number, table.rows)):
        raise InputError(path, "there is no column named patient_id, and folds are by patient")
    reader = _RowReader(question, table)
    read: Callable[[Row], Case | None] = reader.study if is_mri else reader.frame
    cases = []
    for done, row in enumerate(table.rows):
        progress("Checking the table", done, len(table.rows))
        if case := read(row):
            cases.append(case)
    reader.compare(cases)
    if reader.faults:
        raise TableFaults(path, reader.faults)
    ignored = [f"Columns that are not used: {', '.join(table.ignored)}."] * bool(table.ignored)
    return Cohort(question, path, cases, (*ignored, *reader.notes))


def open_study(case: Case) -> Study:
    return open_one([case.path]).studies[0]


def open_frame(case: Case) -> Frame:
    return Frame(open_study(case).clips[0], case.frame)


@dataclass
class _RowReader:
    question: Question
    table: Table
    faults: list[tuple[int, str]] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    _spellings: dict[str, str] = field(default_factory=dict)
    _ids_in_files: dict[int, str] = field(default_factory=dict)
    _listings: dict[Path, dict[str, list[Path]]] = field(default_factory=dict)

    def study(self, row: Row) -> Case | None:
        """None where the images cannot be opened; other faults leave the case to be compared."""
        label, record, patient = -1, ClinicalRecord(), ""
        with self._noting(row):
            label = _outcome(row.text("recurrence"))
        with self._noting(row):
            record = parse_record(row.cells)
        with self._noting(row):
            patient = self._named_patient(row)
        with self._noting(row):
            path = self._find("study", [row.text("study")])
            opened = open_one([path])
            study = opened.studies[0]
            for skipped in opened.skipped[:_SKIPPED_A_ROW]:
                self.notes[f"Row {row.number}: skipped {skipped.path}: {skipped.reason}"] = None
            _check_sequences(study, row.text("study"))
            if study.patient.id:
                self._ids_in_files[row.number] = self._one_spelling(study.patient.id)
            if not patient and not study.patient.id:
                self.notes["With no patient_id column, each study counts as one patient."] = None
            return Case(
                row=row.number,
                name=row.text("study"),
                path=path,
                key=study.key,
                patient=patient or self._ids_in_files.get(row.number, f"study {study.key[:8]}"),
                label=label,
                record=record.filled_from(study.patient),
            )
        return None

    def frame(self, row: Row) -> Case | None:
        name, label, patient = row.text("file"), -1, ""
        with self._noting(row):
            label = _tissue(row.text("label"), self.question.classes)
        with self._noting(row):
            patient = self._named_patient(row) or self._patient_in_name(row)
        with self._noting(row):
            folders = self.question.classes if label < 0 else [self.question.classes[label]]
            path = self._find("file", [p for f in folders for p in published.places(name, f)])
            clips = open_one([path]).studies[0].clips if path.is_file() else ()
            if len(clips) != 1:
                raise ValueError(f'"{name}" is not one cystoscopy image or video')
            frame = Frame(clips[0], _frame_index(row.text("frame_number"), clips[0].shape[0]))
            frame.read()
            return Case(
                row=row.number,
                name=name,
                path=path,
                key=frame.key,
                patient=patient,
                label=label,
                frame=frame.index,
            )
        return None

    def compare(self, cases: Sequence[Case]) -> None:
        """Faults that lie between rows. Most would put one patient on both sides of a split."""
        first_with_key: dict[str, Case] = {}
        first_with_id: dict[str, Case] = {}
        patients = {case.patient for case in cases}
        # An anonymiser may write one ID into every study.
        ids = self._ids_in_files if len(set(self._ids_in_files.values())) > 1 else {}
        inferred = self.question is not RECURRENCE and "patient_id" not in self.table.columns
        for case in cases:
            twin = first_with_key.setdefault(case.key, case)
            # A video often holds the same frame twice, which is no fault.
            still = case.path != twin.path and self.question is not RECURRENCE
            agree = inferred or (case.patient, case.label) == (twin.patient, twin.label)
            in_files = ids.get(case.row, "")
            namesake = first_with_id.setdefault(in_files, case) if in_files else case
            if twin is not case and not (still and agree):
                cause = f"holds the same images as row {twin.row}"
            elif in_files and in_files != case.patient and in_files in patients:
                cause = f"is of patient {in_files} by its files, and of {case.patient} by the table"
            elif namesake.patient != case.patient:
                cause = (
                    f"has the patient ID of row {namesake.row} in its files, but not in the table"
                )
            else:
                continue
            self.faults.append((case.row, f'"{case.name}" {cause}'))

    @contextmanager
    def _noting(self, row: Row) -> Iterator[None]:
        try:
            yield
        except (ValueError, InputError) as error:
            self.faults.append((row.number, str(error)))

    def _named_patient(self, row: Row) -> str:
        """Empty where the table has no such column."""
        if "patient_id" not in self.table.columns:
            return ""
        if typed.word(row.text("patient_id")) is None:
            raise ValueError("patient_id is missing")
        return self._one_spelling(row.text("patient_id"))

    def _patient_in_name(self, row: Row) -> str:
        if not (patient := _case_number(row)):
            raise ValueError("neither a patient_id column nor the file's name gives the patient")
        self.notes["Patients are taken from the case numbers in the file names."] = None
        return patient

    def _one_spelling(self, patient: str) -> str:
        """P7 and p7 are one patient, and so are 007 and what a spreadsheet makes of it."""
        return self._spellings.setdefault((typed.word(patient) or "").lstrip("0"), patient)

    def _find(self, column: str, names: Sequence[str]) -> Path:
        """The first that exists, from the table's folder. Case and slashes may be Windows'."""
        if not names[0]:
            raise ValueError(f"{column} is missing")
        for name in names:
            path = self.table.path.parent
            with suppress(OSError, ValueError):
                for part in Path(name.strip('"').replace("\\", "/")).parts:
                    path = path / part if (path / part).exists() else self._any_case(path, part)
                return path
        raise ValueError(
            f'{column} "{names[0]}" is not found in {self.table.path.resolve().parent}'
        )

    def _any_case(self, folder: Path, name: str) -> Path:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for path in folder.iterdir():
                self._listings[folder][path.name.casefold()].append(path)
        (only,) = self._listings[folder][name.casefold()]
        return only


def _case_number(row: Row) -> str:
    return published.patient_of(PureWindowsPath(row.text("file")).name)


def _outcome(text: str) -> int:
    try:
        recurred = typed.yes_no(_OUTCOMES.get(text.casefold(), text))
    except ValueError as error:
        raise ValueError(f'recurrence "{text[:40]}" {error}') from error
    if recurred is None:
        raise ValueError("recurrence is missing; leave out a study whose outcome is unknown")
    return int(recurred)


def _tissue(text: str, classes: Sequence[str]) -> int:
    plain = (typed.word(text) or "").replace("-", " ")
    label = _TISSUES.get(plain, plain).upper()
    if label not in classes:
        raise ValueError(f'label "{text[:40]}" is not one of {", ".join(classes)}')
    return classes.index(label)


def _frame_index(text: str, frames: int) -> int:
    with suppress(ValueError):
        number = typed.whole_number(text) if text or frames > 1 else 1
        if number is not None and 1 <= number <= frames:
            return number - 1
    raise ValueError(f'frame_number "{text[:40]}" must be from 1 to {frames} for this file')


def _check_sequences(study: Study, name: str) -> None:
    """Only what any weights would refuse: a guard's doubt is no fault of the table."""
    admit = SeriesAdmission(PELVIS_VIEW, {}, torch.device("cpu"))
    answers = {role: admit(series, role) for role, series in study.chosen.items()}
    reasons = [
        f"; its {role} series {why}" for role, why in answers.items() if isinstance(why, str)
    ]
    if len(reasons) == len(answers):
        raise ValueError(f'"{name}" has no single axial T2, ADC or DWI{"".join(reasons)}')
