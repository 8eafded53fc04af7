"""A report's pages, and the ways out for them: a PDF file, a printer, pictures."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QCoreApplication, QMarginsF, QSizeF
from PySide6.QtGui import (
    QGuiApplication,
    QImage,
    QPagedPaintDevice,
    QPageSize,
    QPainter,
    QPdfWriter,
)

from app import VERSION
from app.files import write_whole
from app.report.content import Report
from app.report.evidence import evidence, frame_figures, place_figures
from app.report.layout import (
    NOTE,
    RIGHT,
    Flow,
    Style,
    beside,
    draw_flow,
    gap,
    height_of,
    one_line,
    paginate,
    rule,
    text,
)
from app.report.summary import patient_line, summary
from inference.wording import RESEARCH_USE
from study.errors import InputError
from study.progress import Progress, silent
from study.volume import Rgb

_SIDE = 42
_TOP = 34
_BOTTOM = 26


def write_report(report: Report, path: Path, progress: Progress = silent) -> None:
    write_whole(path, pdf_bytes(report, progress))


def pdf_bytes(report: Report, progress: Progress = silent) -> bytes:
    ensure_qt()
    # Qt does not report a full disk, so it writes to memory.
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(page_size(report))
    writer.setPageMargins(QMarginsF())
    writer.setTitle(f"Bladder report: {patient_line(report)}")
    writer.setCreator(f"Vesica {VERSION}")
    paint_report(report, writer, progress)
    return _searchable(bytes(buffer.data().data()))


def paint_report(report: Report, device: QPagedPaintDevice, progress: Progress = silent) -> None:
    """On the whole of each sheet, shrunk where the device's paper is smaller."""
    pages, size = _pages(report, progress)
    painter = QPainter()
    if not painter.begin(device):
        raise InputError("Report", "the printer did not accept it")
    try:
        scale = min(device.width() / size.width(), device.height() / size.height())
        for done, page in enumerate(pages):
            progress("Writing the report", done, len(pages))
            if done:
                device.newPage()
            _paint(painter, page, scale, _SIDE)
    finally:
        painter.end()


def page_images(report: Report, width: int, progress: Progress = silent) -> Iterator[QImage]:
    pages, size = _pages(report, progress)
    for done, page in enumerate(pages):
        progress("Drawing the preview", done, len(pages))
        yield _rendered(page, size, width / size.width(), _SIDE)


def key_pictures(report: Report, progress: Progress = silent) -> Iterator[Rgb]:
    """The report's figures one by one, each a picture that can stand alone."""
    ensure_qt()
    width, margin = 500, 6
    notice = gap(2) + text(RESEARCH_USE, width, NOTE)
    for figures in (place_figures, frame_figures):
        for figure in figures(report, width, progress):
            flow = gap(margin) + figure + notice + gap(margin)
            image = _rendered(flow, QSizeF(width + 2 * margin, height_of(flow)), 2.5, margin)
            image.convertTo(QImage.Format.Format_RGBX8888)
            pixels = np.asarray(image.constBits()).reshape(image.height(), image.width(), 4)
            yield pixels[..., :3].copy()


def page_size(report: Report) -> QPageSize:
    return QPageSize(QPageSize.PageSizeId[report.options.letterhead.paper])


@cache
def ensure_qt() -> QCoreApplication:
    """Text needs Qt's fonts. Outside the window, the first call comes from the main thread."""
    if running := QCoreApplication.instance():
        return running
    # Only the native platforms of Windows and macOS know their fonts; neither needs a display.
    headless = sys.platform not in ("win32", "darwin")
    if headless:
        os.environ.pop("QT_QPA_PLATFORMTHEME", None)
    return QGuiApplication(["vesica", "-platform", "offscreen"] if headless else ["vesica"])


def _pages(report: Report, progress: Progress) -> tuple[list[Flow], QSizeF]:
    size = page_size(report).size(QPageSize.Unit.Point)
    width = size.width() - 2 * _SIDE
    notice = text(RESEARCH_USE, width, NOTE)
    patient = one_line(patient_line(report), width - 70, Style(8, bold=True, leading=11))

    def footer(number: int, count: int) -> Flow:
        counted = text(f"Page {number} of {count}", 70, Style(8, leading=11), RIGHT)
        return gap(6) + rule(width) + gap(2) + beside((0, patient), (width - 70, counted)) + notice

    height = size.height() - _TOP - _BOTTOM - height_of(footer(1, 1))
    bodies = paginate(summary(report, width), height)
    later = evidence(report, width, progress)
    # Page one stands alone; a summary that has run past it is followed at once.
    if len(bodies) == 1 and height_of(bodies[0] + later) > height:
        bodies += paginate(later, height)
    else:
        bodies[-1:] = paginate(bodies[-1] + later, height)
    return [
        gap(_TOP) + body + gap(height - height_of(body)) + footer(number, len(bodies))
        for number, body in enumerate(bodies, 1)
    ], size


def _searchable(pdf: bytes) -> bytes:
    """Qt says that a space is a tab and an Arabic letter its joined shape; a search finds neither.

    Each code is replaced by one of the same length, so the file's offsets hold.
    """

    def typed(code: re.Match[bytes]) -> bytes:
        letter = unicodedata.normalize("NFKC", chr(int(code[1], 16))).replace("\t", " ")
        return b"<%04X>" % ord(letter) if len(letter) == 1 and ord(letter) <= 0xFFFF else code[0]

    def mended(entry: re.Match[bytes]) -> bytes:
        return entry[1] + re.sub(rb"<(0009|2F[0-D].|F[B-E]..)>", typed, entry[3])

    listed_or_single = rb"(<(\w{4})> (?:<\w{4}> (?=\[)|<\2> ))(.+)"
    return re.sub(
        rb"(?s)beginbfrange.*?endbfrange",
        lambda table: re.sub(listed_or_single, mended, table[0]),
        pdf,
    )


def _rendered(flow: Flow, size: QSizeF, scale: float, left: float) -> QImage:
    image = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
    image.fill("white")
    with QPainter(image) as painter:
        _paint(painter, flow, scale, left)
    return image


def _paint(painter: QPainter, flow: Flow, scale: float, left: float) -> None:
    painter.resetTransform()
    painter.scale(scale, scale)
    hint = QPainter.RenderHint
    painter.setRenderHints(hint.Antialiasing | hint.SmoothPixmapTransform)
    draw_flow(painter, flow, left)
