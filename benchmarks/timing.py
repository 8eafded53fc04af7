"""Times contenders in turn, so that a busy moment weighs on all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median seconds, after a round that is not counted."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken[1:]) for name, taken in seconds.items()}


def show(work: str, seconds: Mapping[str, float]) -> None:
    """The first entry is Vesica; each other one is printed with its ratio to that."""
    (_, own), *peers = seconds.items()
    ratios = (f"; {name} {1000 * taken:.1f} ms, {taken / own:.1f} x" for name, taken in peers)
    print(f"{work}: {1000 * own:.1f} ms", *ratios, sep="", flush=True)
