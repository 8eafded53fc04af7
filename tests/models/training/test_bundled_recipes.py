"""The recipes behind the bundled weights, for a few steps on made-up data."""

import pytest
import torch

from inference.device import CPU
from models.bchtnet import log_odds
from models.h_cnn_vit import BUNDLED, HCnnVit
from models.heat import frame_maps
from models.training.augment import restack, warp
from models.training.bundled.banks import Bank
from models.training.bundled.close_ups import train_on_close_ups
from models.training.bundled.frames import train_head
from models.training.bundled.views import Frames, Views
from study.series import Role


def test_restacking_blends_neighbouring_slices_and_stops_at_the_ends():
    images = torch.tensor([0, 10, 40], dtype=torch.uint8).reshape(1, 1, 3, 1, 1)
    restacked = restack(images, torch.tensor([[-1, 0.5, 1.25, 2, 7]]))
    assert restacked.flatten().tolist() == [0, 5, 17.5, 40, 40]


def test_a_close_up_lies_around_its_centre():
    images = torch.rand(1, 2, 16, 16)
    close = warp(images, 0, centres=torch.tensor([[0.5, -0.25]]), side=4)
    torch.testing.assert_close(close, images[..., 4:8, 10:14])


def test_close_ups_train_the_cnn_and_keep_the_vit_and_the_batch_norms():
    paths = HCnnVit(BUNDLED).paths(Role.ADC).state_dict()
    start = {f"paths.{name}": value for name, value in paths.items()}
    start["evidence"] = torch.ones(1, BUNDLED.cnn_channels)
    images = torch.zeros(1, 2, 39, 256, 256, dtype=torch.uint8)
    images[:, :, 20:24, 90:110, 140:160] = 200
    trained = train_on_close_ups(start, Bank(images, ["simulated"], [2]), Role.ADC, (), 2, CPU)
    changed = {name for name in start if not torch.allclose(start[name], trained[name])}
    assert {"evidence", "paths.cnn.last.0.weight"} <= changed
    assert not any("vit" in name or "running" in name for name in changed)


@pytest.fixture(scope="module")
def small_lesions():
    """A head trained on maps whose cancers show in one corner, and maps that it never saw."""
    torch.manual_seed(0)
    labels = torch.arange(48) % 4
    features = torch.rand(48, 768, 17, 17)
    features[labels < 2, :100, 2:8, 9:15] += 1
    training = torch.arange(48) < 40
    # Any use of a held-out frame would make the weights NaN.
    views = Views(features.where(training[:, None, None, None], torch.nan), torch.arange(48))
    frames = Frames(torch.empty(48), labels, torch.arange(48) // 8)
    return train_head(frames, views, training, 25, CPU), features[~training], labels[~training]


def test_the_frame_head_finds_a_small_lesion_in_unseen_frames(small_lesions):
    network, features, labels = small_lesions
    odds = log_odds(network.classify(network.encode(features)))[:, 0]
    assert odds[labels < 2].min() > odds[labels >= 2].max()


def test_its_map_peaks_on_the_lesion(small_lesions):
    network, features, labels = small_lesions
    maps = frame_maps(network, network.encode(features[labels < 2]))[:, 1:-1, 1:-1]
    assert torch.equal(maps.amax((1, 2)), maps[:, 2:8, 9:15].amax((1, 2)))
