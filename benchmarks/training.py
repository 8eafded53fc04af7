"""One epoch of fine-tuning, beside the network's bare forward and backward passes."""

import csv
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from sys import argv
from typing import Any

from torch.autograd import backward
from torch.utils.data import default_collate

from benchmarks.timing import race, show
from inference.device import CPU
from models.card import bundled_folder
from models.training.cohort.cases import RECURRENCE, TISSUE, Question
from models.training.cohort.fitting import Hardware, fit
from models.training.cohort.frames import FrameTask
from models.training.cohort.mri import MriTask
from models.training.cohort.recipes import FINE_TUNING
from models.training.cohort.tables import read_cohort
from models.training.cohort.task import Inputs, Task
from study.progress import silent


def time_epoch(question: Question, rows: Sequence[Sequence[object]], folder: Path) -> None:
    """`rows` start with their headings. The first case also serves to stop on."""
    folder.mkdir()
    with (folder / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    recipe = replace(
        FINE_TUNING[question.network], start=bundled_folder(question.network), epochs=1
    )
    task: Task[Any] = MriTask(recipe) if question is RECURRENCE else FrameTask(recipe)
    start = time.perf_counter()
    cohort = read_cohort(question, folder / "cases.csv")
    inputs = Inputs(folder, task.prepare(cohort, Inputs(folder, cohort.cases), silent).cases)
    prepared = time.perf_counter()
    fit(
        task,
        inputs,
        Inputs(folder, inputs.cases[:1]),
        recipe,
        Hardware(CPU),
        folder / "fit",
        "Timed",
    )
    epoch = time.perf_counter() - prepared

    network, batch = task.network(), default_collate([inputs[i] for i in range(recipe.pass_size)])
    bare = race({"": lambda: backward(task.logits(network, batch).sum())}, 1)[""]
    cases = f"{len(inputs)} {question.unit}"
    show(f"Checking and preparing {cases}", {"Vesica": prepared - start})
    passes = bare * len(inputs) / recipe.pass_size
    show(f"An epoch of {cases}", {"Vesica": epoch, "bare passes, from one batch": passes})


def main(data: Path, scratch: Path) -> None:
    scans = sorted(data.glob("bladder-t2/*_t2.nii.gz"))
    frames = sorted(data.glob("cystoscopy/*/*.jpg"))[::7]
    for times in (1, 10):
        # Only the time counts, so the outcomes and patients are made up.
        studies = [(path, number % 2) for number, path in enumerate(scans[: 4 * times])]
        time_epoch(RECURRENCE, [("study", "recurrence"), *studies], scratch / f"studies-{times}")
        stills = [(path, path.parent.name, path.stem) for path in frames[: 20 * times]]
        time_epoch(TISSUE, [("file", "label", "patient"), *stills], scratch / f"frames-{times}")


if __name__ == "__main__":
    main(*map(Path, argv[1:]))
