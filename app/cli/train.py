"""`vesica train`: weights, their card and their cross-validated results from a table of cases."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli import cohort as shared
from app.cli.messages import plain, progress, say
from app.cli.options import add_network_options
from app.files import make_folder
from models.card import CARD_FILE, WEIGHTS_FILE, bundled_folder
from models.training.cohort.cases import QUESTIONS, Cohort
from models.training.cohort.history import seen_by
from models.training.cohort.recipes import ABLATIONS, FINE_TUNING, PAPER, Recipe
from models.training.cohort.workspace import UNFINISHED, workspace
from study.errors import InputError

if TYPE_CHECKING:
    from models.training.cohort.fitting import Hardware

_SETTINGS = ("epochs", "patience", "batch_size", "learning_rate", "folds", "seed")


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_cohort(parser)
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="where the weights and results go; the same command resumes an interrupted run",
    )
    goal.add_argument("--check", action="store_true", help="only check the table and its images")
    parser.add_argument("--name", default="Locally trained", help="what the card calls the weights")
    add_network_options(parser)
    parser.add_argument("--gpus", type=_within(int, 1, 64), default=1, metavar="N")
    recipe = parser.add_argument_group(
        "the recipe (by default the bundled weights, or --weights, are fine-tuned)"
    )
    recipe.add_argument(
        "--from-scratch", action="store_true", help="train the paper's network with its recipe"
    )
    ablations = [name for names in ABLATIONS.values() for name in names]
    recipe.add_argument(
        "--ablation",
        action="append",
        default=[],
        choices=ablations,
        metavar="NAME",
        help=f"from scratch, as a variant of the paper: {', '.join(ablations)}; can be repeated",
    )
    for option, lowest, highest, meaning in (
        ("--epochs", 1, 100_000, "the most epochs for each fold"),
        ("--patience", 1, 100_000, "stop after so many epochs without progress"),
        ("--batch-size", 1, 4096, "cases in a step, over all GPUs"),
        ("--folds", 2, 20, "of the cross-validation (default: 5)"),
        ("--seed", 0, 2**32 - 1, "for the start, the order and the augmentation"),
    ):
        recipe.add_argument(option, type=_within(int, lowest, highest), metavar="N", help=meaning)
    recipe.add_argument("--learning-rate", type=_within(float, 1e-9, 1), metavar="RATE")


def run(arguments: Namespace) -> int:
    if not arguments.check:
        shared.require_extra("train", "lightning", "sklearn")
    recipe = _recipe(arguments)
    cohort = shared.read_cases(arguments)
    if arguments.check:
        print(*map(plain, _listing(cohort)), sep="\n")
        return 0
    output: Path = arguments.output
    # An unfinished run may have written some of its files before the disk filled up.
    kept = () if (output / UNFINISHED).is_dir() else (CARD_FILE, WEIGHTS_FILE, *shared.RESULT_FILES)
    shared.check_output(output, cohort, kept)
    if recipe.start and not arguments.weights and seen_by(recipe.start, cohort):
        say("The bundled weights have learned from these cases, so training starts from scratch.")
        arguments.from_scratch = True
        recipe = _recipe(arguments)

    import torch

    from inference.wording import word_figure
    from models.training.cohort.training import train

    hardware = _hardware(arguments)
    say(f"{'Fine-tuning' if recipe.start else 'Training'} on {cohort.size}, on {hardware.device}.")
    make_folder(output)
    try:
        with workspace(output, cohort, recipe) as work:
            trained = train(cohort, recipe, arguments.name, work, hardware, progress, say)
            card, notes = trained.card, trained.predictions.cohort.notes
            notes = (*card.training_data, *card.limits, *notes)
            shared.write_results(output, trained.predictions, card.name, notes)
            trained.save(output)
    except torch.OutOfMemoryError as error:
        cause = "the GPU ran out of memory; repeat the command with a smaller --batch-size"
        raise InputError(output, cause) from error
    except OSError as error:
        raise InputError(output, f"cannot be written ({error.strerror})") from error
    print(*map(word_figure, card.results), *card.limits, sep="\n")
    say(f"See {output / shared.PAGE_FILE}. To use the weights: vesica --weights {output}")
    return 0


def _within(kind: Callable[[str], float], lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not lowest <= (value := kind(text)) <= highest:
            raise ArgumentTypeError(f"must be from {lowest} to {highest}")
        return value

    return number


def _recipe(arguments: Namespace) -> Recipe:
    network = QUESTIONS[arguments.kind].network
    changes: dict[str, Any] = {}
    for name in arguments.ablation:
        if name not in ABLATIONS[network]:
            raise InputError(f"--ablation {name}", f"is no variant of {network}")
        for setting, value in ABLATIONS[network][name].items():
            if changes.setdefault(setting, value) != value:
                raise InputError(f"--ablation {name}", f"another one already sets the {setting}")
    start = shared.given_weights(arguments)
    if arguments.from_scratch or changes:
        if start:
            raise InputError(start, "--weights cannot start a network that is trained from scratch")
        recipe = replace(PAPER[network], configuration=changes)
    else:
        recipe = replace(FINE_TUNING[network], start=start or bundled_folder(network))
    given = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    return replace(recipe, **given)


def _hardware(arguments: Namespace) -> "Hardware":
    import torch

    from inference.device import choose_device
    from models.training.cohort.fitting import Hardware

    device = choose_device(arguments.device)
    found = torch.cuda.device_count() if device.type == "cuda" else 0
    if arguments.gpus > max(found, 1):
        raise InputError(f"--gpus {arguments.gpus}", f"{found} are available")
    return Hardware(device, arguments.gpus)


def _listing(cohort: Cohort) -> list[str]:
    """Each row as it was understood."""
    question, lines = cohort.question, []
    for case in cohort.cases:
        known = (name for name, value in vars(case.record).items() if value is not None)
        facts = (f"{name} {case.record.text(name)}" for name in known)
        label = question.classes[case.label]
        lines.append(", ".join([f"{case.name}: patient {case.patient}", label, *facts]))
    return [*lines, f"{cohort.size}; {cohort.patients_with(True)} have {question.finding}."]
