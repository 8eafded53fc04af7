"""Blocks of text and drawing, set side by side and broken into pages. Lengths are in points."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from unicodedata import bidirectional, east_asian_width

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QTextLayout, QTextLine, QTextOption

INK = "#1b1f24"
MUTED = "#59626e"
LINE = "#c5cbd3"
ACCENT = "#1f4e79"
TINT = "#f1f4f8"

LEFT = Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight

# The first three share their metrics, so pages break alike on every system.
_FONTS = ("Liberation Sans", "Arial", "Helvetica", "DejaVu Sans")
# Qt sizes fonts in whole pixels, so text is set this many times too large and scaled down.
_FINE = 10

Draw = Callable[[QPainter], None]


@dataclass(frozen=True)
class Style:
    size: float = 9
    bold: bool = False
    colour: str = INK
    leading: float = 12


BODY = Style()
STRONG = Style(bold=True)
LABEL = Style(8, colour=MUTED)
NOTE = Style(7.5, colour=MUTED, leading=9.6)
HEADING = Style(10.5, bold=True, colour=ACCENT, leading=15)


@dataclass(frozen=True)
class Block:
    """A strip that is never split. It draws itself below the painter's origin."""

    height: float
    draw: Draw | None = None
    keep: bool = False
    """It must not end a page."""
    header: tuple["Block", ...] = ()
    """What stands above it when it opens a page."""


Flow = list[Block]


def text(content: str, width: float, style: Style = BODY, align: Qt.AlignmentFlag = LEFT) -> Flow:
    """Plain text, a block for each line."""
    if any(east_asian_width(sign) == "W" for sign in content):
        # Qt fakes their bold by printing each character twice, which a search then stumbles on.
        style = replace(style, bold=False)
    font = _font(style)
    option = QTextOption(align | Qt.AlignmentFlag.AlignAbsolute)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    option.setUseDesignMetrics(True)
    flow = []
    for paragraph in content.splitlines() or [""]:
        layout = QTextLayout(_printable(paragraph, font), font)
        layout.setTextOption(option)
        layout.setCacheEnabled(True)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width * _FINE)
            flow.append(Block(style.leading, _line_drawer(layout, line, style)))
        layout.endLayout()
    return flow


def prose(content: str, width: float) -> Flow:
    """Each paragraph starts at the side where its script does."""
    flow = []
    for paragraph in content.splitlines():
        first = next((bidirectional(sign) for sign in paragraph if sign.isalpha()), "L")
        flow += text(paragraph, width, BODY, LEFT if first == "L" else RIGHT)
    return flow


def width_of(content: str, style: Style) -> float:
    return QFontMetrics(_font(style)).horizontalAdvance(content) / _FINE


