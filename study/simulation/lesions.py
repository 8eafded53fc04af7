"""Tumours and their mimics on the wall of any bladder, simulated or real."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.simulation import tissues
from study.simulation.canvas import Box, Canvas, Field, length, ramp
from study.simulation.tissues import Label, Tissue
from study.volume import Floats

TUMOUR_MM = (6.0, 45.0)
_MIMICS = {
    Label.SCAR: (tissues.SCAR, (10.0, 32.0), (1.5, 4.0)),
    Label.OEDEMA: (tissues.OEDEMA, (12.0, 45.0), (3.0, 8.0)),
    Label.THICKENING: (tissues.DETRUSOR, (25.0, 70.0), (3.0, 8.0)),
}
"""The tissue, and the range of widths and of heights."""


@dataclass(frozen=True)
class Wall:
    box: Box
    distance: Field
    """To the wall's inner surface; negative in the urine."""
    thickness_mm: float


@dataclass(frozen=True, kw_only=True)
class Lesion:
    label: Label
    tissue: Tissue
    site: Floats
    inward: Floats
    width_mm: float
    height_mm: float
    papillary: bool = False
    invasion: float = 0.0
    """How deep it reaches, in wall thicknesses."""


def plan_lesions(
    sites: Floats,
    inward: Floats,
    room_mm: float,
    tumours: int,
    mimics: int,
    rng: np.random.Generator,
) -> list[Lesion]:
    """Lesions at some of these sites, apart where the bladder's `room_mm` allows it."""
    lesions: list[Lesion] = []
    for number in range(tumours + mimics):
        if number < tumours:
            label, tissue = Label.TUMOUR, tissues.TUMOUR.varied(rng, 0.3)
            largest = np.clip(room_mm / np.sqrt(number + 1), 10, TUMOUR_MM[1])
            width = rng.uniform(np.sqrt(TUMOUR_MM[0]), np.sqrt(largest)) ** 2
            height = max(4.0, width * rng.uniform(0.25, 0.5))
        else:
            label = list(_MIMICS)[rng.integers(len(_MIMICS))]
            tissue, widths, heights = _MIMICS[label]
            tissue, width, height = tissue.varied(rng), rng.uniform(*widths), rng.uniform(*heights)
        gaps = np.full(len(sites), width / 2 + 4)
        for other in lesions:
            gaps = np.minimum(gaps, np.linalg.norm(sites - other.site, axis=1) - other.width_mm / 2)
        chosen = rng.choice(np.flatnonzero(gaps == gaps.max()))
        papillary = label is Label.TUMOUR and rng.random() < 0.6
        invasive = label is Label.TUMOUR and rng.random() < width / (90 if papillary else 35)
        depth = 0.15 if label in (Label.TUMOUR, Label.OEDEMA) else 1.1
        lesions.append(
            Lesion(
                label=label,
                tissue=tissue,
                site=sites[chosen],
                inward=inward[chosen],
                width_mm=width,
                height_mm=width * rng.uniform(0.7, 1) if papillary else height,
                papillary=papillary,
                invasion=rng.uniform(0.7, 2.2) if invasive else depth,
            )
        )
    return lesions


def paint_lesions(canvas: Canvas, wall: Wall, lesions: Sequence[Lesion]) -> Field:
    """Returns the share of each voxel that they take. No mimic hides a tumour."""
    taken = np.zeros(canvas.labels.shape, np.float32)
    for number, lesion in reversed(list(enumerate(lesions))):
        key = 100 + 10 * number
        near = canvas.around(lesion.site, max(lesion.width_mm * 0.7, lesion.height_mm * 1.2) + 2)
        box, within = _overlap(near, wall.box)
        offsets, distance = canvas.offsets(box, lesion.site), wall.distance[within]
        size = lesion.width_mm
        lobes = canvas.noise(key, 2 + size / 7, box)
        profile = 1 - (length(offsets) * (1 + 0.08 * lobes) / (size / 2)) ** 2
        depth = lesion.invasion * wall.thickness_mm * profile.clip(0, 1)
        grain = canvas.noise(key + 1, (2.5, 1.4, 1.4), box)
        if lesion.papillary:
            rise = sum(
                part * step for part, step in zip(offsets, lesion.inward.tolist(), strict=True)
            )
            aside = np.sqrt(np.maximum(length(offsets) ** 2 - rise**2, 0))
            height = lesion.height_mm
            shape = np.hypot(aside, (rise - 0.42 * height) * (size / height / 1.16)) - size / 2
            fronds = np.abs(canvas.noise(key + 2, 1.6 + size / 14, box)) - 0.6
            shape += size * (0.05 * lobes - 0.06 * fronds)
        else:
            height = lesion.height_mm * np.sqrt(profile.clip(0, 1)) * (1 + 0.15 * lobes)
            shape = np.maximum(-distance - height, -profile * (size / 4))
        share = canvas.coverage(np.maximum(shape, distance - depth))
        patches = canvas.noise(key + 3, 2.6, box)
        clefts = 0.12 * grain + 0.04 * lobes + 0.07 * patches + 0.06
        canvas.paint(box, share, lesion.tissue, (tissues.OEDEMA, clefts), lesion.label)
        canvas.mottle(key + 4, box, share)
        if lesion.papillary and size > 14 and lesion.invasion < 0.5:
            stalk = np.maximum(aside - size * 0.07 + 0.5 * lobes, rise - 0.5 * height)
            canvas.paint(box, 0.8 * share * ramp(stalk, 1.5, -1), tissues.STALK)
        taken[box] += share * (1 - taken[box])
    return taken


def _overlap(box: Box, outer: Box) -> tuple[Box, Box]:
    """The part of a box inside another, as seen from the canvas and from that other."""
    ends = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(box, outer, strict=True)]
    return tuple(slice(*pair) for pair in ends), tuple(
        slice(start - b.start, stop - b.start) for (start, stop), b in zip(ends, outer, strict=True)
    )
