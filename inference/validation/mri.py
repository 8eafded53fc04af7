"""The bundled H-CNN-ViT's figures, through the path that `vesica predict` takes."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch

from inference.device import fastest_precision
from inference.mri import MriReader
from inference.results import FAINT, MapKind, MriResult
from inference.validation.localisation import Findings, compare, is_hit, slab_pair
from models.card import Figure
from models.h_cnn_vit import HCnnVit
from models.training.bundled.banks import (
    MEASURED_FOLDS,
    OTHER_BODY_PART,
    TUMOUR_FREE,
    Scan,
    implanted_scans,
    simulated_scan,
)
from models.training.bundled.fusion import clinical_logits
from models.training.bundled.mri import MriRecipe
from models.training.folds import FOLDS, patient_folds
from models.training.metrics import auc, measure, share
from study.clinical import ClinicalRecord
from study.progress import Progress
from study.series import Role, Study
from study.simulation import Label

_UNSEEN_SEEDS = 300_000


class _Tally:
    """Outcomes under the names of the figures that they will become."""

    def __init__(self) -> None:
        self.shares: dict[tuple[str, str], list[bool]] = defaultdict(list)
        self.rankings: dict[tuple[str, str], list[tuple[bool, float, str]]] = defaultdict(list)
        self.findings: list[tuple[str, Findings]] = []

    def figures(self) -> list[Figure]:
        figures = [share(name, hits, cases) for (name, cases), hits in self.shares.items()]
        for (name, cases), rows in self.rankings.items():
            truth, scores, patients = zip(*rows, strict=True)
            counted = cases.format(sum(truth), len(truth) - sum(truth))
            figures.append(measure(f"AUC of {name}", auc, truth, scores, patients, counted))
        found = [(name, one) for name, findings in self.findings for one in findings.found]
        spots = [(name, findings.false_spots) for name, findings in self.findings]
        for name, rows_, cases in (
            ("Share of tumours with a hot spot", found, f"{len(found)} tumours"),
            ("False hot spots a scan", spots, f"{len(spots)} scans"),
        ):
            patients, values = zip(*rows_, strict=True)
            figures.append(
                measure(name, lambda _, v: float(v.mean()), values, values, patients, cases)
            )
        return figures


def mri_figures(recipe: MriRecipe, device: torch.device, progress: Progress) -> tuple[Figure, ...]:
    tally = _Tally()
    for fold in MEASURED_FOLDS:
        network, guard, card = recipe.build(fold)
        untrained = deepcopy(network)
        untrained.image_paths = HCnnVit(network.config).image_paths
        reader, control = (
            MriReader(n, guard, card, device, fastest_precision(device))
            for n in (network, untrained)
        )
        held_out = [scan for scan in recipe.scans if scan.fold == fold]
        for done, scan in enumerate(held_out):
            progress(f"Measuring fold {fold + 1} of {len(MEASURED_FOLDS)}", done, len(held_out))
            _real(reader, scan, tally)
        for scan in [scan for scan in held_out if scan.labels][::2]:
            hit = _hit(_read(control, scan), scan, Role.T2)
            tally.shares["T2 Grad-CAM peak within 5 mm, weights randomised", "scans"].append(hit)
        _diffusion(reader, held_out, fold, tally)
        for scan in recipe.makers:
            if scan.fold == fold and scan.source == OTHER_BODY_PART:
                refused = _read(reader, scan).score is None
                tally.shares["Heads and phantom refused", "series"].append(refused)
    _clinical(recipe, tally)
    leading = (
        "T2 Grad-CAM peak within 5 mm of a tumour",
        "AUC of the score, T2 alone",
        "False hot",
    )
    return tuple(
        sorted(tally.figures(), key=lambda f: ([not f.name.startswith(n) for n in leading], f.name))
    )


def _read(reader: MriReader, scan: Scan) -> MriResult:
    return reader.read(Study.of(scan.volumes))(ClinicalRecord())


def _strength(result: MriResult, role: Role) -> float:
    """A refused series counts as one with no evidence."""
    return (
        result.sequences[role].heatmaps[MapKind.GRAD_CAM].strength
        if role in result.sequences
        else 0.0
    )


def _hit(result: MriResult, scan: Scan, role: Role, kind: MapKind = MapKind.GRAD_CAM) -> bool:
    return role in result.sequences and is_hit(
        result.sequences[role].heatmaps[kind], scan.tumour(role)
    )


def _real(reader: MriReader, scan: Scan, tally: _Tally) -> None:
    ill, t2 = scan.source != TUMOUR_FREE, scan.volumes[Role.T2]
    result = _read(reader, scan)
    alone = result if ill else reader.read(Study.of({Role.T2: t2}))(ClinicalRecord())
    tally.shares["Pelvic series given a result", "series"] += [
        r in result.sequences for r in scan.volumes
    ]
    for name, value in (
        ("the T2 peak strength", _strength(result, Role.T2)),
        ("the score, T2 alone", alone.score),
        ("the score, every sequence at hand", result.score),
    ):
        cases = "{} scans with tumour against {} without"
        tally.rankings[name, cases].append((ill, value or 0.0, scan.name))
    if not ill:
        for role in scan.volumes:
            dim = _strength(result, role) < FAINT
            tally.shares[f"{role} map dim on a tumour-free bladder", "studies"].append(dim)
        return

    hit = _hit(result, scan, Role.T2)
    tally.shares["T2 Grad-CAM peak within 5 mm of a tumour", "held-out scans"].append(hit)
    tally.shares[f"T2 Grad-CAM peak within 5 mm, {scan.source}", "scans"].append(hit)
    attended = _hit(result, scan, Role.T2, MapKind.ATTENTION)
    tally.shares["T2 attention peak within 5 mm", "scans"].append(attended)
    if Role.T2 in result.sequences:
        heatmap = result.sequences[Role.T2].heatmaps[MapKind.GRAD_CAM]
        tally.findings.append((scan.name, compare(heatmap, scan.labels[Role.T2])))
    for with_tumour, slab in zip(
        (True, False), slab_pair(t2, scan.labels[Role.T2]) or (), strict=False
    ):
        seen = reader.read(Study.of({Role.T2: slab}))(ClinicalRecord())
        for name, value in (("T2 peak strength", _strength(seen, Role.T2)), ("score", seen.score)):
            cases = "{} slabs with tumour against {} of the same bladders without"
            tally.rankings[f"the {name} in slabs", cases].append(
                (with_tumour, value or 0.0, scan.name)
            )


def _diffusion(reader: MriReader, held_out: Sequence[Scan], fold: int, tally: _Tally) -> None:
    seeds = range(_UNSEEN_SEEDS + 40 * fold, _UNSEEN_SEEDS + 40 * (fold + 1))
    for scan in (
        *(simulated_scan(s, t2=False) for s in seeds),
        *implanted_scans(held_out, seeds[:10]),
    ):
        result = _read(reader, scan)
        for role in (Role.ADC, Role.DWI):
            labels = scan.labels[role].values
            if (labels == Label.TUMOUR).any():
                name = f"{role} Grad-CAM peak within 5 mm, {scan.source} tumour"
                tally.shares[name, "studies"].append(_hit(result, scan, role))
            elif role in result.sequences:
                heat = result.sequences[role].heatmaps[MapKind.GRAD_CAM].volume.values
                for mimic in (Label.SCAR, Label.OEDEMA):
                    if (labels == mimic).any():
                        name = f"{role} map passes over simulated {mimic.name.lower()}"
                        tally.shares[name, "studies"].append(heat[labels == mimic].max() < FAINT)


def _clinical(recipe: MriRecipe, tally: _Tally) -> None:
    trials, recurred = recipe.trials, recipe.trials.recurred.tolist()
    folds = patient_folds([str(patient) for patient in range(len(recurred))], recurred)
    for fold in range(FOLDS):
        training = torch.from_numpy(folds != fold)
        fusion = recipe.network(MEASURED_FOLDS[0], training).fusion
        for name, scores in (
            ("the clinical branch", clinical_logits(fusion, trials.attributes)),
            ("logistic regression", trials.regression(training)),
        ):
            figure = f"{name} for recurrence in two years", "{} patients with against {} without"
            held_out = np.flatnonzero(folds == fold)
            tally.rankings[figure] += [(recurred[i], float(scores[i]), str(i)) for i in held_out]
