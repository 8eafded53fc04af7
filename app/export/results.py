"""One study's results as JSON data, as lines of text and as a table's row."""

from typing import Any

from app.export.spreadsheet import Cell
from inference import risk
from inference.results import FrameResult, MriResult, Prediction
from inference.wording import word_frame, word_mri
from study.clinical import ClinicalRecord
from study.series import Frame, Study

RESULT_COLUMNS = (
    *("mri_score", "mri_probability", "mri_withheld", "mri_missing"),
    *("gate_ADC", "gate_T2", "gate_DWI", "gate_clinical"),
    *("frames", "frames_classified", "highest_cancer"),
    *(
        f"eortc_{outcome}_{years}y_{end}"
        for outcome in ("recurrence", "progression")
        for years in (1, 5)
        for end in ("lowest", "highest")
    ),
    *("eau_group_lowest", "eau_group_highest"),
)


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
    notes: list[str] = []
    for result in prediction.frames:
        wording = word_frame(result)
        value = result.withheld or wording.value
        lines.append(f"  {_frame_name(result.frame)}: {wording.title}: {value}")
        notes += () if result.withheld else wording.notes
    lines += [f"    {note}" for note in dict.fromkeys(notes)]
    for table in (risk.word_eortc(record), risk.word_eau(record)):
        lines += [f"  {table.title}", *(f"    {name}: {value}" for name, value in table.rows)]
        lines += [f"    {note}" for note in table.notes]
    return lines


def study_row(record: ClinicalRecord, prediction: Prediction) -> dict[str, Cell]:
    """Under `RESULT_COLUMNS`."""
    row: dict[str, Cell] = {"frames": len(prediction.frames)}
    if mri := prediction.mri:
        row |= {
            "mri_score": mri.score,
            "mri_probability": mri.probability,
            "mri_withheld": mri.withheld,
            "mri_missing": " ".join(mri.missing),
        }
        row |= {f"gate_{branch}": weight for branch, weight in mri.gates.items()}
    cancer = [result.cancer for result in prediction.frames if result.cancer is not None]
    row |= {"frames_classified": len(cancer), "highest_cancer": max(cancer, default=None)}
    for name, span in (_eortc(risk.eortc(record)) or {}).items():
        row |= {f"eortc_{name}_lowest": span[0], f"eortc_{name}_highest": span[1]}
    if eau := _eau(risk.eau(record)):
        row |= {"eau_group_lowest": eau["group"][0], "eau_group_highest": eau["group"][1]}
    return {name: round(v, 4) if isinstance(v, float) else v for name, v in row.items()}


def _frame_name(frame: Frame) -> str:
    return (
        f"{frame.clip.file}, frame {frame.index + 1}"
        if frame.clip.shape[0] > 1
        else frame.clip.file
    )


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
