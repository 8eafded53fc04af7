"""One study's results as JSON data and as lines of text."""

from typing import Any

from inference import risk
from inference.results import FrameResult, MriResult, Prediction
from inference.wording import word_frame, word_mri
from study.clinical import ClinicalRecord
from study.series import Frame, Study


def study_json(study: Study, record: ClinicalRecord, prediction: Prediction) -> dict[str, Any]:
    return {
        "source": study.source,
        "patient_id": study.patient.id,
        "mri": prediction.mri and _mri(prediction.mri),
        "endoscopy": [_frame(result) for result in prediction.frames],
        "eortc": _eortc(risk.eortc(record)),
        "eau": _eau(risk.eau(record)),
        "risk_notes": {"eortc": risk.word_eortc(record).notes, "eau": risk.word_eau(record).notes},
    }


def study_text(study: Study, record: ClinicalRecord, prediction: Prediction) -> list[str]:
    lines = ["  ".join(filter(None, (study.patient.id, study.patient.name, study.source)))]
    if mri := prediction.mri:
        wording = word_mri(mri)
        lines += [f"  {wording.title}: {wording.value}", *(f"    {note}" for note in wording.notes)]
        if mri.gates:
            gates = ", ".join(f"{branch} {weight:.2f}" for branch, weight in mri.gates.items())
            lines.append(f"    Gate weights: {gates}")
    shared = None
    for result in prediction.frames:
        wording = word_frame(result)
        lines.append(f"  {_frame_name(result.frame)}: {wording.title}: {wording.value}")
        # What holds for every frame is said once.
        lines += [f"    {note}" for note in wording.notes if note not in (shared or ())]
        shared = shared or (None if result.withheld else result.card.limits)
    for table in (risk.word_eortc(record), risk.word_eau(record)):
        lines += [f"  {table.title}", *(f"    {name}: {value}" for name, value in table.rows)]
        lines += [f"    {note}" for note in table.notes]
    return lines


def _frame_name(frame: Frame) -> str:
    return frame.clip.file + f", frame {frame.index + 1}" * (frame.clip.shape[0] > 1)


def _mri(result: MriResult) -> dict[str, Any]:
    peaks = {
        role: {"lps_mm": heatmap.peak, "strength": heatmap.strength}
        for role, sequence in result.sequences.items()
        if (heatmap := sequence.heatmaps.get(result.default_map))
    }
    return {
        "score": result.score,
        "probability": result.probability,
        "withheld": result.withheld,
        "missing": result.missing,
        "refused": dict(result.refused),
        "outside_training": result.outside_training,
        "gates": dict(result.gates),
        "path_gates": {role: dict(item.path_gates) for role, item in result.sequences.items()},
        "contributions": dict(result.contributions),
        "baseline": result.baseline,
        "peaks": peaks,
        "series": {role: item.series.source for role, item in result.sequences.items()},
        "wording": word_mri(result)._asdict(),
        "weights_sha256": result.card.sha256,
    }


def _frame(result: FrameResult) -> dict[str, Any]:
    frame = result.frame
    return {
        "file": frame.clip.file,
        "frame": frame.index + 1 if frame.clip.shape[0] > 1 else None,
        "cancer": result.cancer,
        "withheld": result.withheld,
        "probabilities": dict(result.probabilities) or None,
        "wording": word_frame(result)._asdict(),
        "weights_sha256": result.card.sha256,
    }


def _eortc(result: risk.Eortc | risk.NotApplicable) -> dict[str, list[float]] | None:
    if isinstance(result, risk.NotApplicable):
        return None
    return {name: [_share(r.percent) for r in rates] for name, rates in result.rates.items()}


def _eau(result: risk.Eau | risk.NotApplicable) -> dict[str, Any] | None:
    if isinstance(result, risk.NotApplicable):
        return None
    spans = {years: result.progression.get(years) for years in risk.EAU_YEARS}
    return {"group": result.group} | {
        f"progression_{years}y": span and [_share(end) for end in span]
        for years, span in spans.items()
    }


def _share(percent: float) -> float:
    return round(percent / 100, 4)
