"""Clinical records from JSON and from the rows of a table."""

import json
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from study import typed
from study.clinical import ClinicalRecord, RecordError
from study.errors import InputError
from study.table import Columns, Headings, Row, Table, read_small_file, read_table

_SIZE = ("size", "tumor size", "largest tumor", "diameter", "tumor diameter")

PATIENT_COLUMN: Columns = {"patient_id": ("patient", "id", "patient number", "mrn")}
CLINICAL_COLUMNS: Columns = {
    "age": ("age years", "age y", "age yrs", "age in years", "patient age"),
    "sex": ("gender", "patient sex"),
    "hospitalizations": ("hospitalisations", "hospital stays", "number of hospitalizations"),
    "tumor_size_cm": tuple(f"{size} cm" for size in _SIZE),
    "tumor_size_mm": tuple(f"{size} mm" for size in _SIZE),
    "tumor_size": _SIZE,
    "tumor_count": ("tumors", "number of tumors", "tumor number"),
    "multiple": ("multiple tumors", "single or multiple", "multifocal"),
    "t_stage": ("stage", "tumor stage", "pt stage", "t category"),
    "grade": ("tumor grade",),
    "grade_2004": ("grade who 2004", "who 2004"),
    "grade_1973": ("grade who 1973", "who 1973"),
    "cis": ("carcinoma in situ", "concomitant cis"),
    "prior_recurrences_per_year": (
        "recurrences per year",
        "earlier recurrences a year",
        "earlier recurrences per year",
        "prior recurrence rate",
    ),
    "very_high_risk_features": ("very high risk",),
    "last_resection": (),
    "last_instillation": (),
    "last_cystoscopy": (),
}
_ALL_COLUMNS = {**PATIENT_COLUMN, **CLINICAL_COLUMNS}

Fields = dict[str, Any]


def read_records(path: Path) -> Table:
    """The rows of a table, or the objects of a JSON file, for `parse_record`."""
    content = read_small_file(path)
    if path.suffix.lower() == ".json" or re.match(rb"\W{0,20}\{", content):
        return _json_table(path, content)
    return read_table(path, _ALL_COLUMNS)


def record_of(table: Table, patient_id: str) -> ClinicalRecord:
    """The only row, or the patient's own. Never a row that names somebody else."""
    rows = list(table.rows)
    if patient_id and any(row.text("patient_id") for row in rows):
        rows = [row for row in rows if row.text("patient_id") == patient_id]
        if not rows:
            raise InputError(table.path, f"no row is for this study's patient ID, {patient_id}")
    if not rows:
        raise InputError(table.path, "there are headings but no row of values")
    if len(rows) > 1:
        numbers = ", ".join(str(row.number) for row in rows[:10])
        cause = f"rows {numbers} could each be this patient's; keep one, or use vesica batch"
        raise InputError(table.path, cause)
    try:
        return parse_record(rows[0].cells)
    except RecordError as error:
        place = f"row {rows[0].number}: " if rows[0].number > 1 else ""
        raise InputError(table.path, f"{place}{error}") from error


def parse_record(cells: Mapping[str, str]) -> ClinicalRecord:
    """Raises `RecordError` naming every cell that cannot be read. Other columns are passed over."""
    fields: Fields = {}
    faults = {}
    for column, text in cells.items():
        plain = typed.word(text)
        if column not in CLINICAL_COLUMNS or plain is None:
            continue
        try:
            for name, value in _parse_cell(column, plain).items():
                ClinicalRecord(**{name: value})
                if fields.setdefault(name, value) != value:
                    raise ValueError(f"contradicts the other value given for {name}")
        except RecordError as error:
            faults[column] = f"{column}: {error}"
        except ValueError as error:
            faults[column] = f'{column} "{text[:40]}" {error}'
    if faults:
        raise RecordError("; ".join(faults.values()), *faults)
    try:
        return ClinicalRecord(**fields)
    except RecordError as error:
        raise RecordError(f"{' and '.join(error.fields)}: {error}", *error.fields) from error


