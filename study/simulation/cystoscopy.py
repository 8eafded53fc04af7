"""A rough cystoscopy frame for tests: mucosa and its vessels in the scope's circle."""

import numpy as np
from scipy import ndimage

from study.simulation.canvas import Field, ramp
from study.volume import Rgb

_MUCOSA, _VESSEL, _FROND = np.array([(226, 160, 128), (165, 52, 45), (232, 128, 122)])


def simulate_frame(seed: int, *, tumour: bool = False, size: int = 350) -> Rgb:
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(*[np.linspace(-1, 1, size)] * 2, indexing="ij")

    def noise(blob: float) -> Field:
        field = ndimage.gaussian_filter(rng.standard_normal((size, size)), blob * size)
        return np.asarray((field - field.mean()) / field.std())

    def mixed(below: Field, colour: Field, share: Field) -> Field:
        return below + (colour - below) * share[..., None]

    picture = _MUCOSA * rng.uniform(0.93, 1.07, 3) * np.ones((size, size, 1))
    for blob, strength in ((0.07, 0.7), (0.035, 0.5), (0.016, 0.3)):
        vessels = ramp(np.abs(noise(blob) + 0.1 * noise(0.01)), 0.11, 0) * ramp(noise(0.06), -1, 1)
        picture = mixed(picture, _VESSEL, strength * vessels)
    row, column = rng.uniform(-0.3, 0.3, 2)
    if tumour:
        fronds = np.abs(noise(0.014))
        edge = np.hypot(y - row, x - column) - rng.uniform(0.3, 0.5) - 0.04 * fronds
        picture *= 1 - 0.4 * ramp(edge, 0.15, 0)[..., None]
        lit = _FROND * (0.72 + 0.3 * ramp(fronds, 0, 1.2))[..., None]
        picture = mixed(picture, lit, ramp(edge, 0.01, -0.01))
    light = np.exp(-0.4 * ((y + row) ** 2 + (x + column) ** 2)) * (1 + 0.04 * noise(0.08))
    picture = picture * light[..., None] + rng.normal(0, 2, picture.shape)
    return np.asarray((picture * ramp(np.hypot(y, x), 1, 0.985)[..., None]).clip(0, 255), np.uint8)
