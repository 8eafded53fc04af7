"""The part of the output folder that lets an interrupted run go on."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from models.card import read_card
from models.training.cohort.cases import Cohort
from models.training.cohort.recipes import Recipe
from study.errors import InputError

UNFINISHED = "unfinished"
PREPARED = "prepared"


@contextmanager
def workspace(output: Path, cohort: Cohort, recipe: Recipe) -> Iterator[Path]:
    """Checkpoints outlive a run that fails. The patients' prepared images never do."""
    start = recipe.start and read_card(recipe.start).sha256
    cases = [(case.key, case.patient, case.label, case.record) for case in cohort.cases]
    # The batch size may change, since too large a batch is a common reason for the stop.
    settings = repr((replace(recipe, start=None, batch_size=0), start, cases))
    folder = output / UNFINISHED / hashlib.sha256(settings.encode()).hexdigest()[:16]
    if folder.parent.is_dir() and any(path != folder for path in folder.parent.iterdir()):
        raise InputError(
            folder.parent,
            "holds an interrupted run with other cases or settings; "
            "repeat that command to finish it, delete this folder, or choose another output",
        )
    (folder / PREPARED).mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield folder
        shutil.rmtree(folder)
    finally:
        shutil.rmtree(folder / PREPARED, ignore_errors=True)
        if not any(path.is_file() for path in folder.parent.rglob("*")):
            shutil.rmtree(folder.parent)
