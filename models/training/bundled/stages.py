"""Each training's outcome is kept in a work folder, so that a rebuild goes on where it stopped."""

from collections.abc import Callable, Mapping
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor


def stage(work: Path, name: str, make: Callable[[], Mapping[str, Tensor]]) -> dict[str, Tensor]:
    path = work / f"{name}.safetensors"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial")
        save_file({name: t.cpu().contiguous() for name, t in make().items()}, unfinished)
        unfinished.replace(path)
    return load_file(path)
