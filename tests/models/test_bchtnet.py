"""The paper's equations, against values worked out with numpy or by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

from models.bchtnet import PAPER, AttentionTransformation, Bchtnet, HybridBlock
from models.calibration import class_probabilities
from models.card import Calibration
from tests.models.by_hand import array, gelu, linear, norm
from tests.networks import TINY_FRAMES


def attend(block, line):
    queries, keys, values = (
        np.split(part, 2, 1) for part in np.split(linear(block.query_key_value, line), 3, 1)
    )
    heads = zip(queries, keys, values, strict=True)
    return np.hstack([softmax(q @ k.T / math.sqrt(8), 1) @ v for q, k, v in heads])


@pytest.mark.parametrize("attention", ["axial", "full"])
def test_attention_runs_along_rows_and_columns_or_over_everything(attention):
    torch.manual_seed(0)
    block = HybridBlock(replace(TINY_FRAMES, attention=attention)).eval()
    tokens = torch.randn(1, 3, 5, 16)
    normed = norm(block.norm, array(tokens)[0])
    if attention == "axial":
        rows = np.stack([attend(block, normed[r]) for r in range(3)])
        columns = np.stack([attend(block, normed[:, c]) for c in range(5)], 1)
        attended = np.concatenate([rows, columns], -1)
    else:
        attended = attend(block, normed.reshape(15, 16)).reshape(3, 5, 16)
    expected = array(tokens)[0] + linear(block.combine, attended)
    mlp = block.feed_forward
    expected += linear(mlp[4], gelu(linear(mlp[1], norm(mlp[0], expected))))
    np.testing.assert_allclose(array(block(tokens))[0], expected, atol=1e-5)


def test_the_attention_transformation_worked_by_hand():
    transformation = AttentionTransformation(2, 1)
    transformation.project.weight.data = torch.tensor([[math.log(3), 0.0]])
    # The softmax of (ln 3, 0) is (3/4, 1/4).
    pooled = transformation(torch.tensor([[[1.0, 4.0], [0.0, 8.0]]]))
    assert pooled[0].tolist() == pytest.approx([0.75, 5.0])


def test_the_papers_size():
    with torch.device("meta"):
        network = Bchtnet(PAPER)
        assert network(torch.zeros(2, 3, 300, 300)).shape == (2, 4)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(20.63e6, rel=0.005)


def test_calibration_leaves_a_question_that_it_cannot_answer_even():
    logits = torch.tensor([[4.0, 1.0, 0.0, 0.5]])
    parameters = {
        f"{question}_{part}": value
        for question in ("cancer", "high_grade", "lesion")
        for part, value in (("slope", 1.0), ("intercept", 0.0))
    }
    plain = logits.softmax(1)[0]
    assert torch.allclose(class_probabilities(logits, Calibration("tissue", 9, parameters)), plain)
    unsure = Calibration("tissue", 9, parameters | {"high_grade_slope": 0.0})
    high, low, *_ = class_probabilities(logits, unsure)[0].tolist()
    assert high == low == pytest.approx(plain[:2].sum().item() / 2)
