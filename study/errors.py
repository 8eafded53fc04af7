"""The one error that users are shown."""

from os import PathLike


class InputError(Exception):
    """Input that cannot be used. Its text names the file and the cause."""

    def __init__(self, source: str | PathLike[str], cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"
