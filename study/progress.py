"""How long work reports its progress and is stopped."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (what, done, total) between steps. It stops the work by raising `Cancelled`."""


class Cancelled(BaseException):
    """Not an `Exception`, so that code which survives a damaged file cannot swallow it."""


def silent(what: str, done: int, total: int) -> None:
    """Progress that nobody watches."""
