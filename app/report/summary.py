"""The report's first page: what the urologist needs."""

from collections.abc import Iterable
from dataclasses import astuple, fields
from pathlib import Path

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from app.report import drawings, pictures
from app.report.content import Report, Section
from app.report.layout import (
    ACCENT,
    BODY,
    HEADING,
    LABEL,
    LINE,
    NOTE,
    RIGHT,
    STRONG,
    Block,
    Flow,
    Style,
    beside,
    gap,
    height_of,
    kept,
    prose,
    row,
    rule,
    text,
    tinted,
    together,
    under,
)
from inference.risk import RiskText, word_eau, word_eortc
from inference.wording import Wording, word_frame, word_mri
from study.clinical import LABELS
from study.findings import Lesion
from study.measuring import describe, format_size, format_value
from study.series import Patient, Study
from study.virads import INVASION, propose, timing_cautions
from viewer.labels import series_title
from viewer.stack import hangable

_GUTTER = 18
_DIAGRAM = 128
_OLDEST_NAMED_AGE = 89


def summary(report: Report, width: float) -> Flow:
    flow = _title(report, width) + _examination(report, width)
    for section, compose in (
        (Section.CLINICAL, _clinical),
        (Section.FINDINGS, _findings),
        (Section.RISK, _risk),
        (Section.NETWORKS, _networks),
    ):
        if report.has(section):
            flow += compose(report, width)
    return flow if report.options.anonymous else flow + _signature(width)


def heading(title: str, width: float) -> Flow:
    return kept(gap(8) + text(title, width, HEADING) + rule(width) + gap(3))


def notes(lines: Iterable[str], width: float) -> Flow:
    joined = " ".join(lines)
    return text(joined, width, NOTE) if joined else []


def patient_line(report: Report) -> str:
    """Who each page is about."""
    if report.options.anonymous:
        return "Copy without identity"
    study = report.study
    born = study.patient.birth_date
    parts = (study.patient.id and f"ID {study.patient.id}", _name(study.patient))
    named = [*filter(None, parts)] or [_source(study)]
    return "  ·  ".join([*named, f"born {born}"] if born else named)


def _source(study: Study) -> str:
    """What tells a study from others where its files name no patient."""
    folder = Path(study.source).resolve().name
    if len(study.series) == 1 and not study.series[0].source_images:
        return f"{folder}/{Path(study.series[0].source).name}"
    return folder


def _name(patient: Patient) -> str:
    return " ".join(patient.name.replace("^", " ").replace("=", " / ").split())


def _title(report: Report, width: float) -> Flow:
    held = {"MRI": report.study.series, "cystoscopy": report.study.clips}
    kinds = [kind for kind, images in held.items() if images]
    title = text(f"Bladder {' and '.join(kinds)} report", width * 0.62, Style(16, True, ACCENT, 24))
    letterhead = report.options.letterhead
    logo, sender = QImage.fromData(letterhead.logo), []
    room = width * 0.38
    if not logo.isNull():
        scale = min(30 / logo.height(), 90 / logo.width())
        box = QRectF(room - logo.width() * scale, 0, logo.width() * scale, logo.height() * scale)

        def draw(painter: QPainter) -> None:
            painter.drawImage(box, logo)

        sender.append((width * 0.62, [Block(box.height(), draw)]))
        room = box.left() - 6
    name = text(letterhead.institution, room + width * 0.04, Style(8.5, True, leading=10.5), RIGHT)
    sender.append((width * 0.58, gap(4) + name))
    return beside((0, title), *sender) + gap(3) + rule(width, ACCENT, 1.2) + gap(6)


def _pairs(pairs: Iterable[tuple[str, str]], width: float, indent: float) -> Flow:
    rows = (row(((name, LABEL), (value, BODY)), (indent, width - indent)) for name, value in pairs)
    return [block for lines in rows for block in lines]


