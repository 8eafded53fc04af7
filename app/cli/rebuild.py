"""`vesica rebuild`: one bundled network, with its card and figures, from the public data sets."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.cohort import require_extra
from app.cli.messages import progress
from app.cli.options import add_device
from app.files import make_folder

if TYPE_CHECKING:
    import torch

    from models.card import Card


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=("mri", "cystoscopy"), help="which network")
    parser.add_argument("data", type=Path, metavar="DATA", help="the folder of public data sets")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="where the weights go; finished trainings are kept in DIR/work and not repeated",
    )
    add_device(parser)


def run(arguments: Namespace) -> int:
    require_extra("rebuild", "huggingface_hub", "lightning", "sklearn")
    from inference.device import choose_device
    from inference.wording import word_figure

    make_folder(arguments.output)
    rebuild = _mri if arguments.kind == "mri" else _cystoscopy
    card = rebuild(arguments.data, arguments.output, choose_device(arguments.device))
    print(*map(word_figure, card.results), sep="\n")
    return 0


def _mri(data: Path, output: Path, device: "torch.device") -> "Card":
    from inference.validation.mri import mri_figures
    from models.training.bundled import sources
    from models.training.bundled.mri import MriRecipe
    from models.weights import save_weights

    scans, makers = sources.pelvic_scans(data), sources.maker_scans(data)
    recipe = MriRecipe(scans, makers, sources.trial_patients(data), output / "work", device)
    figures = mri_figures(recipe, device, progress)
    network, guard, card = recipe.build(None)
    return save_weights(network, guard, replace(card, results=figures), output)


def _cystoscopy(data: Path, output: Path, device: "torch.device") -> "Card":
    from inference.validation.frames import frame_figures
    from models.training.bundled import sources
    from models.training.bundled.cystoscopy import FrameRecipe
    from models.weights import save_weights

    rows, pictures = sources.frame_rows(data), sources.frame_pictures(data)
    recipe = FrameRecipe(sources.prepared_frames(rows, pictures), output / "work", device, progress)
    network, guard, card = recipe.bundled()
    figures = frame_figures(recipe, pictures, [row["light"] for row in rows])
    return save_weights(network, guard, replace(card, results=figures), output)
