"""The results as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Sequence
from html import escape

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from models.card import Figure
from models.training.cohort.figures import Predictions, confusion

_NETWORK, _BASELINE, _GUIDE = "#1f5fa8", "#c8701a", "#999999"
_CASES_A_GROUP = 20
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
img { width: 100% }
table { border-collapse: collapse }
th, td { padding: 0.25em 2em 0.25em 0; text-align: left; border-bottom: 1px solid #ddd }
"""


def results_page(predictions: Predictions, title: str, notes: Sequence[str]) -> str:
    drawing = io.BytesIO()
    plots(predictions).savefig(drawing, format="svg", metadata={"Date": None})
    rows = "".join(map(_row, predictions.figures))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>
<style>{_STYLE}</style></head><body>
<h1>{escape(title)}</h1>
<p>{escape(predictions.headline.cases)}.</p>
<p><img alt="ROC curve, calibration and confusion matrix"
src="data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"></p>
<table><tr><th>Figure</th><th>Value</th><th>95% interval</th><th>Cases</th></tr>{rows}</table>
<p>Intervals come from resampling whole patients. Each case counts as its likeliest class.</p>
<ul>{"".join(f"<li>{escape(note)}</li>" for note in notes)}</ul>
</body></html>
"""


def plots(predictions: Predictions) -> matplotlib.figure.Figure:
    figure = matplotlib.figure.Figure(figsize=(12, 4.1), layout="constrained")
    for axes, draw in zip(figure.subplots(1, 3), (_roc, _calibration, _confusion), strict=True):
        draw(axes, predictions)
    return figure


def _row(figure: Figure) -> str:
    interval = (
        "{:.3f} to {:.3f}".format(*figure.interval) if figure.interval else "none: all cases agree"
    )
    cells = (figure.name, f"{figure.value:.3f}", interval, figure.cases)
    return f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>\n"


def _unit_square(axes: Axes, title: str, x: str, y: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_GUIDE)
    axes.set(title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)


def _roc(axes: Axes, predictions: Predictions) -> None:
    cohort = predictions.cohort
    _unit_square(axes, f"ROC for {cohort.question.finding}", "1 − specificity", "Sensitivity")
    curves = [("Network", predictions.of_finding(predictions.scores), _NETWORK)]
    if predictions.baseline is not None:
        curves.append(("Clinical data alone", predictions.baseline, _BASELINE))
    for (name, scores, colour), figure in zip(curves, predictions.figures, strict=False):
        label = f"{name}, AUC {figure.value:.2f}"
        axes.plot(*roc_curve(cohort.has_finding, scores)[:2], color=colour, label=label)
    axes.legend(loc="lower right")


def _calibration(axes: Axes, predictions: Predictions) -> None:
    """Groups of equal size, so that no point rests on a case or two."""
    calibrated = predictions.calibrated.any()
    chosen = predictions.calibrated if calibrated else ~predictions.calibrated
    given = predictions.of_finding(predictions.shown)[chosen]
    truth = np.array(predictions.cohort.has_finding)[chosen]
    kind = "Predicted probability" if calibrated else "Score (not a probability)"
    _unit_square(axes, "Calibration", kind, f"Share with {predictions.cohort.question.finding}")
    count = min(max(len(given) // _CASES_A_GROUP, 2), 10, len(given))
    groups = np.array_split(given.argsort(), count)
    shares = [truth[group].mean() for group in groups]
    axes.plot([given[group].mean() for group in groups], shares, "o-", color=_NETWORK)


def _confusion(axes: Axes, predictions: Predictions) -> None:
    classes = predictions.cohort.question.classes
    counts = confusion(
        np.array(predictions.cohort.labels), predictions.shown.argmax(1), len(classes)
    )
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, str(count), ha="center", va="center", color=colour)
    middles = np.arange(len(classes)) + 0.5
    axes.set_xticks(middles, classes)
    axes.set_yticks(middles, classes, rotation=90, va="center")
    axes.set(title="Confusion", xlabel="Predicted", ylabel="True", ylim=(len(classes), 0), aspect=1)