def _examination(report: Report, width: float) -> Flow:
    study, patient, half = report.study, report.study.patient, width / 2
    series = ", ".join(series_title(item) for item in pictures.chosen_series(study))
    images = [series, f"cystoscopy files: {len(study.clips)}" if study.clips else ""]
    used = ("Images", "; ".join(filter(None, images)) or "no ADC, T2 or DWI")
    if report.options.anonymous:
        who, what = _pairs([("Patient", "identity removed")], half, 62), [used]
    else:
        name = row(
            (("Patient", LABEL), (_name(patient) or "not recorded", STRONG)), (62, half - 62)
        )
        born = ("Born", str(patient.birth_date or "not recorded"))
        who = name + _pairs([("Patient ID", patient.id or "not recorded"), born], half, 62)
        described = filter(None, (str(study.examined or "date not recorded"), study.description))
        source = "" if patient.id else _source(study)
        facts = {
            "Examination": ", ".join(described),
            "Accession": study.accession,
            "Source": source,
        }
        what = [*((name, fact) for name, fact in facts.items() if fact), used]
    return beside((0, who), (half, _pairs(what, half, 62)))


def _clinical(report: Report, width: float) -> Flow:
    record = report.record
    shown = {item.name: record.text(item.name) for item in fields(record)}
    del shown["multiple" if record.tumor_count else "tumor_count"]
    if record.has_cis:
        shown["cis"] = "yes"
    if report.options.anonymous:
        shown = {name: value for name, value in shown.items() if not name.startswith("last_")}
        if (record.age or 0) > _OLDEST_NAMED_AGE:
            shown["age"] = f"over {_OLDEST_NAMED_AGE}"
    third = width / 3
    rows = [
        row(
            ((LABELS[name], LABEL), (value, LABEL if value == "unknown" else BODY)),
            (96, third - 96),
        )
        for name, value in shown.items()
    ]
    each = -(-len(rows) // 3)
    columns = (
        (place * third, [block for lines in rows[place * each :][:each] for block in lines])
        for place in range(3)
    )
    return heading(Section.CLINICAL, width) + beside(*columns)


def _findings(report: Report, width: float) -> Flow:
    findings = report.findings
    cautions = timing_cautions(report.record, report.study.examined)
    flow = heading(Section.FINDINGS, width)
    if findings.lesions:
        table = _lesion_table(report, width - _DIAGRAM - 10)
        diagram = drawings.bladder_diagram(findings.lesions, _DIAGRAM)
        flow += beside((0, table), (width - _DIAGRAM, diagram))
    elif not findings.measurements:
        flow += text("Not entered.", width, LABEL)
    titles = {series.key: series_title(series) for series in hangable(report.study)}
    others = [
        f"{titles[item.series_key]}: {', '.join(describe(item))}"
        for item in findings.measurements
        if item.series_key in titles and not findings.lesion(item.lesion)
    ]
    if others:
        flow += text(
            report.free_text(f"Measurements of no listed lesion. {'; '.join(others)}."), width
        )
    flow += notes(cautions, width) + heading("Impression", width)
    impression = report.free_text(findings.impression.strip())
    return flow + (prose(impression, width) or text("Not entered.", width, LABEL))


def _lesion_table(report: Report, width: float) -> Flow:
    findings = report.findings
    widths = (20, width - 277, 76, 31, 18, 24, 25, 83)
    titles = ("No.", "Site", "Size", "ADC", "T2", "DWI", "DCE", "VI-RADS, invasion")
    header = row(((title, LABEL) for title in titles), widths) + rule(width)
    body: Flow = []
    units = set()
    for lesion in findings.lesions:
        adc, categories = findings.adc_of(lesion), lesion.categories
        units |= {adc.unit} if adc and adc.unit else set()
        size, mean = format_size(findings.size_of(lesion)), adc and format_value(adc.mean)
        cells = (lesion.number, lesion.site, size, mean, *astuple(categories))
        overall, remarks = _virads(lesion)
        room = width - widths[0]
        note = report.free_text(lesion.note.strip())
        below = prose(note, room) + notes(remarks, room)
        lines = row([*((str(cell or "–"), BODY) for cell in cells), overall], widths)
        lines = gap(1.5) + lines + beside((widths[0], below)) + gap(1.5) + rule(width, LINE, 0.25)
        body += together(lines[:8]) + lines[8:]
    legend = notes((f"ADC is the region’s mean, in {unit}." for unit in sorted(units)), width)
    return kept(header) + under(header, body) + gap(2) + legend


def _virads(lesion: Lesion) -> tuple[tuple[str, Style], list[str]]:
    """The overall score's cell, and what has to be said with it."""
    proposal = propose(lesion.categories)
    remarks = list(proposal.notes if proposal else ())
    if lesion.final and not proposal:
        remarks.append("Read without DWI and without contrast.")
    if lesion.from_heatmap:
        remarks.append("Accepted from the network’s hot spots.")
    if lesion.final:
        if proposal and proposal.score != lesion.final:
            remarks.insert(0, f"The reader set {lesion.final} over the proposed {proposal.score}.")
        return (f"{lesion.final}, {INVASION[lesion.final]}", STRONG), remarks
    if proposal:
        remarks.insert(0, "The reader has not set the overall score.")
        return (f"{proposal.score} proposed", BODY), remarks
    return ("–", BODY), remarks


def _risk(report: Report, width: float) -> Flow:
    half = (width - _GUTTER) / 2

    def table(risk: RiskText) -> Flow:
        title = text(risk.title, half, STRONG)
        return title + _pairs(risk.rows, half, 96) + notes(risk.notes, half)

    tables = beside(
        (0, table(word_eortc(report.record))), (half + _GUTTER, table(word_eau(report.record)))
    )
    return heading(Section.RISK, width) + together(tables)


def _networks(report: Report, width: float) -> Flow:
    inner = width - 18
    flow = kept(text(f"{Section.NETWORKS}, not part of the reading", inner, HEADING))
    if report.mri:
        flow += _worded("MRI", word_mri(report.mri), inner)
    elif report.study.series:
        flow += text("MRI: the network has given no result.", inner)
    results = list(report.frame_results.values())
    scored = [result for result in results if result.cancer is not None]
    if scored:
        top = max(scored, key=lambda result: (result.cancer or 0, result.frame.key))
        wording = word_frame(top)
        counted = (
            f"The most suspicious of {len(scored)} classified: "
            f"{pictures.frame_title(report, top.frame)}."
        )
        flow += _worded("Cystoscopy", wording._replace(notes=(counted, *wording.notes)), inner)
    elif report.study.clips:
        flow += text("Cystoscopy: the network has classified no frame.", inner)
    if withheld := len(results) - len(scored):
        flow += notes(
            [f"Frames that the network was not made for, given no number: {withheld}."], inner
        )
    if results and (waiting := {f.key for f in report.study.frames()} - set(report.frame_results)):
        flow += notes([f"Frames that had not been classified: {len(waiting)}."], inner)
    return gap(9) + tinted(together(flow) if height_of(flow) < 250 else flow, width, 10)


def _worded(subject: str, wording: Wording, width: float) -> Flow:
    rest = width - 62
    headline = wording.value if wording.title.startswith(subject) else ": ".join(wording[:2])
    result = text(headline, rest, STRONG) + notes(wording.notes, rest)
    return gap(3) + beside((0, text(subject, 62, LABEL)), (62, result))


def _signature(width: float) -> Flow:
    third = (width - 2 * _GUTTER) / 3
    lines = (
        (place * (third + _GUTTER), gap(28) + rule(third) + text(name, third, NOTE))
        for place, name in enumerate(("Reported by", "Date", "Signature"))
    )
    return together(beside(*lines))
