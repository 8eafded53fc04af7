"""Pixels that are read when first asked for, and then kept."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import numpy as np

from study.volume import Values


class Readers(TypedDict):
    read: Callable[[], Values]
    read_slice: Callable[[int], Values]


class _Kept:
    def __init__(self, load: Callable[[], Values]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self.values: Values | None = None

    def __call__(self) -> Values:
        with self._lock:
            if self.values is None:
                self.values = _frozen(self._load())
            return self.values


def read_whole(load: Callable[[], Values]) -> Readers:
    kept = _Kept(load)
    return Readers(read=kept, read_slice=lambda index: kept()[index])


def read_by_slice(
    shape: tuple[int, int, int], load_slice: Callable[[int], Values], threads: int = 1
) -> Readers:
    def load() -> Values:
        values = np.empty(shape, np.float32)
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            for index, pixels in enumerate(each(load_slice, range(shape[0]))):
                values[index] = pixels
        return values

    def read_slice(index: int) -> Values:
        return _frozen(load_slice(index)) if kept.values is None else kept.values[index]

    kept = _Kept(load)
    return Readers(read=kept, read_slice=read_slice)


def _frozen(values: Values) -> Values:
    values = np.ascontiguousarray(values, np.float32)
    if not np.isfinite(values).all():
        values = np.nan_to_num(values, posinf=0, neginf=0)
    values.flags.writeable = False
    return values
