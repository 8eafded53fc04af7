"""`vesica report`: the PDF of one study, with what the reader has stored of it."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path

from app.cli.messages import progress, say, say_skipped
from app.cli.options import add_clinical_record, add_network_options, add_paths, add_report_options
from app.system import require_qt
from study.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser)
    add_clinical_record(parser)
    parser.add_argument(
        "-o", "--output", required=True, type=_pdf, metavar="FILE.pdf", help="the file to write"
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--anonymous", action="store_true", help="write a copy without identity")
    either.add_argument(
        "--dicom", type=Path, metavar="DIR", help="also write DICOM files for the archive here"
    )
    add_report_options(parser)
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    require_qt(window=False)
    from app.cli import inputs
    from app.report.content import Report
    from app.report.pdf import write_report
    from study.reading import open_one
    from study.store.work import recall

    output: Path = arguments.output
    if not output.parent.is_dir():
        raise InputError(output, "cannot be written (its folder does not exist)")
    options = replace(inputs.report_options(arguments), anonymous=arguments.anonymous)
    table = inputs.clinical_table(arguments.clinical)
    opened = open_one(arguments.paths, progress)
    work = recall(opened.studies[0], progress)
    record = inputs.clinical_record(table, work.study) if table else work.record
    engine = inputs.start_engine(arguments)
    report = Report(
        study=work.study,
        record=record,
        prediction=inputs.predict_for_report(engine, work.study, record, work.findings),
        findings=work.findings,
        options=options,
    )
    archived = []
    if arguments.dicom:
        from app.export.dicom import write_dicom

        archived = write_dicom(report, arguments.dicom, progress)
    write_report(report, output, progress)
    inputs.say_ignored(table)
    say_skipped(opened.skipped + work.skipped)
    if engine.notice:
        say(engine.notice)
    print(output, *archived, sep="\n")
    return 0


def _pdf(name: str) -> Path:
    if not name.lower().endswith(".pdf"):
        raise ArgumentTypeError(f"{name} does not end in .pdf")
    return Path(name)
