"""`vesica batch`: a report for each study of a cohort, and one table of results."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import get_args

from app.cli.messages import progress, say
from app.cli.options import add_network_options, add_report_options
from app.system import require_qt
from study.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=Path, metavar="ROOT", help="a folder of studies")
    parser.add_argument(
        "--clinical", type=Path, metavar="TABLE", help="CSV or xlsx with a patient_id column"
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="DIR",
        help="where reports and results go; a second run resumes there",
    )
    add_report_options(parser)
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    require_qt(window=False)
    from app import cohort
    from app.cli import inputs
    from app.export.spreadsheet import write_tables
    from models.card import Network, bundled_folder, read_card
    from study.reading.worklist import scan_folder
    from study.series import Skipped

    root, output = arguments.root.resolve(), arguments.output.resolve()
    options = inputs.report_options(arguments)
    table = inputs.clinical_table(arguments.clinical)
    rows = cohort.ClinicalRows(table) if table else None
    skipped: list[Skipped] = []
    found = {item.row: item for item in scan_folder(root, None, progress, skipped)}
    listings = sorted(found.values(), key=lambda item: (item.paths, item.key))
    if not listings:
        raise InputError(arguments.root, "holds no study that can be read")
    engine = inputs.start_engine(arguments)
    engine.load()
    folders = (*map(bundled_folder, get_args(Network)), *arguments.weights)
    batch = cohort.Batch(root, output, rows, options, [repr(read_card(at)) for at in folders])
    inputs.say_ignored(table)
    for fault in rows.faults(map(batch.patient_id, listings)) if rows else ():
        say(f"{arguments.clinical}: {fault}")
    own = {output, output / ".resume", table and table.path.resolve()}
    skipped = [item for item in skipped if not own & {Path(item.path), Path(item.path).parent}]
    results, unread = [], cohort.unread_rows(root, skipped, listings)
    for row in unread:
        say(f"Not read: {row['source']}: {row['notes']}")
    predict = partial(inputs.predict_for_report, engine)
    for number, listing in enumerate(listings, 1):
        row, resumed = batch.result(listing, predict, progress)
        results.append(row)
        outcome = f"failed: {row['notes']}" if row["status"] == "failed" else row["report"]
        say(
            f"[{number}/{len(listings)}] {row['patient_id']}: {outcome}"
            + (" (kept)" if resumed else "")
        )
    write_tables(output / "results", cohort.COLUMNS, results + unread)
    if engine.notice:
        say(engine.notice)
    done = sum(row["status"] == "done" for row in results)
    if not done:
        raise InputError(arguments.root, f"no study gave a report; see {output / 'results.csv'}")
    print(f"{done} of {len(listings)} studies reported. Results: {output / 'results.csv'}")
    return 0
