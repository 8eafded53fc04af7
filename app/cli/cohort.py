"""What `train` and `evaluate` share: the table of cases going in, and the results coming out."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.messages import progress, say
from app.files import write_whole
from study.errors import InputError

if TYPE_CHECKING:
    from models.training.cohort.cases import Cohort
    from models.training.cohort.figures import Predictions

PAGE_FILE = "results.html"
PREDICTIONS_FILE = "predictions.csv"
RESULT_FILES = (PAGE_FILE, PREDICTIONS_FILE)


def add_cohort(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=("mri", "cystoscopy"), help="which network")
    parser.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="CSV or xlsx. For mri: study, recurrence, patient_id and clinical columns. "
        "For cystoscopy: file, label, patient_id. Paths start at the table's folder",
    )


def require_extra(command: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        install = 'python -m pip install -c requirements.lock -e ".[train]"'
        cause = f"needs the optional packages; in Vesica's folder, run: {install}"
        raise InputError(f"vesica {command}", cause)


def read_cases(arguments: Namespace) -> "Cohort":
    from models.training.cohort.cases import QUESTIONS, TableFaults
    from models.training.cohort.tables import read_cohort

    try:
        cohort = read_cohort(QUESTIONS[arguments.kind], arguments.table, progress)
    except TableFaults as faults:
        for line in faults.lines if len(faults.lines) > 1 else ():
            say(line)
        raise
    for note in cohort.notes:
        say(note)
    return cohort


def given_weights(arguments: Namespace) -> Path | None:
    """Refuses weights of the other network, which would silently go unused."""
    from models.card import read_card
    from models.training.cohort.cases import QUESTIONS

    folders: list[Path] = arguments.weights
    wanted = QUESTIONS[arguments.kind].network
    fitting = [folder for folder in folders if read_card(folder).network == wanted]
    if folders and len(fitting) != 1:
        raise InputError(folders[-1], f"--weights must name one folder with {wanted} weights")
    return fitting[0] if fitting else None


def check_output(folder: Path, cohort: "Cohort", names: Sequence[str]) -> None:
    """Refuse a folder that holds any of these files, or that lies in a study."""
    for name in names:
        if (folder / name).exists():
            raise InputError(folder, f"already holds {name}; choose another folder for the results")
    inside = {folder.resolve(), *folder.resolve().parents}
    for case in cohort.cases:
        if case.path.resolve() in inside:
            raise InputError(folder, f"lies in the study of row {case.row}, which is never changed")


def write_results(
    folder: Path, predictions: "Predictions", title: str, notes: Sequence[str]
) -> None:
    from app.export.spreadsheet import csv_bytes
    from inference.wording import RESEARCH_USE
    from models.training.cohort.page import results_page

    write_whole(folder / PREDICTIONS_FILE, csv_bytes(list(_prediction_rows(predictions))))
    page = results_page(predictions, title, [*notes, RESEARCH_USE])
    write_whole(folder / PAGE_FILE, page.encode(errors="replace"))


def _prediction_rows(predictions: "Predictions") -> Iterator[list[str | float | None]]:
    question, folds = predictions.cohort.question, predictions.folds
    classes = question.classes if len(question.classes) > 2 else ()
    numbers = zip(
        predictions.of_finding(predictions.scores),
        predictions.of_finding(predictions.probabilities),
        *predictions.shown.T[: len(classes)],
        strict=True,
    )
    yield ["row", "case", "patient_id", "label", "fold", "score", "probability", *classes]
    for index, (case, values) in enumerate(zip(predictions.cohort.cases, numbers, strict=True)):
        yield [
            case.row,
            case.name,
            case.patient,
            question.classes[case.label],
            None if folds is None else int(folds[index] + 1),
            *(None if math.isnan(value) else round(float(value), 6) for value in values),
        ]
