"""Layers written out in numpy, to check the networks against."""

import math

import numpy as np
from scipy.special import erf


def array(tensor):
    return tensor.detach().double().numpy()


def linear(layer, x):
    return x @ array(layer.weight).T + (0 if layer.bias is None else array(layer.bias))


def norm(layer, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * array(layer.weight) + array(layer.bias)


def gelu(x):
    return x * (1 + erf(x / math.sqrt(2))) / 2