def one_line(content: str, width: float, style: Style, align: Qt.AlignmentFlag = LEFT) -> Flow:
    """Shortened with an ellipsis where it would wrap."""
    content = " ".join(content.split())[:300]
    while len(flow := text(content, width, style, align)) > 1:
        content = content[: len(content) * 9 // 10 - 1] + "…"
    return flow


def label(
    painter: QPainter, content: str, box: QRectF, style: Style, align: Qt.AlignmentFlag = LEFT
) -> None:
    """One line, in the middle of the box's height."""
    top = box.center().y() - style.leading / 2
    draw_flow(painter, one_line(content, box.width(), style, align), box.left(), top)


def gap(height: float) -> Flow:
    return [Block(height)]


def rule(width: float, colour: str = LINE, thickness: float = 0.5) -> Flow:
    box = QRectF(0, 0, width, thickness)
    return [Block(thickness, lambda painter: painter.fillRect(box, QColor(colour)))]


def kept(flow: Iterable[Block]) -> Flow:
    """On one page with what follows."""
    return [replace(block, keep=True) for block in flow]


def together(flow: Flow) -> Flow:
    return kept(flow[:-1]) + flow[-1:]


def whole(flow: Flow) -> Flow:
    """As one block, which must fit on a page."""
    return [Block(height_of(flow), _pieces_drawer([(0, flow)]))]


def under(header: Flow, flow: Iterable[Block]) -> Flow:
    """With `header` repeated on each page that it runs on to."""
    return [replace(block, header=(*header, *block.header)) for block in flow]


def height_of(flow: Iterable[Block]) -> float:
    return sum(block.height for block in flow)


def draw_flow(painter: QPainter, flow: Iterable[Block], x: float = 0, y: float = 0) -> None:
    for block in flow:
        if block.draw:
            painter.save()
            painter.translate(x, y)
            block.draw(painter)
            painter.restore()
        y += block.height


def beside(*columns: tuple[float, Flow]) -> Flow:
    """Flows side by side, each at its x. A page can end wherever that cuts no block."""
    ends = [[round(y, 2) for y in accumulate(b.height for b in flow)] for _, flow in columns]
    edges = [(set(own), own[-1]) for own in ends if own]
    taken = [0] * len(columns)
    merged, top = [], 0.0
    for cut in sorted(set().union(*ends)):
        if not all(cut in own or cut > last for own, last in edges):
            continue
        pieces = []
        for column, (x, flow) in enumerate(columns):
            start = taken[column]
            while taken[column] < len(flow) and ends[column][taken[column]] <= cut:
                taken[column] += 1
            if start < taken[column]:
                pieces.append((x, flow[start : taken[column]]))
        keep = any(piece[-1].keep for _, piece in pieces)
        header = next((_shifted(x, piece[0].header) for x, piece in pieces if piece[0].header), ())
        merged.append(Block(cut - top, _pieces_drawer(pieces), keep, header))
        top = cut
    return merged


def row(cells: Iterable[tuple[str, Style]], widths: Sequence[float]) -> Flow:
    """One row of a table."""
    starts = accumulate(widths, initial=0.0)
    placed = zip(starts, widths, cells, strict=False)
    return beside(*((x, text(content, width - 5, style)) for x, width, (content, style) in placed))


def tinted(flow: Flow, width: float, inset: float) -> Flow:
    """On a shaded panel with a bar down its side."""

    def shade(height: float) -> Draw:
        def draw(painter: QPainter) -> None:
            # Overlaps the next strip, or PDF viewers show a hairline between the two.
            painter.fillRect(QRectF(0, 0, width, height + 0.7), QColor(TINT))
            painter.fillRect(QRectF(0, 0, 2, height + 0.7), QColor(MUTED))

        return draw

    padded = kept(gap(5)) + flow[:-1] + kept(flow[-1:]) + gap(5)
    return beside((0, [Block(b.height, shade(b.height)) for b in padded]), (inset, padded))


def paginate(flow: Flow, height: float) -> list[Flow]:
    pages: list[Flow] = [[]]
    used = 0.0
    run: Flow = []
    for index, block in enumerate(flow):
        run.append(block)
        if block.keep and index + 1 < len(flow) and height_of(run) < height / 2:
            continue
        if used and used + height_of(run) > height:
            if not any(part.draw for part in run):
                used, run = height, []
                continue
            run = [*run[0].header, *run]
            pages.append([])
            used = 0
        pages[-1] += run
        used += height_of(run)
        run = []
    return pages


def _font(style: Style) -> QFont:
    font = QFont(_FONTS)
    font.setPixelSize(round(style.size * _FINE))
    font.setBold(style.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setFeature(QFont.Tag("liga"), 0)  # A ligature would hide "fi" from a search.
    return font


def _shifted(x: float, flow: Iterable[Block]) -> tuple[Block, ...]:
    return tuple(Block(block.height, _pieces_drawer([(x, [block])])) for block in flow)


def _pieces_drawer(pieces: list[tuple[float, Flow]]) -> Draw | None:
    def draw(painter: QPainter) -> None:
        for x, piece in pieces:
            draw_flow(painter, piece, x)

    return draw if any(block.draw for _, piece in pieces for block in piece) else None


def _line_drawer(layout: QTextLayout, line: QTextLine, style: Style) -> Draw:
    number = line.lineNumber()
    top = (style.leading / 2 + style.size * 0.34) * _FINE - line.ascent()

    def draw(painter: QPainter) -> None:
        painter.scale(1 / _FINE, 1 / _FINE)
        painter.setPen(QColor(style.colour))
        layout.lineAt(number).draw(painter, QPointF(0, top))

    return draw


def _printable(paragraph: str, font: QFont) -> str:
    """A character that no font has is spelled out, since an empty box would lose it."""
    paragraph = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", paragraph)
    if paragraph.isascii():
        return paragraph
    metrics = QFontMetrics(font)
    return "".join(
        f"[U+{ord(sign):04X}]" if sign.isalnum() and not metrics.inFontUcs4(ord(sign)) else sign
        for sign in paragraph
    )
