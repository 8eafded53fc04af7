"""`vesica evaluate`: how weights do on labelled cases, through the path that readers use."""

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from app.cli import cohort as shared
from app.cli.messages import plain, progress, say
from app.cli.options import add_network_options
from app.files import make_folder
from models.card import bundled_folder, read_card
from models.training.cohort.cases import RECURRENCE, Cohort
from models.training.cohort.history import seen_by

if TYPE_CHECKING:
    from inference.engine import Engine

_FRAMES_OPEN = 64


class _Answer(NamedTuple):
    """A value for each class."""

    scores: list[float]
    probabilities: list[float]


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_cohort(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="also write the page and the predictions"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    shared.require_extra("evaluate", "sklearn")
    given = shared.given_weights(arguments)
    cohort = shared.read_cases(arguments)
    cohort.require(1, "measuring")
    folder = given or bundled_folder(cohort.question.network)
    card = read_card(folder)
    if arguments.output:
        shared.check_output(arguments.output, cohort, shared.RESULT_FILES)
        make_folder(arguments.output)

    import numpy as np

    from inference.engine import Engine
    from inference.wording import word_figure
    from models.training.cohort.figures import Predictions

    engine = Engine(arguments.device, [folder])
    read = _read_studies if cohort.question is RECURRENCE else _read_frames
    answers = list(zip(cohort.cases, read(engine, cohort), strict=True))
    withheld = {case.row: answer for case, answer in answers if isinstance(answer, str)}
    notes = [f"Row {row} gets no result. {reason}" for row, reason in withheld.items()]
    for note in [*notes, *filter(None, [engine.notice])]:
        say(note)
    answered = replace(cohort, cases=[case for case in cohort.cases if case.row not in withheld])
    answered.require(1, "measuring")
    seen = len(seen_by(folder, answered))
    caveat = f" ({len(withheld)} more got no result)" * bool(withheld)
    caveat += f", {seen} of them of patients that the weights may have trained on" * bool(seen)
    values = np.array([answer for _, answer in answers if not isinstance(answer, str)])
    predictions = Predictions(answered, values[:, 0], values[:, 1], caveat=caveat)

    if arguments.output:
        notes = [*card.training_data, *card.limits, *cohort.notes, *notes]
        shared.write_results(arguments.output, predictions, f"Evaluation: {card.name}", notes)
    if arguments.json:
        result = {
            "device": engine.device,
            "weights": card.name,
            "cases": len(answered.cases),
            "patients": len(set(answered.patients)),
            "seen_in_training": seen,
            "withheld": [{"row": row, "reason": reason} for row, reason in withheld.items()],
            "results": [asdict(figure) for figure in predictions.figures],
        }
        print(json.dumps(result, indent=2))
    else:
        print(plain(f"Weights: {card.name}"), *map(word_figure, predictions.figures), sep="\n")
    return 0


def _read_studies(engine: "Engine", cohort: Cohort) -> Iterator[_Answer | str]:
    """Each case's answer, or why it has none."""
    from models.training.cohort.tables import open_study

    for done, case in enumerate(cohort.cases):
        progress("Reading studies", done, len(cohort.cases))
        scorer = engine.read_mri(open_study(case))
        assert scorer is not None
        result = scorer(case.record)
        if result.score is None:
            yield result.withheld or ""
        else:
            chance = math.nan if result.probability is None else result.probability
            yield _Answer([1 - result.score, result.score], [1 - chance, chance])


def _read_frames(engine: "Engine", cohort: Cohort) -> Iterator[_Answer | str]:
    from models.training.cohort.tables import open_frame

    for done in range(0, len(cohort.cases), _FRAMES_OPEN):
        progress("Classifying frames", done, len(cohort.cases))
        frames = [open_frame(case) for case in cohort.cases[done : done + _FRAMES_OPEN]]
        for result in engine.classify(frames):
            if result.withheld:
                yield result.withheld
            else:
                values = [result.probabilities[name] for name in cohort.question.classes]
                yield _Answer(values, values if result.card.calibration else [math.nan] * 4)
