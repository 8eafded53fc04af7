"""Our ResNet18 and InceptionV3 must compute what torchvision's do with the same weights."""

import torch
from torch import nn
from torchvision.models import inception_v3, resnet18

from models.extractors import ResNetTrunk
from models.inception import inception


def sharing_weights(own, published, last):
    for layer in published.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_var.uniform_(0.01, 0.5)
            layer.running_mean.normal_(std=0.1)
    tensors = published.state_dict()
    own.load_state_dict({name: tensors[name] for name in own.state_dict()})
    names = [name for name, _ in published.named_children()]
    return own.eval(), nn.Sequential(*list(published.children())[: names.index(last) + 1]).eval()


def test_inception():
    own, published = sharing_weights(inception(), inception_v3(init_weights=False), "Mixed_6e")
    frames = torch.randn(1, 3, 107, 123)
    torch.testing.assert_close(own(frames), published(frames))


def test_resnet():
    own, published = sharing_weights(ResNetTrunk(), resnet18(), "layer3")
    slices = torch.randn(1, 3, 48, 64)
    torch.testing.assert_close(own(slices)[-1], published(slices))
