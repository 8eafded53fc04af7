"""Cross-validation by patient, calibration, and the weights that come of them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.card import Calibration, Card, read_card
from models.training.cohort.cases import RECURRENCE, Cohort
from models.training.cohort.figures import (
    FEWEST_PATIENTS,
    UNSTABLE,
    Predictions,
    Whole,
    split,
    why_no_probability,
)
from models.training.cohort.fitting import Hardware, fit, predict
from models.training.cohort.frames import FrameTask
from models.training.cohort.history import read_history, seen_by, write_history
from models.training.cohort.mri import MriTask
from models.training.cohort.recipes import Recipe
from models.training.cohort.task import Inputs, Task
from models.training.cohort.workspace import PREPARED
from models.weights import Guard, save_weights
from study.errors import InputError
from study.progress import Progress, silent

_STOPPING_PARTS = 5
"""One in so many of the training patients decides when to stop, and is not learned from."""


@dataclass(frozen=True)
class Trained:
    network: Any
    guard: Guard
    card: Card
    predictions: Predictions
    """Of each case, by the network that never saw its patient."""
    history: set[str]

    def save(self, folder: Path) -> None:
        write_history(folder, self.history)
        save_weights(self.network, self.guard, self.card, folder)


def train(
    cohort: Cohort,
    recipe: Recipe,
    name: str,
    work: Path,
    hardware: Hardware,
    progress: Progress = silent,
    say: Callable[[str], None] = print,
) -> Trained:
    """`work` is a `workspace`. Folds that it holds are not trained again."""
    cohort.require(FEWEST_PATIENTS, "training")
    start = _starting_card(cohort, recipe)
    task: Task[Any] = MriTask(recipe) if cohort.question is RECURRENCE else FrameTask(recipe)
    told = len(cohort.notes)
    cohort = task.prepare(cohort, Inputs(work / PREPARED, cohort.cases), progress)
    for note in cohort.notes[told:]:
        say(note)
    cohort.require(FEWEST_PATIENTS, "training")

    run = _Run(task, cohort, recipe, hardware, work)
    folds = np.unique(split(cohort, recipe.folds), return_inverse=True)[1]
    logits = torch.zeros(len(cohort.cases), len(cohort.question.classes))
    for fold in range(folds.max() + 1):
        logits[folds == fold] = run.held_out_logits(folds, fold)
    predictions, calibration, limits = calibrate(task, cohort, logits, folds)

    network, steps = run.fit(np.ones(len(folds), bool), "final", "Final weights")
    guard, fields = task.finish(network, cohort, run.inputs)
    source = (
        f"{'Fine-tuned' if start else 'Trained from scratch'} on {cohort.size}, "
        f"{cohort.patients_with(True)} of them with {cohort.question.finding}."
    )
    earlier = start.training_data if start else ()
    card = Card(
        network=cohort.question.network,
        name=name,
        configuration={},
        training_data=(source, *(f"Before that: {sentence}" for sentence in earlier)),
        training_steps=steps,
        limits=(*limits, "Measured by cross-validation within one cohort, and nowhere else."),
        results=predictions.figures,
        calibration=calibration,
        **fields,
    )
    history = read_history(recipe.start) if recipe.start else set()
    return Trained(network, guard, card, predictions, history | {c.key for c in cohort.cases})


@dataclass(frozen=True)
class _Run:
    task: Task[Any]
    cohort: Cohort
    recipe: Recipe
    hardware: Hardware
    work: Path

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.work / PREPARED, self.cohort.cases)

    def held_out_logits(self, folds: Whole, fold: int) -> Tensor:
        name = f"fold-{fold + 1}"
        done = self.work / f"{name}.pt"
        if not done.exists():
            network, _ = self.fit(folds != fold, name, f"Fold {fold + 1} of {folds.max() + 1}")
            held_out = self.inputs.where(folds == fold)
            partial = done.with_suffix(".partial")
            torch.save(predict(self.task, network, held_out, self.recipe.pass_size), partial)
            partial.replace(done)
            shutil.rmtree(self.work / name, ignore_errors=True)
        logits: Tensor = torch.load(done, weights_only=True)
        return logits

    def fit(self, chosen: Any, name: str, title: str) -> tuple[Any, int]:
        """Train on the chosen cases, stopping on some patients among them."""
        inputs = self.inputs.where(chosen)
        parts = split(replace(self.cohort, cases=inputs.cases), _STOPPING_PARTS)
        learning, stopping = (inputs.where((parts == parts.max()) == s) for s in (False, True))
        network, steps = fit(
            self.task, learning, stopping, self.recipe, self.hardware, self.work / name, title
        )
        if not predict(self.task, network, stopping, self.recipe.pass_size).isfinite().all():
            shutil.rmtree(self.work)
            raise InputError(self.cohort.table, "training diverged; try a lower --learning-rate")
        return network, steps


def _starting_card(cohort: Cohort, recipe: Recipe) -> Card | None:
    if recipe.start is None:
        return None
    if seen := seen_by(recipe.start, cohort):
        raise InputError(
            recipe.start,
            f"these weights have learned from the patients of {len(seen)} rows (the first is row "
            f"{seen[0].row}), so no fold would be new to them; "
            "leave those rows out, or use --from-scratch",
        )
    return read_card(recipe.start)


def calibrate(
    task: Task[Any], cohort: Cohort, logits: Tensor, folds: Whole
) -> tuple[Predictions, Calibration | None, tuple[str, ...]]:
    """With a calibration, or with the reason why there is none."""
    scores = logits.double().softmax(1).numpy()
    predictions = Predictions(cohort, scores, np.full_like(scores, np.nan), folds)
    complete = np.array([task.is_complete(case) for case in cohort.cases])
    basis = replace(cohort, cases=[case for case in cohort.cases if task.is_complete(case)])
    if reason := why_no_probability(basis, predictions.headline):
        return predictions, None, (reason,)

    def calibration(chosen: Any) -> Calibration:
        labels = torch.tensor(cohort.labels)[chosen]
        return task.calibrate(logits[chosen], labels, len(set(basis.patients)))

    # A calibration fits the cases that it was made from, so each fold gets that of the others.
    probabilities = predictions.probabilities.copy()
    for fold in np.unique(folds):
        own, others = complete & (folds == fold), complete & (folds != fold)
        probabilities[own] = task.probabilities(logits[own], calibration(others)).numpy()
    truth = np.array(basis.has_finding)
    if np.mean((predictions.of_finding(probabilities[complete]) - truth) ** 2) >= truth.var():
        return predictions, None, (UNSTABLE,)
    return replace(predictions, probabilities=probabilities), calibration(complete), ()
