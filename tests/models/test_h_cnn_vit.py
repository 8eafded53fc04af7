"""The paper's equations, against values worked out with numpy or by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax

from inference.results import gate_range
from models.attributes import ClinicalEncoder, attribute_values
from models.gate import Gate
from models.h_cnn_vit import BUNDLED, PAPER, HCnnVit
from study.clinical import ClinicalRecord
from study.series import Role
from tests.models.by_hand import array, gelu, linear, norm
from tests.networks import TINY_MRI


def gated(gate, inputs):
    weights = softmax([expit(linear(s, z))[0] for s, z in zip(gate.scorers, inputs, strict=True)])
    return weights @ np.array(inputs)


def test_a_gate_worked_by_hand():
    gate = Gate(2, 2)
    gate.load_state_dict(
        {
            "scorers.0.weight": torch.tensor([[1.0, -1.0]]),
            "scorers.0.bias": torch.tensor([1.0]),
            "scorers.1.weight": torch.tensor([[0.0, 1.0]]),
            "scorers.1.bias": torch.tensor([math.log(3) - 4]),
        }
    )
    output, weights = gate(torch.tensor([[[1.0, 2.0], [3.0, 4.0]]]))
    # sigmoid(0) = 1/2 and sigmoid(ln 3) = 3/4, so the first weight is 1 / (1 + e^(1/4)).
    assert weights[0].tolist() == pytest.approx([0.437823, 0.562177], abs=1e-6)
    assert output[0].tolist() == pytest.approx([2.124353, 3.124353], abs=1e-5)


@pytest.mark.parametrize(("inputs", "bounds"), [(2, (0.269, 0.731)), (4, (0.109, 0.475))])
def test_weights_reach_their_bounds_and_go_no_further(inputs, bounds):
    torch.manual_seed(0)
    weights = Gate(inputs, 3)(1000 * torch.randn(2000, inputs, 3))[1]
    assert [weights.min().item(), weights.max().item()] == pytest.approx(bounds, abs=1e-3)
    assert gate_range(inputs) == pytest.approx(bounds, abs=1e-3)


def test_an_absent_input_has_no_say():
    gate, inputs = Gate(3, 4), torch.randn(1, 3, 4)
    present = torch.tensor([[True, False, True]])
    output, weights = gate(inputs, present)
    inputs[0, 1] += 100
    assert weights[0, 1] == 0 and weights.sum().item() == pytest.approx(1)
    assert torch.equal(gate(inputs, present)[0], output)


def test_the_vit_is_a_plain_transformer_over_patches_one_slice_deep():
    torch.manual_seed(0)
    vit = HCnnVit(replace(TINY_MRI, slices=2, size=32, vit_depth=3)).paths("T2").vit.eval()
    slices = torch.randn(2, 1, 32, 32)
    patches = [
        array(slices)[s, 0, r : r + 16, c : c + 16].ravel()
        for s in (0, 1)
        for r in (0, 16)
        for c in (0, 16)
    ]
    tokens = norm(vit.embed[1], linear(vit.embed[0], np.array(patches)))
    tokens = np.vstack([array(vit.class_token)[0], tokens]) + array(vit.position)[0]
    attentions = []
    for block in vit.blocks:
        normed = norm(block.norm, tokens)
        queries = np.split(linear(block.query, normed), 2, 1)
        keys, values = (np.split(p, 2, 1) for p in np.split(linear(block.key_value, normed), 2, 1))
        heads = [softmax(q @ k.T / math.sqrt(8), 1) for q, k in zip(queries, keys, strict=True)]
        attentions.append(np.mean(heads, 0)[0, 1:])
        attended = np.hstack([a @ v for a, v in zip(heads, values, strict=True)])
        tokens = tokens + linear(block.out[0], attended)
        mlp = block.feed_forward
        tokens = tokens + linear(mlp[4], gelu(linear(mlp[1], norm(mlp[0], tokens))))

    token, attention = vit(slices)
    np.testing.assert_allclose(array(token)[0], norm(vit.norm, tokens[0]), atol=1e-5)
    np.testing.assert_allclose(array(attention)[0], attentions[1].reshape(2, 2, 2), atol=1e-6)


def test_the_score_is_the_head_over_gated_branches_of_gated_paths():
    torch.manual_seed(0)
    network = HCnnVit(TINY_MRI).eval()
    fusion, volumes = network.fusion, torch.rand(1, 3, 13, 64, 64)
    attributes = torch.tensor([attribute_values(ClinicalRecord(age=70, sex="male"))])
    branches = []
    for place, role in enumerate(("ADC", "T2", "DWI")):
        features, token, _ = network.paths(role)(volumes[:, place : place + 1])
        local = fusion.local(role)
        pooled = array(features)[0].mean((1, 2, 3))
        paths = [linear(local.from_cnn, pooled), linear(local.from_vit, array(token)[0])]
        branches.append(gated(local.gate, paths))
    joined = gated(fusion.gate, [*branches, array(fusion.clinical(attributes))[0]])
    expected = linear(fusion.head[3], gelu(linear(fusion.head[0], joined)))[0]
    logit = network(volumes, torch.ones(1, 3, dtype=torch.bool), attributes)
    assert logit.item() == pytest.approx(expected, abs=1e-6)


def test_leaving_out_the_work_on_absent_sequences_changes_no_score():
    network = HCnnVit(TINY_MRI).eval()
    inputs = (
        torch.rand(2, 3, 13, 64, 64),
        torch.tensor([[False, True, False]] * 2),
        torch.ones(2, 7),
    )
    expected = network(*inputs)
    del network.image_paths["ADC"], network.image_paths["DWI"]
    torch.testing.assert_close(network(*inputs, [Role.T2]), expected)


def test_the_papers_sizes():
    with torch.device("meta"):
        network = HCnnVit(PAPER)
        paths = network.paths("T2")
        extracted = paths(torch.zeros(1, 1, 13, 256, 256))
    assert sum(p.numel() for p in paths.vit.blocks.parameters()) == pytest.approx(38e6, rel=0.01)
    assert extracted.token.shape == (1, 1024) and extracted.attention.shape == (1, 13, 16, 16)
    kernels = [m.kernel_size for m in paths.modules() if isinstance(m, torch.nn.Conv2d)]
    assert kernels == [(1, 1)] * 2 + [(3, 3)] * 3
    assert len({id(network.paths(role)) for role in ("ADC", "T2", "DWI")}) == 3
    assert (BUNDLED.slices, BUNDLED.size) == (13, 256)


def test_attributes_follow_the_papers_coding():
    record = ClinicalRecord(sex="female", tumor_count=3, t_stage="Ta", grade_1973="G2")
    expected = [math.nan, 0, math.nan, math.nan, 1, 0, math.nan]
    np.testing.assert_array_equal(attribute_values(record), expected)
    assert attribute_values(ClinicalRecord(t_stage="T4", grade_1973="G3"))[5:] == [5, 1]


def test_unknown_is_no_value_and_unused_attributes_change_nothing():
    encoder = ClinicalEncoder(4, 0)
    encoder.used[2] = 0

    def encoded(**fields):
        return encoder(torch.tensor([attribute_values(ClinicalRecord(**fields))]))

    assert torch.equal(encoded(), encoded(hospitalizations=40))
    assert not torch.allclose(encoded(), encoded(tumor_size_cm=4.3))
