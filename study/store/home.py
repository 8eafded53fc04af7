"""Where Vesica keeps what is the user's own."""

import os
from pathlib import Path

from platformdirs import user_data_path

from study.errors import InputError


def data_folder() -> Path:
    """`VESICA_HOME`, or the system's place for application data. Made private if it is new."""
    folder = Path(os.environ.get("VESICA_HOME") or user_data_path("vesica", appauthor=False))
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(folder, f"the data folder cannot be made ({error.strerror})") from error
    return folder
