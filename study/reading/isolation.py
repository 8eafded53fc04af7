"""Runs native decoders in a process of their own, where a crash or a hang costs one file."""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

from study.errors import InputError
from study.reading import limits
from study.reading.limits import Unreadable
from study.reading.sources import blaming

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# The working folder stays off the path (-P): a folder in it named `dl` breaks GDCM's import.
_START = "import sys; sys.path.insert(0, sys.argv[1]); import {0}; {0}.serve()"

_MOST_DECODERS = 4
_SLICES_WORTH_A_DECODER = 8


class _Decoder:
    def __init__(self) -> None:
        packages = __file__.rsplit(os.sep, __name__.count(".") + 1)[0]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START.format(__name__), packages],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.caller = 0

    def ask(self, request: bytes) -> tuple[Any, str | None]:
        assert self.process.stdin and self.process.stdout
        self.caller = threading.get_ident()
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        return cast(tuple[Any, str | None], pickle.load(self.process.stdout))

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError), self.process:
            pass


_idle: list[_Decoder] = []
_idle_lock = threading.Lock()


def decoders_for(slices: int) -> int:
    """How many threads should call `isolated` side by side for these."""
    return max(1, min(slices // _SLICES_WORTH_A_DECODER, os.cpu_count() or 1, _MOST_DECODERS))


def isolated(
    function: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result:
    """Calls a module's function elsewhere. Raises `Unreadable` for whatever goes wrong there."""
    request = pickle.dumps((function, args, kwargs))
    with _idle_lock:
        # A thread gets the decoder that it had before, which has its video open at the right frame.
        _idle.sort(key=lambda decoder: decoder.caller == threading.get_ident())
        used = _idle.pop() if _idle else None
    # One that was used before may have retired, or have been corrupted by an earlier file.
    for decoder in [used, None] if used else [None]:
        decoder = decoder or _Decoder()
        try:
            result, cause = decoder.ask(request)
        except (EOFError, OSError, pickle.UnpicklingError):
            decoder.end()
            continue
        with _idle_lock:
            _idle.append(decoder)
        if cause is not None:
            raise Unreadable(cause)
        return cast(_Result, result)
    raise Unreadable("is damaged: it made the decoder crash or hang")


def serve() -> None:
    # Native libraries print to standard output, which must not reach the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        request = pickle.load(sys.stdin.buffer)
        # Ends a hung decoder, and an idle one with the pixels that it still holds.
        faulthandler.dump_traceback_later(limits.DECODER_SECONDS, exit=True)
        answer: tuple[Any, str | None]
        try:
            with blaming(""):
                function, args, kwargs = pickle.loads(request)
                answer = function(*args, **kwargs), None
        except InputError as error:
            answer = None, error.cause
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
