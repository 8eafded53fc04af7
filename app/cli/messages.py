"""Progress and messages, on standard error."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from study.series import Skipped

_LISTED = 10


def plain(text: str) -> str:
    """On one line, and without codes that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def say(message: str) -> None:
    _clear_line()
    print(plain(message), file=sys.stderr)


def progress(what: str, done: int, total: int) -> None:
    """Only on a terminal, where each step can overwrite the last."""
    if sys.stderr.isatty() and done % max(1, total // 100) == 0:
        counted = f"{plain(what)[:55]} {done}/{total}" if total else plain(what)[:70]
        print(f"{counted:75}", end="\r", file=sys.stderr, flush=True)


def say_skipped(skipped: "Sequence[Skipped]") -> None:
    _clear_line()
    for item in skipped[:_LISTED]:
        say(f"Skipped {item.path}: {item.reason}")
    if len(skipped) > _LISTED:
        say(f"Skipped {len(skipped) - _LISTED} more; vesica inspect lists them all.")


def _clear_line() -> None:
    if sys.stderr.isatty():
        print(" " * 75, end="\r", file=sys.stderr, flush=True)
