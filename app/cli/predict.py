"""`vesica predict`: the networks' results and the risk tables, as text or JSON."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli.messages import plain, progress, say, say_skipped
from app.cli.options import add_clinical_record, add_network_options, add_paths
from study.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_clinical_record(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    parser.add_argument(
        "--heatmaps",
        type=Path,
        metavar="DIR",
        help="write the heatmaps here: NIfTI on each series' own grid, PNG for frames",
    )
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from app.cli import inputs
    from app.export.heatmaps import write_heatmaps
    from app.export.results import study_json, study_text
    from app.files import make_folder
    from inference.wording import RESEARCH_USE
    from study.reading import open_one, open_paths
    from study.series import Skipped

    table = inputs.clinical_table(arguments.clinical)
    opened = (open_one if table else open_paths)(arguments.paths, progress)
    waiting = [(study, inputs.clinical_record(table, study)) for study in opened.studies]
    skipped = list(opened.skipped)
    del opened  # Each study's pixels go once it is done.
    if arguments.heatmaps:
        make_folder(arguments.heatmaps)
    engine = inputs.start_engine(arguments)
    entries, lines, faults = [], [], []
    while waiting:
        study, record = waiting.pop(0)
        try:
            prediction = engine.predict(study, record, progress)
        except InputError as error:
            faults.append(error)
            continue
        entries.append(study_json(study, record, prediction))
        lines += [*study_text(study, record, prediction), ""]
        if arguments.heatmaps:
            written = write_heatmaps(study, prediction, arguments.heatmaps, progress)
            entries[-1]["heatmaps"] = [str(path) for path in written]
    if not entries:
        raise faults[0]
    skipped += [Skipped(error.source, error.cause) for error in faults]
    inputs.say_ignored(table)
    say_skipped(skipped)
    if engine.notice:
        say(engine.notice)
    if arguments.json:
        result = {
            "device": engine.device,
            "notice": RESEARCH_USE,
            "skipped": [{"path": item.path, "reason": item.reason} for item in skipped],
            "studies": entries,
        }
        print(json.dumps(result, indent=2))
    else:
        print(*map(plain, lines), f"Device: {engine.device_name}", RESEARCH_USE, sep="\n")
    return 0
