"""The SQLite file. Each call is one transaction on its own connection, so any thread may call."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from study.errors import InputError
from study.store.home import data_folder
from study.store.stored import State, Stored

SCHEMA_VERSION = 1
RECENT_STUDIES = 10

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS work (
    study TEXT PRIMARY KEY, state TEXT NOT NULL, document TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS recent (
    study TEXT PRIMARY KEY, opened REAL NOT NULL, document TEXT NOT NULL
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Recent:
    key: str
    title: str
    paths: Sequence[str]


def database_file() -> Path:
    return data_folder() / "readings.sqlite"


def read(key: str) -> Stored:
    query = "SELECT state, document FROM work WHERE study = ?"
    row = next(iter(_select(query, key)), None)
    try:
        return Stored.from_document(*row) if row else Stored()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(database_file(), "what is stored of this study is damaged") from error


def write(studies: Mapping[str, Stored]) -> None:
    rows = [(key, stored.state, stored.to_document()) for key, stored in studies.items()]
    with _transaction() as database:
        database.executemany("REPLACE INTO work VALUES (?, ?, ?)", rows)


def delete(key: str) -> None:
    with _transaction() as database:
        database.execute("DELETE FROM work WHERE study = ?", (key,))
        database.execute("DELETE FROM recent WHERE study = ?", (key,))


def states() -> dict[str, State]:
    return {key: State(state) for key, state in _select("SELECT study, state FROM work")}


def recent() -> list[Recent]:
    rows = _select("SELECT study, document FROM recent ORDER BY opened DESC")
    return [Recent(key, *json.loads(document)) for key, document in rows]


def note_opened(study: Recent) -> None:
    document = json.dumps([study.title, study.paths])
    with _transaction() as database:
        database.execute("REPLACE INTO recent VALUES (?, ?, ?)", (study.key, time.time(), document))
        database.execute(
            "DELETE FROM recent WHERE study NOT IN"
            " (SELECT study FROM recent ORDER BY opened DESC LIMIT ?)",
            (RECENT_STUDIES,),
        )


def _select(query: str, *values: str) -> list[tuple[str, str]]:
    """Reading makes no file and no table, so it also works on a full disk."""
    if not database_file().exists():
        return []
    with _connection() as (database, version):
        return database.execute(query, values).fetchall() if version else []


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    with _connection() as (database, version):
        if not version:
            database.executescript(_SCHEMA)
        database.execute("PRAGMA secure_delete = ON")
        with database:
            yield database


@contextmanager
def _connection() -> Iterator[tuple[sqlite3.Connection, int]]:
    path = database_file()
    try:
        if not path.exists():
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, isolation_level="IMMEDIATE")) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise InputError(path, "a later version of Vesica wrote it")
            yield database, version
    except sqlite3.Error as error:
        raise InputError(path, str(error)) from error
    except OSError as error:
        raise InputError(path, error.strerror or "it cannot be opened") from error
