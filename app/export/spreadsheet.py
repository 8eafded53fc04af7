"""A table as CSV and as xlsx, in which no text can turn into a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from app.files import write_whole

Cell = str | float | None


def write_tables(stem: Path, columns: Sequence[str], rows: Sequence[Mapping[str, Cell]]) -> None:
    """The workbook is for spreadsheets, which drop a CSV file's leading zeros."""
    lines: list[Sequence[Cell]] = [columns]
    lines += ([_printable(row.get(name)) for name in columns] for row in rows)
    write_whole(stem.with_suffix(".csv"), csv_bytes(lines))
    write_whole(stem.with_suffix(".xlsx"), _workbook(lines))


def _printable(cell: Cell) -> Cell:
    if isinstance(cell, str):
        return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]+", " ", cell).strip()[:30_000]
    return cell


def csv_bytes(lines: Iterable[Sequence[Cell]]) -> bytes:
    def inert(cell: Cell) -> Cell:
        # Where the list separator is a semicolon, each one starts a new cell.
        return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", cell) if isinstance(cell, str) else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, line) for line in lines)
    return text.getvalue().encode("utf-8-sig")


def _workbook(lines: Sequence[Sequence[Cell]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Results", "B2"
    for row, line in enumerate(lines, 1):
        for column, value in enumerate(line, 1):
            cell = sheet.cell(row, column, value)
            if isinstance(value, str):
                cell.data_type, cell.number_format = "s", "@"
    for column, heading in enumerate(lines[0], 1):
        sheet.column_dimensions[get_column_letter(column)].width = max(16, len(str(heading)) + 2)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
