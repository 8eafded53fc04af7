"""The pages after the first: images, gates, and what the results rest on."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath

from app import VERSION
from app.report import drawings, pictures
from app.report.content import Report, Section
from app.report.layout import (
    LABEL,
    NOTE,
    STRONG,
    Flow,
    beside,
    gap,
    kept,
    row,
    text,
    together,
    whole,
)
from app.report.summary import heading, notes
from inference.results import FAINT
from inference.wording import (
    CLASS_NAMES,
    MAP_NAMES,
    word_basis,
    word_class,
    word_frame,
    word_heatmap,
)
from study.errors import InputError
from study.progress import Progress
from study.series import Frame
from viewer.labels import series_title

_SPACE = 4
_LARGEST_TILE = 153
"""Two places then fit under a heading, on either paper."""
_SCALE = f"Heatmaps share a fixed scale, and nothing is drawn below {FAINT:g}."


def evidence(report: Report, width: float, progress: Progress) -> Flow:
    return (
        _key_images(report, width, progress)
        + _gates(report, width)
        + _cystoscopy(report, width, progress)
        + _basis(report, width)
        + _trace(report, width)
    )


def place_figures(report: Report, width: float, progress: Progress) -> Iterator[Flow]:
    """For each place the sequences in a row, and below it the same under their heatmaps."""
    places = [p for p in pictures.places(report) if p.key not in report.options.left_out]
    name = MAP_NAMES[report.mri.default_map] if report.mri else ""
    for done, place in enumerate(places if report.has(Section.KEY_IMAGES) else ()):
        progress("Drawing key images", done, len(places))
        tiles = pictures.tiles(report, place)
        alone = len(tiles) == 1
        fitting = (width - drawings.BAR_WIDTH) / max(2, len(tiles)) - _SPACE
        side = fitting if alone else min(_LARGEST_TILE, fitting)
        plain, heated = [drawings.slice_view(tile, side) for tile in tiles], []
        if any(tile.heated is not None for tile in tiles):
            heated = [drawings.slice_view(tile, side, name) for tile in tiles]
            heated.append(drawings.colour_bar(side))
        flow = gap(2) + text(place.title, width, STRONG) + gap(2)
        flow += (
            _strip(plain + heated, side) if alone else _strip(plain, side) + _strip(heated, side)
        )
        yield whole(flow)


def frame_figures(report: Report, width: float, progress: Progress) -> Iterator[Flow]:
    """Two frames to a row, each beside its heatmap."""
    frames = [f for f in pictures.frames(report) if f.key not in report.options.left_out]
    half = (width - drawings.BAR_WIDTH) / 2
    side = half / 2 - 1.5 * _SPACE
    for start in range(0, len(frames) if report.has(Section.CYSTOSCOPY) else 0, 2):
        progress("Drawing cystoscopy frames", start, len(frames))
        pair = frames[start : start + 2]
        columns = [(at * half, _frame(report, frame, side)) for at, frame in enumerate(pair)]
        results = (report.frame_results.get(frame.key) for frame in pair)
        if any(result and result.heatmap is not None for result in results):
            columns.append((len(pair) * half - _SPACE, drawings.colour_bar(side)))
        yield whole(beside(*columns) + gap(6))


def _key_images(report: Report, width: float, progress: Progress) -> Flow:
    flow = list(chain(*place_figures(report, width, progress)))
    if flow and (mri := report.mri) and mri.sequences:
        maps = ((role, read.heatmaps.get(mri.default_map)) for role, read in mri.sequences.items())
        worded = (f"{role}: {word_heatmap(heatmap)}" for role, heatmap in maps if heatmap)
        flow += notes([*worded, _SCALE], width)
    return heading(Section.KEY_IMAGES, width) + flow if flow else []


def _strip(views: Iterable[Flow], side: float) -> Flow:
    return beside(*((at * (side + _SPACE), view) for at, view in enumerate(views))) + gap(_SPACE)


def _gates(report: Report, width: float) -> Flow:
    if not (mri := report.mri) or not mri.gates or not report.has(Section.GATES):
        return []
    explained = [
        "Each weight is drawn on the range that it can take, with a tick where all are equal; "
        "the ViT has the rest of its local gate. A weight is not a contribution: the effect is "
        "the branch’s Shapley value."
    ]
    if mri.baseline is not None and mri.score is not None:
        explained.append(f"The effects lead from {mri.baseline:.2f} to the score, {mri.score:.2f}.")
    chart = drawings.gate_chart(mri, width) + notes(explained, width)
    return heading(f"{Section.GATES} and contributions", width) + together(chart)


def _cystoscopy(report: Report, width: float, progress: Progress) -> Flow:
    flow = list(chain(*frame_figures(report, width, progress)))
    if flow and report.frame_results:
        flow += notes([f"Beside each frame is its Grad-CAM of cancer. {_SCALE}"], width)
    return heading(Section.CYSTOSCOPY, width) + flow if flow else []


def _frame(report: Report, frame: Frame, side: float) -> Flow:
    width = 2 * side + _SPACE
    try:
        shown, why_not = pictures.frame_pictures(report, frame), "it may show identity"
    except InputError as error:
        shown, why_not = [], error.cause
    flow = _strip([drawings.frame(pixels, side) for pixels in shown], side)
    flow += text(pictures.frame_title(report, frame), width, LABEL)
    if not shown:
        flow += notes([f"Left out: {why_not}."], width)
    if result := report.frame_results.get(frame.key):
        wording = word_frame(result)
        flow += text(f"{wording.title}: {wording.value}", width, STRONG)
        classes = (
            f"{CLASS_NAMES[name]} {word_class(value, result.card)}"
            for name, value in result.probabilities.items()
        )
        flow += notes([result.withheld or " · ".join(classes)], width)
    return flow


def _basis(report: Report, width: float) -> Flow:
    cards = [report.mri.card] if report.mri else []
    cards += [result.card for result in report.frame_results.values()][:1]
    flow: Flow = []
    for card in cards:
        flow += kept(gap(3) + text(card.name, width, STRONG))
        for sentence in (*word_basis(card), f"SHA-256 of the weights: {card.sha256}"):
            flow += text(sentence, width, NOTE) + gap(1.5)
    return heading("What the weights rest on", width) + flow if flow else []


def _trace(report: Report, width: float) -> Flow:
    anonymous = report.options.anonymous
    written = "" if anonymous else f", written {report.created:%Y-%m-%d %H:%M}"
    prediction = report.prediction if report.has(Section.NETWORKS) else None
    ran = f", networks run on {prediction.device}" if prediction else ""
    lines = [("Software", f"Vesica {VERSION}{written}{ran}")]
    for series in pictures.chosen_series(report.study):
        size = " × ".join(map(str, series.grid.shape))
        spacing = " × ".join(f"{step:.3g}" for step in series.grid.spacing)
        geometry = f"{size} voxels of {spacing} mm" if series.calibrated else f"{size} voxels"
        source = series.source if series.source_images else PurePath(series.source).name
        facts = [geometry] if anonymous else [series.description, geometry, source]
        lines.append((series_title(series), "; ".join(filter(None, dict.fromkeys(facts)))))
    flow = [b for line in lines for b in row(((part, NOTE) for part in line), (62, width - 62))]
    return heading("Software and input series", width) + together(flow)
