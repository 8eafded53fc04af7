"""Rectum, bowel, and the prostate or the uterus."""

import numpy as np

from study.simulation import atlas, tissues
from study.simulation.body import FAR, Build, lofts
from study.simulation.canvas import Box, Canvas, Field, ellipsoid, length, ramp
from study.simulation.tissues import Tissue


def paint_organs(canvas: Canvas, build: Build, dome: float, rng: np.random.Generator) -> None:
    """`dome` is the level of the bladder's top, on which the bowel rests."""
    _paint_bowel(canvas, build, dome, rng)
    gas, sway = rng.uniform(-1.2, 1.5), rng.normal(0, 4)
    rectum = tuple((z, sway * max(z + 30, 0) / 50, *rest) for z, _, *rest in atlas.RECTUM)
    for loft in lofts(canvas, build, rectum, rng, [1], rng.uniform(0.75, 1.15)):
        _paint_gut(canvas, loft.box, loft.distance, tissues.STOOL, gas, 3.2)
    (_paint_uterus if build.female else _paint_prostate)(canvas, build, rng)


def _paint_gut(
    canvas: Canvas, box: Box, distance: Field, content: Tissue, gas: float, wall: float
) -> None:
    folds, lumps = canvas.noise(50, (7, 2.6, 2.6), box), canvas.noise(51, (9, 6, 6), box)
    distance = distance + 0.7 * lumps
    canvas.fill(box, distance, tissues.BOWEL_WALL)
    lining = canvas.coverage(distance + 0.6 * wall + 0.35 * folds)
    canvas.paint(box, lining, tissues.MUCOSA, (tissues.BOWEL_WALL, ramp(folds, -1, 1)))
    dark = ramp(0.7 * lumps + folds + gas, -1.2, 1.4)
    canvas.paint(box, canvas.coverage(distance + 1.3 * wall + folds), content, (tissues.AIR, dark))


def _paint_bowel(canvas: Canvas, build: Build, dome: float, rng: np.random.Generator) -> None:
    floor = max(dome - 4, 30)
    low, high = np.array([floor, -50, -46]), np.array([floor + 70, 30, 46])
    box = canvas.around(build.place(*(low + high) / 2), (65, 62, 66))
    for content, radius, wall in ((tissues.CHYME, 8.5, 1.8), (tissues.STOOL, 11.5, 2.2)):
        distance = np.full(canvas.x.shape, FAR, np.float32)
        for _ in range(rng.integers(2, 5)):
            position, heading = rng.uniform(low, high - (45, 0, 0)), rng.normal(size=3)
            for _ in range(14):
                heading = heading / np.linalg.norm(heading) + rng.normal(0, (0.3, 0.45, 0.45))
                heading *= np.where((position + heading * 7).clip(low, high) == low, -1, 1)
                position = (position + heading * 7).clip(low, high)
                centre, size = build.place(*position), radius * rng.uniform(0.85, 1.15)
                near = canvas.around(centre, size)
                ball = length(canvas.offsets(near, centre)) - size
                np.minimum(distance[near], ball, out=distance[near])
        _paint_gut(canvas, box, distance[box], content.varied(rng, 0.4), rng.normal(0, 0.6), wall)


def _paint_prostate(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    fluid = tissues.SEMINAL_FLUID.varied(rng, 0.25)
    for loft in lofts(canvas, build, atlas.SEMINAL_VESICLE, rng):
        lobules = canvas.noise(60, (4, 2.8, 2.8), loft.box)
        edge = loft.distance - 1.5 * np.abs(lobules)
        walls = 0.7 * np.maximum(ramp(np.abs(lobules), 0.7, 0), ramp(edge, -2, 0))
        share = canvas.coverage(edge)
        canvas.paint(loft.box, share, fluid, (tissues.STROMA, walls))
    radii = np.array([20, 17, 22]) * rng.uniform(0.85, 1.3)
    centre = build.place(-27, 20 - radii[1], 0)
    box = canvas.around(centre, radii)
    z, y, x = canvas.offsets(box, centre)
    gland = ellipsoid((z, y, x * (1 - y / 130) * (1 - z / 130)), radii.tolist())
    grain, nodules = canvas.noise(61, (4, 1.5, 1.5), box), canvas.noise(62, 4.5, box)
    stroma, acini = tissues.STROMA.varied(rng), tissues.GLAND.varied(rng)
    canvas.fill(box, gland - 0.8, tissues.DETRUSOR)
    canvas.paint(box, canvas.coverage(gland), acini, (stroma, ramp(grain + nodules, -1, 4)))
    inner = ellipsoid((z - 5, y + 4, x), (radii * rng.uniform(0.68, 0.85)).tolist())
    canvas.fill(box, inner - 1, stroma)
    bright = ramp(np.abs(nodules) + 0.45 * grain, 0, 2.2) * ramp(y, -radii[1], -radii[1] / 2)
    canvas.paint(box, canvas.coverage(inner), stroma, (acini, bright))


def _paint_uterus(canvas: Canvas, build: Build, rng: np.random.Generator) -> None:
    for sections in (atlas.URETHRA, atlas.VAGINA):
        for loft in lofts(canvas, build, sections, rng, [1]):
            canvas.fill(loft.box, loft.distance, tissues.BOWEL_WALL)
            canvas.fill(loft.box, loft.distance + 3.2, tissues.MUCOSA)
    radii = np.array([34, 17, 23]) * rng.uniform(0.7, 1.15)
    centre = build.place(radii[0], 25, rng.normal(0, 5))
    box = canvas.around(centre, radii + np.array([0, 16, 8]))
    z, y, x = canvas.offsets(box, centre)
    womb = ellipsoid((z, y + z * rng.uniform(0, 0.4), x * (1 - z / 150)), radii.tolist())
    mottle = ramp(canvas.noise(63, (4, 2, 2), box), -1, 5)
    canvas.paint(box, canvas.coverage(womb), tissues.MYOMETRIUM, (tissues.GLAND, mottle))
    canvas.fill(box, womb + 0.5 * radii[1].item(), tissues.DETRUSOR)
    canvas.fill(box, womb + 0.76 * radii[1].item(), tissues.ENDOMETRIUM.varied(rng))