def _parse_cell(column: str, text: str) -> Fields:
    if column in ("tumor_count", "multiple") and text in ("single", "solitary", "multiple"):
        return {"multiple": text == "multiple"}
    if column.startswith("tumor_size"):
        return {"tumor_size_cm": _centimetres(text, column.removeprefix("tumor_size").lstrip("_"))}
    if column.startswith("grade"):
        return _grades(f"g{text}" if column == "grade_1973" and text.isdigit() else text)
    return {column: _PARSERS[column](text)}


def _age(text: str) -> int | None:
    if text == "000y":
        return None
    years = typed.number(re.sub(r" ?(y|yrs?|years?)$", "", text))
    return None if years is None else int(years // 1)


def _sex(text: str) -> str | None:
    if text in ("m", "male", "man"):
        return "male"
    if text in ("f", "w", "female", "woman"):
        return "female"
    if text in ("o", "other", "u"):
        return None
    raise ValueError("is neither male nor female")


def _centimetres(text: str, unit: str) -> float | None:
    if text.endswith(("cm", "mm")):
        text, unit = text[:-2], text[-2:]
    size = typed.number(text)
    if not unit:
        raise ValueError("has no unit; name the column tumor_size_cm or tumor_size_mm")
    return size / 10 if size and unit == "mm" else size


def _stage(text: str) -> str | None:
    stage = re.fullmatch(r"(?:[pc] ?)?t ?(?:(a|is|x)|([1-4])[abc]?)", text.replace("cis", "tis"))
    if not stage:
        raise ValueError("is not one of Ta, Tis, T1, T2, T3, T4")
    return None if stage[1] == "x" else f"T{stage[1] or stage[2]}"


def _grades(text: str) -> Fields:
    found: Fields = {}
    for part in re.findall(r"[^\W_]+", re.sub(r"\bg(?:rade)? ?(?=\d)", "g", text)):
        if part in ("g1", "g2", "g3"):
            name, value = "grade_1973", part.upper()
        elif part in ("low", "lg", "high", "hg"):
            name, value = "grade_2004", "low" if part[0] == "l" else "high"
        elif part in ("grade", "gx"):
            continue
        else:
            raise ValueError("is not low, high, G1, G2, G3, or a pair such as G2 high")
        if found.setdefault(name, value) != value:
            raise ValueError("gives two grades on one scale")
    return found


_PARSERS: Mapping[str, Callable[[str], object]] = {
    "age": _age,
    "sex": _sex,
    "hospitalizations": typed.whole_number,
    "tumor_count": typed.whole_number,
    "multiple": typed.yes_no,
    "t_stage": _stage,
    "cis": typed.yes_no,
    "prior_recurrences_per_year": typed.number,
    "very_high_risk_features": typed.yes_no,
    "last_resection": typed.day,
    "last_instillation": typed.day,
    "last_cystoscopy": typed.day,
}


def _json_table(path: Path, content: bytes) -> Table:
    try:
        # An object arrives as a tuple of pairs, so that a repeated key is seen.
        parsed = json.loads(content, object_pairs_hook=tuple, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"not valid JSON ({error})") from error
    headings = Headings(_ALL_COLUMNS)
    rows = []
    ignored: dict[str, None] = {}
    for number, pairs in enumerate(parsed if isinstance(parsed, list) else [parsed], 1):
        if not isinstance(pairs, tuple):
            raise InputError(path, 'must hold an object, such as {"age": 67}')
        cells: dict[str, str] = {}
        for key, value in pairs:
            text = "" if value is None else str(value).strip()
            if not (name := headings.name(key)):
                ignored[key] = None
            elif isinstance(value, tuple | list):
                raise InputError(path, f"{key} must be a single value")
            elif cells.setdefault(name, text) != text:
                raise InputError(path, f"{name} is given twice, with different values")
        rows.append(Row(number, cells))
    columns = tuple(dict.fromkeys(name for row in rows for name in row.cells))
    for key in list(ignored)[:100]:
        for meant in get_close_matches(key.lower(), CLINICAL_COLUMNS, 1, 0.86):
            if meant not in columns:
                raise InputError(path, f'"{key}" is not a known key; is it {meant}?')
    if ignored and not columns:
        raise InputError(path, f"has none of the keys {', '.join(CLINICAL_COLUMNS)}")
    return Table(path, columns, tuple(ignored), tuple(rows))
