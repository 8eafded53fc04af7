"""One window at a time may edit a study, so that neither writes over the other's work."""

import sqlite3

from study.errors import InputError
from study.series import Study
from study.store.home import data_folder


class Claim:
    """SQLite's lock on an empty file: it needs no room on disk, and ends with its process."""

    def __init__(self, study: Study) -> None:
        self._lock: sqlite3.Connection | None = None
        try:
            folder = data_folder() / "claims"
            folder.mkdir(mode=0o700, exist_ok=True)
            self._lock = sqlite3.connect(folder / study.key, timeout=0)
            self._lock.execute("PRAGMA journal_mode = OFF")
            self._lock.execute("BEGIN EXCLUSIVE")
        except (InputError, OSError, sqlite3.Error) as error:
            # Where no lock can be made nothing can be saved either, and saving says so.
            self.release()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise InputError(study.source, "it is open in another Vesica window") from error

    def release(self) -> None:
        if self._lock:
            self._lock.close()
