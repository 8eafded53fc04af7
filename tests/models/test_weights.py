import json

import pytest
import torch

from models.card import CARD_FILE, WEIGHTS_FILE, bundled_folder
from models.h_cnn_vit import HCnnVit
from models.weights import load_weights
from study.errors import InputError
from tests.networks import TINY_MRI, frame_weights, mri_weights


def edit_card(folder, **changes):
    path = folder / CARD_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_saved_weights_come_back(tmp_path):
    network, guard, card = load_weights(mri_weights(tmp_path))
    torch.manual_seed(0)
    for name, tensor in HCnnVit(TINY_MRI).state_dict().items():
        assert torch.allclose(network.state_dict()[name], tensor, atol=1e-3)
    assert network.config == TINY_MRI and not network.training and not guard
    assert card.attributes["age"] == (38, 83)


def test_frame_weights_whose_card_names_no_smoothing_get_none(tmp_path):
    sizes = {"size": 139, "width": 16, "depth": 1, "heads": 2, "hidden": 16, "transformation": 4}
    edit_card(frame_weights(tmp_path), configuration=sizes | {"attention": "axial", "dropout": 0.1})
    network, features = load_weights(tmp_path)[0], torch.rand(1, 768, 7, 7)
    assert torch.equal(network.tokens(features), network.embed(features.permute(0, 2, 3, 1)))


@pytest.mark.parametrize(
    ("damage", "file", "cause"),
    [
        (lambda f: (f / WEIGHTS_FILE).unlink(), WEIGHTS_FILE, "cannot be read"),
        (lambda f: (f / WEIGHTS_FILE).write_bytes(b"cut short"), WEIGHTS_FILE, "damaged"),
        (lambda f: edit_card(f, training_steps=0), WEIGHTS_FILE, "untrained"),
        (lambda f: (f / CARD_FILE).unlink(), CARD_FILE, "cannot be read"),
        (lambda f: (f / CARD_FILE).write_text("[1]"), CARD_FILE, "damaged"),
        (lambda f: edit_card(f, configuration={"width": 3}), CARD_FILE, "does not describe"),
        (lambda f: edit_card(f, network="other"), CARD_FILE, "network"),
        (lambda f: edit_card(f, training_steps="many"), CARD_FILE, "damaged"),
        (lambda f: edit_card(f, heatmap_scales={}), CARD_FILE, "heatmap scale"),
        (lambda f: edit_card(f, format=2, novelty=1), CARD_FILE, "newer"),
    ],
)
def test_bad_weights_are_refused_by_file_and_cause(tmp_path, damage, file, cause):
    damage(mri_weights(tmp_path))
    with pytest.raises(InputError) as refusal:
        load_weights(tmp_path)
    assert refusal.value.source.endswith(file) and cause in refusal.value.cause


def test_the_bundled_weights_are_whole_small_and_credited():
    folders = [bundled_folder(network) for network in ("h-cnn-vit", "bchtnet")]
    assert sum(path.stat().st_size for folder in folders for path in folder.iterdir()) <= 48e6
    for folder in folders:
        _, guard, card = load_weights(folder)
        assert guard and card.results[0].interval
        assert "CC BY 4.0" in " ".join(card.training_data)
