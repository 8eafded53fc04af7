"""How state without Qt tells its subscribers of a change."""

from collections.abc import Callable
from typing import Generic, ParamSpec

_Arguments = ParamSpec("_Arguments")


class Event(Generic[_Arguments]):
    def __init__(self) -> None:
        self._handlers: list[Callable[_Arguments, object]] = []

    def connect(self, handler: Callable[_Arguments, object]) -> None:
        self._handlers.append(handler)

    def emit(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> None:
        for handler in self._handlers:
            handler(*args, **kwargs)
