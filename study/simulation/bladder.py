"""The bladder: a rounded box with bulges and dents, whose wall thins as it fills."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from study.simulation import tissues
from study.simulation.body import Build
from study.simulation.canvas import Canvas, Field, length, ramp
from study.simulation.lesions import Wall
from study.simulation.tissues import Label
from study.volume import Floats


@dataclass(frozen=True)
class Bladder:
    centre: Floats
    radii: Floats
    boxiness: float
    bulges: Floats
    """Rows of a direction (z, y, x), a relative height and a sharpness."""
    wall_mm: float

    @classmethod
    def random(cls, build: Build, filling: float, rng: np.random.Generator) -> "Bladder":
        radii = (np.array([13, 19, 26]) + filling * np.array([26, 23, 16])) * rng.uniform(
            0.9, 1.1, 3
        )
        centre = build.place(radii[0] - 15, -19 - 3 * filling, rng.normal(0, 2))
        directions = rng.normal(size=(5, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        heights = rng.normal(0, 0.14 - 0.07 * filling, 5)
        base = (-0.75, 0.66, 0, -rng.uniform(0.05, 0.4), 9)
        back = (0, 1, 0, -rng.uniform(0.02, 0.2), 5)
        bulges = np.vstack([np.column_stack([directions, heights, np.full(5, 5)]), base, back])
        wall = (5.6 - 3.2 * filling) * rng.uniform(0.8, 1.25)
        return cls(centre, radii, rng.uniform(0, 0.55), bulges, wall)

    def distance(self, offsets: Sequence[Field]) -> Field:
        """To the wall's inner surface, along the line from the centre."""
        scaled = [part / radius for part, radius in zip(offsets, self.radii.tolist(), strict=True)]
        level = length(scaled) + 1e-6
        z, y, x = (part / level for part in scaled)
        corners = (z * y) ** 2 + (y * x) ** 2 + (x * z) ** 2
        surface = 1 + 0.6 * self.boxiness * corners
        for up, back, left, height, sharpness in self.bulges.tolist():
            surface += height * np.exp(sharpness * (z * up + y * back + x * left - 1))
        return np.asarray((1 - surface / level) * (length(offsets) + 1e-6 * float(min(self.radii))))

    def sites(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Random points on the wall, and the direction into the lumen at each."""
        rays = rng.normal(size=(3, 256)) * self.radii[:, None]
        rays /= np.linalg.norm(rays, axis=0)
        points = rays * (1 - self.distance(list(rays)))
        inward = -np.array([self.distance(list(points + step[:, None])) for step in np.eye(3) / 4])
        return points.T + self.centre, (inward / np.linalg.norm(inward, axis=0)).T

    def paint(self, canvas: Canvas, rng: np.random.Generator) -> Wall:
        box = canvas.around(self.centre, self.radii * 1.3 + 10)
        z, y, x = canvas.offsets(box, self.centre)
        distance = self.distance((z, y, x))
        distance += 0.016 * self.wall_mm**2 * canvas.noise(70, (6, 3, 3), box)
        uneven = 1 + 0.16 * canvas.noise(71, (9, 5, 5), box) + rng.uniform(-0.006, 0.006) * x
        outside = distance - self.wall_mm * (uneven + 0.6 * ramp(y - z, 15, 60))
        canvas.paint(box, 0.5 * canvas.coverage(outside - 1.2), tissues.FAT)
        bundles = 0.45 * ramp(canvas.noise(72, (4, 1.5, 1.5), box) + outside, -3, 2) ** 2
        detrusor = tissues.DETRUSOR.varied(rng, 0.3)
        canvas.paint(box, canvas.coverage(outside), detrusor, (tissues.GLAND, bundles))
        flow = rng.uniform(0.02, 0.12) * ramp(canvas.noise(73, (8, 11, 7), box), -1, 2.5)
        urine = tissues.URINE.varied(rng, 0.1)
        canvas.paint(box, canvas.coverage(distance), urine, (detrusor, flow), Label.URINE)
        return Wall(box, distance, self.wall_mm)
