"""The rules behind the cards' figures, and the split that they rest on."""

import numpy as np
import pytest
import torch

from inference.results import Heatmap
from inference.validation.localisation import compare
from models.training.bundled.banks import IMPLANTED, NO_FOLD, SIMULATED, TUMOUR_FREE, Bank
from models.training.bundled.views import Frames
from study.series import Role
from study.volume import Grid, Volume

GRID = Grid((6, 40, 40), np.diag([4.0, 1.0, 1.0, 1.0]))


def marked(*marks):
    values = np.zeros(GRID.shape, np.float32)
    for index, value in marks:
        values[index] = value
    return Volume(values, GRID)


@pytest.mark.parametrize(("peak", "hit"), [((3, 10, 13), True), ((3, 10, 14), False)])
def test_hits_and_spots_are_counted_in_millimetres(peak, hit):
    outlines = marked(((2, 10, 10), 1), ((2, 30, 30), 2))
    heat = marked((peak, 0.9), ((5, 30, 5), 0.3), ((2, 30, 30), 0.2))
    findings = compare(Heatmap(heat, tuple(GRID.to_patient(peak)), 0.9), outlines)
    assert (findings.hit, findings.found) == (hit, [hit, False])
    assert findings.false_spots == (1 if hit else 2)


def test_a_held_out_patient_is_never_drawn_not_even_with_an_implant():
    sources = [TUMOUR_FREE, TUMOUR_FREE, IMPLANTED, IMPLANTED, SIMULATED]
    shares = Bank(torch.empty(5), sources, [0, 2, 0, 2, NO_FOLD]).shares(Role.ADC, (0, 1))
    assert shares.tolist() == pytest.approx([0, 0.1, 0, 0.45, 0.45])


def test_folds_by_patient_keep_a_patient_whole_and_folds_by_frame_do_not():
    patients = torch.arange(200) // 20
    frames = Frames(torch.empty(200), torch.arange(200) % 4, patients)
    for by_patient in (True, False):
        folds = frames.folds(by_patient=by_patient)
        whole = all(len(set(folds[patients == patient])) == 1 for patient in range(10))
        assert whole == by_patient and len(set(folds)) == 5
