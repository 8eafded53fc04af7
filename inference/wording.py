"""The one place where results are put into words, for the window, the PDF and the JSON."""

from collections.abc import Mapping
from typing import NamedTuple

from inference.results import FAINT, FrameResult, Heatmap, MapKind, MriResult
from models.card import Card, Figure

RESEARCH_USE = "For research use only. Not a medical device, and no basis for a diagnosis."

CLASS_NAMES = {
    "HGC": "High-grade cancer",
    "LGC": "Low-grade cancer",
    "NST": "Non-suspicious tissue",
    "NTL": "Lesion, not tumour",
}
MAP_NAMES = {MapKind.GRAD_CAM: "Grad-CAM (CNN)", MapKind.ATTENTION: "Attention (ViT)"}

_NO_RESULT = "No result"
_INPUT_NAMES = {
    "hospitalizations": "hospital stays",
    "tumor_size_cm": "tumour size",
    "multiple": "number of tumours",
    "t_stage": "T stage",
}


class Wording(NamedTuple):
    title: str
    value: str
    notes: tuple[str, ...]


def percent(probability: float) -> str:
    """Never 0% or 100%, which no network can vouch for."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def word_mri(result: MriResult) -> Wording:
    card = result.card
    if result.score is None:
        return Wording("MRI network", _NO_RESULT, (result.withheld or "",))
    if result.probability is not None and card.calibration:
        title, value = "Probability of recurrence", percent(result.probability)
        meaning = f"Calibrated on {card.calibration.patients} patients."
        meaning += "".join(f" {word_figure(figure)}." for figure in card.results[:1])
    else:
        title, value = "Research score (0 to 1)", f"{result.score:.2f}"
        meaning = "Higher means more sign of tumour. It is not a chance of recurrence."
    notes = [meaning, *result.refused.values()]
    if result.missing:
        notes.append(f"Made without {_listed(result.missing)}.")
    if result.outside_training:
        notes.append(
            f"Outside what the weights were trained on: {_listed(result.outside_training)}."
        )
    notes.append("A low result or a dim map does not rule out tumour, least of all flat CIS.")
    return Wording(title, value, (*notes, *card.limits))


def word_frame(result: FrameResult) -> Wording:
    if result.cancer is None:
        return Wording("Cystoscopy network", _NO_RESULT, (result.withheld or "",))
    notes = (
        "A benign class does not rule out tumour: the network has no class for flat CIS.",
        *result.card.limits,
    )
    title = "Probability of cancer" if result.card.calibration else "Research score for cancer"
    return Wording(title, word_class(result.cancer, result.card), notes)


def leading_class(probabilities: Mapping[str, float]) -> tuple[str | None, str]:
    """Its code and name. Cancer competes as one class, and a grade needs odds of two to one."""
    high, low = probabilities["HGC"], probabilities["LGC"]
    code = max(("NST", "NTL"), key=probabilities.__getitem__)
    if high + low >= probabilities[code]:
        if max(high, low) < 2 * min(high, low):
            return None, "Cancer, grade unclear"
        code = "HGC" if high > low else "LGC"
    return code, CLASS_NAMES[code]


def word_class(value: float, card: Card) -> str:
    """A percentage only where the weights were calibrated."""
    return percent(value) if card.calibration else f"{value:.2f}"


def word_heatmap(heatmap: Heatmap) -> str:
    if heatmap.strength < FAINT:
        return "No evidence on this map. That does not rule out tumour."
    return f"Peak strength {heatmap.strength:.2f} on a fixed scale of 0 to 1."


def word_figure(figure: Figure) -> str:
    text = f"{figure.name}: {figure.value:.2f}"
    if figure.interval:
        text += " (95% interval {:.2f} to {:.2f})".format(*figure.interval)
    return f"{text}, {figure.cases}" if figure.cases else text


def word_basis(card: Card) -> tuple[str, ...]:
    """What the weights rest on: their data, their leading figures and their limits."""
    figures = (f"{word_figure(figure)}." for figure in card.results[:3])
    return (*card.training_data, *figures, *card.limits)


def _listed(inputs: tuple[str, ...]) -> str:
    return ", ".join(_INPUT_NAMES.get(name, name) for name in inputs)
