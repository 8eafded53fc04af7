"""Skin, fat, muscles, bones and vessels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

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
    _paint_fat(canvas, build, rng)
    _paint_muscles(canvas, build, rng)
    _paint_bones(canvas, build, rng)
    _paint_vessels(canvas, build, rng)
    _paint_skin(canvas, build)


def _paint_fat(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    breaks = canvas.noise(10, (9, 5, 5))
    septa = ramp(np.abs(canvas.noise(11, (22, 7, 9))), 0.13, 0) * ramp(breaks, -0.4, 1.6)
    grain = canvas.noise(12, (5, 1.3, 1.3))
    texture = rng.uniform(0.45, 0.8) * septa + 0.06 * grain + 0.4 * ramp(grain, 1.7, 3) + 0.04
    fat = tissues.FAT.varied(rng, 0.2)
    canvas.paint(EVERYWHERE, np.ones((1, 1, 1), np.float32), fat, (tissues.SEPTUM, texture))

    # Small vessels run where two noise fields both cross zero; they crowd behind the bladder.
    centre = build.place(0, 16, 0)
    box = canvas.around(centre, (200, 62, 62))
    z, y, x = canvas.offsets(box, centre)
    for key, tissue, radius, size in (
        (13, tissues.SEPTUM, 0.42, (13, 4, 3.2)),
        (15, tissues.FLOWING_BLOOD, 0.3, (22, 8, 6)),
        (17, tissues.SLOW_BLOOD, 0.4, (9, 6, 3.5)),
    ):
        apart = length([canvas.noise(key, size, box), canvas.noise(key + 1, size, box)])
        crowd = ramp(length([z * 0.3, y * 0.55, np.abs(x) - 38]), 32, 6)
        calibre = radius * rng.uniform(0.8, 1.25) * (0.25 + crowd) * ramp(length([y, x]), 66, 56)
        canvas.paint(box, ramp(calibre - apart, 0, 0.2) * 0.9, tissue)


def _paint_muscles(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    muscle = tissues.MUSCLE.varied(rng, 0.3)
    marbling = rng.uniform(0.12, 0.4)
    fibres = np.convolve(rng.standard_normal(4096), np.hanning(9) / 1.73, "same").astype("f4")
    streaks = marbling * ramp(fibres, 0.4, 2.6) + 0.012 * fibres
    sway, patches = canvas.noise(20, (14, 9, 9)), ramp(canvas.noise(21, (9, 6, 6)), -0.9, 1.3)
    fat = tissues.FAT
    for name, sections in atlas.MUSCLES.items():
        fatty = 1.7 if name == "gluteus_maximus" else 0.8
        start = rng.uniform(1000, 3000)
        for loft in lofts(canvas, build, sections, rng, girth=build.bulk):
            box = loft.box
            fibre = loft.across + 0.14 * loft.along + 0.9 * sway[box] + 0.3 * canvas.z[box[0]]
            marbled = streaks.take((fibre * 3.2 + start).astype(np.intp)) * patches[box] * fatty
            plane = 0.55 * ramp(loft.distance, -1.3, 0.2)
            share = canvas.coverage(loft.distance - 0.8)
            canvas.paint(box, share, muscle, (fat, np.maximum(marbled, plane)))


def _paint_bones(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    marrow = tissues.MARROW.varied(rng, 0.22)
    red = 0.13 + 0.07 * canvas.noise(30, (4, 1.2, 1.2)) + 0.08 * canvas.noise(31, 8)

    def paint(box: Box, distance: Field, cortex: float = 1.5) -> None:
        canvas.fill(box, distance - cortex, tissues.CORTEX)
        canvas.paint(box, canvas.coverage(distance + 0.3), marrow, (tissues.MUSCLE, red[box]))

    def joined(shapes: Iterable[atlas.Sections], side: int) -> Field:
        distance = np.full(canvas.x.shape, FAR, np.float32)
        for sections in shapes:
            for loft in lofts(canvas, build, sections, rng, [side]):
                np.minimum(distance[loft.box], loft.distance, out=distance[loft.box])
        return distance

    for loft in lofts(canvas, build, atlas.SACRUM, rng, [1]):
        paint(loft.box, loft.distance, 1.1)
    radius = atlas.HIP_RADIUS * rng.uniform(0.92, 1.06)
    for side in SIDES:
        hip = build.place(*atlas.HIP) * (1, 1, side)
        box = canvas.around((0, 10, 72 * side), (300, 75, 72))
        head = length(canvas.offsets(box, hip)) - radius
        canvas.fill(box, head - 6.5, tissues.MUSCLE._replace(t2=0.08))
        paint(box, np.maximum(joined(atlas.HIP_BONE.values(), side)[box], 4.4 - head))
        canvas.paint(box, 0.7 * canvas.coverage(head - 2.8), tissues.CARTILAGE)
        paint(box, np.minimum(joined(atlas.FEMUR.values(), side)[box], head))


def _paint_vessels(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    for name, sections in atlas.VESSELS.items():
        if name == "spermatic_cord" and build.female:
            continue
        slow = rng.uniform(0, 0.12 if "artery" in name else 0.35)
        for loft in lofts(canvas, build, sections, rng):
            canvas.fill(loft.box, loft.distance - 1.6, tissues.FAT)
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


def _paint_skin(canvas: Canvas, build: Build) -> None:
    front = (76 + 0.1 * canvas.z.clip(-60, 120)) * build.depth + build.fat_mm
    back = 104 * build.depth + 0.7 * build.fat_mm
    half = (front + back) / 2
    y, x = (canvas.y - (back - front) / 2) / half, canvas.x / (158 * build.width + build.fat_mm)
    y, x = y * y, x * x
    outline = (np.sqrt(np.sqrt(0.55 * (x * x + y * y) + 0.45 * (x + y) ** 2)) - 1) * half
    cleft = canvas.around((0, back, 0), (300, 40, 25))
    depth = ramp(canvas.z, 60, -40) * 26 / (1 + np.abs(canvas.x[cleft]) / 2.5)
    outline[cleft] += depth * ramp(np.abs(canvas.x[cleft]), 24, 8)
    pixel = canvas.steps[1]
    canvas.paint(EVERYWHERE, ramp(outline, -1.6 - pixel, -1.6), tissues.SKIN)
    canvas.signal *= ramp(outline, pixel, 0)
