"""Skin, fat, muscles, bones and vessels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from study.simulation import atlas, tissues
from study.simulation.canvas import EVERYWHERE, Box, Canvas, Field, ellipsoid, length, ramp
from study.volume import Floats

SIDES = (1, -1)
FAR = 12.0
"""Beyond this distance a shape touches no voxel."""


@dataclass(frozen=True)
class Build:
    """How one patient differs from the atlas, and how the slices cut through them."""

    width: float
    depth: float
    bulk: float
    fat_mm: float
    female: bool
    slope: float
    """How far a tilted slice rises for each millimetre towards the back."""

    def place(self, z: float, y: float, x: float) -> Floats:
        """Where a point of the atlas lies on the canvas."""
        return np.array([z - self.slope * y * self.depth, y * self.depth, x * self.width])


@dataclass(frozen=True)
class Loft:
    """A shape of the atlas on a canvas, with coordinates along and across its long axis."""

    box: Box
    distance: Field
    along: Field
    across: Field


def lofts(
    canvas: Canvas,
    build: Build,
    sections: atlas.Sections,
    rng: np.random.Generator,
    sides: Iterable[int] = SIDES,
    girth: float = 1.0,
) -> Iterator[Loft]:
    """The shape on each side where the canvas shows it."""
    for side in sides:
        z, x, y, long, short, angle, curl = np.array(sections).T
        z, y, x = np.transpose([build.place(*point) for point in zip(z, y, x, strict=True)])
        z = z + rng.uniform(-2, 2)
        short = short * girth * rng.uniform(0.93, 1.07)
        table = np.array([y, side * x, long * build.width, short, np.radians(angle), curl])
        slices = canvas.around(((z[0] + z[-1]) / 2, 0, 0), ((z[-1] - z[0]) / 2, 0, 0))[0]
        levels = canvas.axes[0][slices]
        beyond = np.abs(levels - levels.clip(z[0], z[-1])).astype(np.float32)[:, None, None]
        rows = np.array([np.interp(levels, z, row) for row in table], np.float32)
        y, x, long, short, angle, curl = rows[:, :, None, None]
        cos, sin = np.cos(angle), np.sin(angle)
        centres = np.array([y, x]).reshape(2, -1)
        reach = np.array([np.hypot(long * sin, short * cos), np.hypot(long * cos, short * sin)])
        reach = (reach + np.abs(curl) / 2).reshape(2, -1)
        low, high = (centres - reach).min(1), (centres + reach).max(1)
        box = (slices, *canvas.around((0, *(low + high) / 2), (0, *(high - low) / 2))[1:])
        if beyond.min() > FAR or canvas.x[box].shape[2] == 2:
            continue
        down, out = canvas.y[box] - y, (canvas.x[box] - x) * side
        along, across = out * cos + down * sin, down * cos - out * sin
        across -= curl * (np.minimum((along / long) ** 2, 1.5) - 0.3)
        distance = ellipsoid((along, across), (long, short)) + beyond * (0.6 + short / 6)
        yield Loft(box, distance, along, across)


def paint_body(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    outline = _outline(canvas, build)
    _paint_fat(canvas, build, outline, rng)
    _paint_small_vessels(canvas, build, rng)
    _paint_muscles(canvas, build, rng)
    _paint_bones(canvas, build, rng)
    _paint_vessels(canvas, build, rng)
    pixel = canvas.steps[1]
    canvas.paint(EVERYWHERE, ramp(outline, -1.3 - pixel, -1.3), tissues.SKIN)
    canvas.signal *= ramp(outline, pixel, 0)


def _outline(canvas: Canvas, build: Build) -> Field:
    """The distance to the skin. The table flattens the back."""
    front = (76 + 0.1 * canvas.z.clip(-60, 120)) * build.depth + build.fat_mm
    back = 104 * build.depth + 0.7 * build.fat_mm
    half = (front + back) / 2
    y, x = (canvas.y - (back - front) / 2) / half, canvas.x / (158 * build.width + build.fat_mm)
    roundness = ramp(y, 1.1, -0.8)
    y, x = y * y, x * x
    outline = (np.sqrt(np.sqrt(x * x + y * y + 1.5 * roundness * x * y)) - 1) * half
    cleft = canvas.around((0, back, 0), (300, 40, 25))
    depth = ramp(canvas.z, 50, -50) * 24 / (1 + np.abs(canvas.x[cleft]) / 2.5)
    outline[cleft] += depth * ramp(np.abs(canvas.x[cleft]), 24, 8)
    return np.asarray(outline)


def _paint_fat(canvas: Canvas, build: Build, outline: Field, rng: np.random.Generator) -> None:
    """Septa lie in sheets: along the skin under it, and around the organs deeper in."""
    breaks, grain = canvas.noise(10, (8, 4, 5)), canvas.noise(12, (5, 1.3, 1.5))
    deep = ramp(outline, -build.fat_mm - 4, -build.fat_mm - 16)
    pelvis = length([(canvas.y - 5) * 0.7, canvas.x])
    layer = np.where(deep > 0.5, pelvis, outline) + 1.6 * canvas.noise(11, (14, 6, 7)) + 0.3 * grain
    sheets = ramp(_fibres(canvas, layer, 600, rng), 0.3, 2) * ramp(breaks, -0.9, 1.5)
    fascia = ramp(np.abs(outline + build.fat_mm + 6 + 0.5 * breaks), 1.5, 0.3) * (canvas.y < 0)
    dots = ramp(canvas.noise(19, (25, 2, 2.2)), 2.1, 2.9)
    texture = rng.uniform(0.45, 0.75) * sheets * (1 - 0.3 * deep) + 0.55 * fascia + dots
    texture = np.minimum(texture, 1.2) + 0.04 * grain + 0.02 * breaks
    fat = tissues.FAT.varied(rng, 0.2)
    canvas.paint(EVERYWHERE, np.ones((1, 1, 1), np.float32), fat, (tissues.SEPTUM, texture))


def _fibres(canvas: Canvas, across: Field, reach: int, rng: np.random.Generator) -> Field:
    """Noise that changes only with `across`, so it runs in streaks."""
    per_mm = 4
    profile = rng.standard_normal(2 * reach * per_mm, np.float32)
    blur = per_mm * np.hypot(0.3, 0.3 * canvas.steps[1])
    profile = ndimage.gaussian_filter1d(profile, blur) * 2.3
    return np.asarray(profile.take(((across + reach) * per_mm).astype(np.intp), mode="clip"))


def _paint_small_vessels(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    """They run where two noise fields both cross zero, and crowd behind the bladder."""
    centre = build.place(0, 18, 0)
    box = canvas.around(centre, (200, 62, 62))
    z, y, x = canvas.offsets(box, centre)
    crowd = ramp(length([z * 0.3, y * 0.5, np.abs(x) - 42 + 0.15 * y]), 27, 6)
    crowd = (0.2 + crowd) * ramp(length([y, x]), 66, 56)
    for key, tissue, radius, size in (
        (13, tissues.SEPTUM, 0.62, (10, 5, 2.6)),
        (15, tissues.FLOWING_BLOOD, 0.36, (24, 8, 6)),
        (17, tissues.SLOW_BLOOD, 0.42, (9, 7, 3.5)),
    ):
        apart = length([canvas.noise(key, size, box), canvas.noise(key + 1, size, box)])
        calibre = radius * rng.uniform(0.8, 1.25) * crowd
        canvas.paint(box, ramp(calibre - apart, 0, 0.6 * radius), tissue)


def _paint_muscles(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    muscle = tissues.MUSCLE.varied(rng, 0.3)
    marbling = rng.uniform(0.12, 0.36)
    sway, patches = canvas.noise(20, (14, 7, 7)), canvas.noise(21, (7, 3, 5))
    for name, sections in atlas.MUSCLES.items():
        fatty = marbling * (1.5 if name in ("gluteus_maximus", "piriformis") else 0.7)
        for loft in lofts(canvas, build, sections, rng, girth=build.bulk):
            box = loft.box
            across = loft.across + 0.16 * loft.along + 0.8 * sway[box] + 0.3 * canvas.z[box[0]]
            fibres = _fibres(canvas, across, 150, rng)
            edge = loft.distance - 1 + 0.45 * fibres + 0.35 * patches[box]
            fat = fatty * ramp(fibres + 0.7 * patches[box], 0.6, 3.6) + 0.012 * fibres
            fat += 0.35 * ramp(edge, -1.8, 0.4)
            canvas.paint(box, canvas.coverage(edge), muscle, (tissues.FAT, fat))


def _paint_bones(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    marrow = tissues.MARROW.varied(rng, 0.22)
    trabeculae, islands = canvas.noise(30, (4, 1.1, 1.1)), canvas.noise(31, (7, 4, 4))

    def paint(box: Box, distance: Field, mottle: float = 1) -> None:
        canvas.fill(box, distance - 1.2 - 0.3 * mottle * islands[box], tissues.CORTEX)
        dense = mottle * (0.07 * trabeculae[box] + 0.06 * islands[box] + 0.08)
        dense += 0.22 * ramp(distance, -3.5, 0)
        canvas.paint(box, canvas.coverage(distance), marrow, (tissues.MUSCLE, dense))

    def joined(shapes: Iterable[atlas.Sections], side: int) -> Field:
        distance = np.full(canvas.x.shape, FAR, np.float32)
        for sections in shapes:
            for loft in lofts(canvas, build, sections, rng, [side]):
                here = distance[loft.box]
                fillet = ramp(np.abs(here - loft.distance), 6, 0) ** 2 * (here < FAR)
                here[:] = np.minimum(here, loft.distance) - 1.5 * fillet
        return distance

    for loft in lofts(canvas, build, atlas.SACRUM, rng, [1]):
        paint(loft.box, loft.distance + 0.6 * islands[loft.box], 2)
    radius = atlas.HIP_RADIUS * rng.uniform(0.92, 1.06)
    for side in SIDES:
        hip = build.place(*atlas.HIP) * (1, 1, side)
        box = canvas.around((0, 10, 72 * side), (300, 75, 72))
        # The femoral head is a true sphere, so it is drawn without the canvas' warp.
        straight = [
            (a[part] - at).astype("f4") for a, part, at in zip(canvas.axes, box, hip, strict=True)
        ]
        head = length(np.ix_(*straight)) - radius
        outward = ramp(side * canvas.x[box] - abs(float(hip[2])), -8, 8)
        canvas.fill(box, head - 2 - 5 * outward, tissues.CAPSULE)
        paint(box, np.maximum(joined(atlas.HIP_BONE.values(), side)[box], 3.3 - head))
        canvas.paint(box, 0.7 * canvas.coverage(head - 2.2), tissues.CARTILAGE)
        paint(box, np.minimum(joined(atlas.FEMUR.values(), side)[box], head), 0.5)


def _paint_vessels(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    for name, sections in atlas.VESSELS.items():
        if name == "spermatic_cord" and build.female:
            continue
        slow = rng.uniform(0, 0.06 if "artery" in name else 0.2)
        for loft in lofts(canvas, build, sections, rng):
            canvas.paint(loft.box, 0.6 * canvas.coverage(loft.distance - 1.2), tissues.FAT)
            swirl = slow * ramp(loft.distance + canvas.noise(40, 2.5, loft.box), -1, -3.5)
            share = canvas.coverage(loft.distance)
            canvas.paint(loft.box, share, tissues.FLOWING_BLOOD, (tissues.SLOW_BLOOD, swirl))
    # Lymph nodes restrict diffusion as tumour does, and lie outside the bladder.
    for _ in range(rng.integers(2, 9)):
        site = rng.choice([(-18, -68, 66), (28, -22, 52), (42, 22, 50)]) + rng.normal(0, (12, 3, 3))
        centre = build.place(*site) * (1, 1, rng.choice(SIDES))
        box = canvas.around(centre, 6)
        node = ellipsoid(canvas.offsets(box, centre), rng.uniform(2, (6, 4.5, 4), 3).tolist())
        canvas.fill(box, node, tissues.LYMPH_NODE.varied(rng, 0.3))
