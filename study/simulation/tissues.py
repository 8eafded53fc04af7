"""What each tissue looks like on T2 and on diffusion images."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Label(IntEnum):
    BACKGROUND = 0
    URINE = 1
    TUMOUR = 2
    SCAR = 3
    OEDEMA = 4
    THICKENING = 5


class Tissue(NamedTuple):
    t2: float
    """T2-weighted signal, with urine near 1."""
    b0: float
    """Fat-suppressed echo-planar signal at b = 0, with urine at 1."""
    adc: float
    """In 10^-6 mm2/s."""
    fat: float = 0.0
    """The share of `t2` that fat suppression takes away."""

    def varied(self, rng: np.random.Generator, spread: float = 0.15) -> "Tissue":
        """This tissue in one patient or lesion. Signal varies about twice as much as ADC."""
        t2, b0, adc = 1 + spread * rng.uniform(-1, 1, 3) * (1, 1, 0.6)
        return Tissue(self.t2 * t2, self.b0 * b0, self.adc * adc, self.fat)


AIR = Tissue(0.0, 0.0, 0)
SKIN = Tissue(0.3, 0.12, 1200)
FAT = Tissue(0.75, 0.05, 400, fat=0.85)
SEPTUM = Tissue(0.22, 0.13, 1400)
MUSCLE = Tissue(0.11, 0.17, 1400)
CORTEX = Tissue(0.03, 0.01, 500)
CAPSULE = Tissue(0.08, 0.08, 1200)
MARROW = Tissue(0.66, 0.05, 450, fat=0.8)
CARTILAGE = Tissue(0.3, 0.3, 1800)
FLOWING_BLOOD = Tissue(0.06, 0.04, 2000)
SLOW_BLOOD = Tissue(0.95, 0.5, 2100)
LYMPH_NODE = Tissue(0.42, 0.62, 850)
BOWEL_WALL = Tissue(0.2, 0.3, 1300)
MUCOSA = Tissue(0.36, 0.48, 1150)
STOOL = Tissue(0.2, 0.2, 900)
CHYME = Tissue(0.55, 0.75, 1700)
GLAND = Tissue(0.72, 0.62, 1750)
STROMA = Tissue(0.27, 0.42, 1200)
SEMINAL_FLUID = Tissue(0.82, 0.7, 1900)
MYOMETRIUM = Tissue(0.38, 0.42, 1450)
ENDOMETRIUM = Tissue(0.85, 0.85, 1350)
URINE = Tissue(0.95, 1.0, 3000)
DETRUSOR = Tissue(0.19, 0.42, 1450)
TUMOUR = Tissue(0.43, 0.62, 900)
STALK = Tissue(0.24, 0.3, 1600)
SCAR = Tissue(0.1, 0.17, 1350)
OEDEMA = Tissue(0.68, 0.98, 1950)
