"""Writing results so that a failure costs nothing that was there before."""

import os
import re
import secrets
from pathlib import Path

from study.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file holds all of `content`, or just what it held before."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(path, "cannot be written (it is not a file)")
    partial = target.with_name(f".vesica-{secrets.token_hex(4)}.partial")
    try:
        file = partial.open("xb")
        try:
            with file:
                if target.exists():
                    partial.chmod(target.stat().st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(path, f"cannot be written ({error.strerror})") from error


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(path, f"the folder cannot be made ({error.strerror})") from error


def file_name(*parts: str) -> str:
    """Any text as part of a name that every system takes, and that stays in its folder."""
    plain = (re.sub(r"[\W_]+", "-", part)[:40].strip("-") for part in parts)
    return "_".join(part for part in plain if part)
