"""Reads a CSV or xlsx table as people save it, into text cells under the caller's column names."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer

from study.errors import InputError

MAX_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_ROWS = 200_000
MAX_COLUMNS = 1_000
_TITLE_ROWS = 30
_ROWS_OF_A_SHEET = 2**20
# On a tie the first wins, so that a table of one column keeps its decimal commas.
_DELIMITERS = ";\t,|"
_UNIT = re.compile(r"-?|[(\[]?(cm|mm|years|months|days)[)\]]?", re.IGNORECASE)

_Lines = list[tuple[int, list[str]]]
Columns = Mapping[str, Collection[str]]
"""Each wanted column's name, with its other spellings."""


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet shows it."""
    cells: Mapping[str, str]

    def text(self, name: str) -> str:
        return self.cells.get(name, "")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    ignored: tuple[str, ...]
    """Headings that are none of the wanted columns."""
    rows: tuple[Row, ...]


class Headings:
    """Finds the column that a heading means, whatever its case, spaces and punctuation."""

    def __init__(self, columns: Columns) -> None:
        self._names = {
            self._plain(spelling): name
            for name, others in columns.items()
            for spelling in (name, *others)
        }

    def name(self, heading: str) -> str | None:
        # "(yes/no)" lists values and can go; "(mm)" changes their meaning and cannot.
        without_values = re.sub(r"[(\[]\w+(/\w+)+[)\]]", "", heading[:200])
        return self._names.get(self._plain(heading)) or self._names.get(self._plain(without_values))

    def count(self, cells: Iterable[str]) -> int:
        return len({self.name(cell) for cell in cells} - {None})

    @staticmethod
    def _plain(heading: str) -> str:
        return re.sub(r"[\W_]+", "", heading.casefold()).replace("tumour", "tumor")


def read_table(path: Path, columns: Columns) -> Table:
    """The heading row is the one that names most of `columns`. Empty rows are left out."""
    headings = Headings(columns)
    content = read_small_file(path)
    workbook = content.startswith(b"PK\x03\x04")
    lines = (_workbook_lines if workbook else _text_lines)(path, content, headings)
    if not lines:
        raise InputError(path, "the table is empty")
    if len(lines) > MAX_ROWS:
        raise InputError(path, f"the table has more than {MAX_ROWS:,} rows")
    found, start = _heading_row((cells for _, cells in lines), headings)
    if not found:
        raise InputError(path, f"no row has any of the headings {', '.join(columns)}")
    header = lines[start][1]
    body = [
        (number, cells) for number, cells in lines[start + 1 :] if any(cells) and cells != header
    ]
    if body and all(map(_UNIT.fullmatch, body[0][1])):
        header = [_with_unit(*pair) for pair in zip_longest(header, body.pop(0)[1], fillvalue="")]
    places: dict[str, int] = {}
    for place, heading in enumerate(header):
        if (name := headings.name(heading)) and places.setdefault(name, place) != place:
            raise InputError(path, f'"{header[places[name]]}" and "{heading}" both give {name}')
    long = [str(number) for number, cells in body if any(cells[len(header) :])]
    # A workbook's cells cannot slip sideways, so there a note beside the table is no fault.
    if long and not workbook:
        raise InputError(
            path,
            f"row {', '.join(long[:20])}: more cells than headings; "
            "a value that holds the separator, such as 3,2, needs quotes",
        )
    rows = (
        Row(number, {name: cells[at] if at < len(cells) else "" for name, at in places.items()})
        for number, cells in body
    )
    ignored = tuple(heading for heading in header if heading and not headings.name(heading))
    return Table(path, tuple(places), ignored, tuple(rows))


def read_small_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error
    if len(content) > MAX_BYTES:
        raise InputError(path, f"larger than {MAX_BYTES >> 20} MB, the limit for a table")
    return content


def _heading_row(lines: Iterable[Sequence[str]], headings: Headings) -> tuple[int, int]:
    """How many wanted columns the best of the first rows names, and its index."""
    counts = [headings.count(cells[:MAX_COLUMNS]) for cells in islice(lines, _TITLE_ROWS)] or [0]
    return max(counts), counts.index(max(counts))


def _with_unit(heading: str, unit: str) -> str:
    unit = unit.strip("-()[]")
    return heading if heading.lower().rstrip(")]").endswith(unit.lower()) else f"{heading} {unit}"


def _text_lines(path: Path, content: bytes, headings: Headings) -> _Lines:
    decoded = charset_normalizer.from_bytes(
        content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    text = str(decoded)
    if decoded is None or "\0" in text:
        raise InputError(path, "not a table; save it as CSV UTF-8 or as xlsx")

    def split(delimiter: str, strict: bool) -> Iterator[list[str]]:
        stream = io.StringIO(text, newline="")
        return csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)

    read = 0

    def counted(rows: Iterable[list[str]]) -> Iterator[list[str]]:
        nonlocal read
        for read, cells in enumerate(rows, 1):  # noqa: B007
            yield [cell.strip() for cell in cells]

    try:
        best = max(_DELIMITERS, key=lambda mark: _heading_row(split(mark, False), headings)[0])
        # Strict, or a quote that is never closed would swallow the rows after it.
        return _filled(counted(split(best, True)))
    except csv.Error as error:
        cause = f"row {read + 1} cannot be read; check its quotes ({error})"
        raise InputError(path, cause) from error


def _workbook_lines(path: Path, content: bytes, headings: Headings) -> _Lines:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(path, f"unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book,
        ):

            def lines(title: str) -> Iterator[list[str]]:
                sheet = book[title]
                sheet.reset_dimensions()
                for row in sheet.iter_rows():
                    yield [_shown(cell.value, cell.number_format) for cell in row[:MAX_COLUMNS]]

            titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            found = {title: _heading_row(lines(title), headings)[0] for title in titles}
            best = [title for title in titles if found[title] == max(found.values())]
            if len(best) > 1 and found[best[0]]:
                cause = f"the sheets {' and '.join(best)} each hold such a table; keep one"
                raise InputError(path, cause)
            return _filled(lines(best[0]))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(path, f"not a readable xlsx workbook ({error})") from error


def _filled(rows: Iterable[list[str]]) -> _Lines:
    """Spreadsheets save rows that are only formatted, so those count only past a sheet's end."""
    numbered = (line for line in enumerate(rows, 1) if any(line[1]) or line[0] > _ROWS_OF_A_SHEET)
    return list(islice(numbered, MAX_ROWS + 1))


def _shown(value: object, number_format: str | None) -> str:
    """A cell's text, with the leading zeros that its format displays."""
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = len(number_format) if number_format and set(number_format) == {"0"} else 0
        return str(int(value)).zfill(digits)
    return "" if value is None else str(value).strip()
