"""A simulated examination: a patient, a protocol, and what the scanner makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from study.series import Role
from study.simulation.bladder import Bladder
from study.simulation.body import Build, paint_body
from study.simulation.canvas import Canvas, Contrast
from study.simulation.lesions import Lesion, paint_lesions, plan_lesions
from study.simulation.organs import paint_organs
from study.simulation.tissues import Tissue
from study.volume import Floats, Grid, Values, Volume

ADC_UNIT = 1e-6
"""In mm2/s."""
MAX_ADC = 4095.0
_URINE_SIGNAL = 800.0


@dataclass(frozen=True, eq=False)
class SimulatedStudy:
    volumes: Mapping[Role, Volume]
    """ADC is in 10^-6 mm2/s, and DWI is the image at `b_value`."""
    labels: Mapping[Role, Volume]
    """A `Label` for each voxel of each volume."""
    b_value: int


@dataclass(frozen=True, kw_only=True)
class Protocol:
    slices: int
    thickness_mm: float
    centre: Floats
    t2_field_mm: float
    t2_matrix: int = 256
    t2_fat_suppressed: bool
    t2_noise: float
    dwi_field_mm: tuple[float, float]
    dwi_pixel_mm: float
    dwi_noise: float
    b_values: tuple[int, ...]
    adc_masked: bool
    """Whether the scanner writes 0 where there is little signal, or the noise that it fitted."""
    shading: float

    @classmethod
    def random(cls, bladder: Bladder, rng: np.random.Generator) -> "Protocol":
        slices = int(rng.integers(12, 33))
        thickness = np.clip(rng.uniform(70, 130) / slices, 3, 6).round(1)
        field = rng.uniform(160, 250) if rng.random() < 0.7 else rng.uniform(250, 380)
        dwi_field = rng.uniform(200, 380)
        return cls(
            slices=slices,
            thickness_mm=float(thickness),
            centre=bladder.centre + rng.uniform((-0.15 * slices * thickness, 0, -10), (8, 32, 10)),
            t2_field_mm=field,
            t2_fat_suppressed=rng.random() < 0.2,
            t2_noise=rng.uniform(0.008, 0.035),
            dwi_field_mm=(dwi_field * rng.uniform(0.8, 1), dwi_field * rng.uniform(0.65, 1)),
            dwi_pixel_mm=max(1.4, dwi_field / rng.uniform(100, 144)),
            dwi_noise=rng.uniform(0.003, 0.012),
            b_values=(
                int(rng.choice([0, 50])),
                int(rng.choice([600, 800, 800, 1000, 1000, 1200, 1400, 1500])),
            ),
            adc_masked=rng.random() < 0.6,
            shading=rng.uniform(0.1, 0.9),
        )


@dataclass(frozen=True)
class Examination:
    seed: int
    build: Build
    bladder: Bladder
    lesions: Sequence[Lesion]
    protocol: Protocol

    def t2(self) -> tuple[Volume, Volume]:
        """The image and its labels."""
        protocol = self.protocol
        lost = float(protocol.t2_fat_suppressed)
        canvas, grid = self._painted(
            (protocol.t2_field_mm,) * 2,
            protocol.t2_field_mm / protocol.t2_matrix,
            lambda tissue: [tissue.t2 * (1 - lost * tissue.fat)],
            mottle=0.25,
        )
        rng = np.random.default_rng([self.seed, 2])
        # A truncated k-space and the scanner's filter both overshoot at edges.
        signal = canvas.signal[0]
        signal += rng.uniform(0.1, 0.6) * (signal - ndimage.uniform_filter(signal, (1, 5, 5)))
        image = _acquire(signal.clip(0), rng.uniform(0.5, 0.8), protocol.t2_noise, rng)
        return Volume(image, grid), Volume(canvas.labels, grid)

    def diffusion(self) -> tuple[dict[int, Volume], Volume, Volume]:
        """The image at each b-value, the ADC fitted from them, and their labels."""
        protocol = self.protocol
        canvas, grid = self._painted(
            protocol.dwi_field_mm,
            protocol.dwi_pixel_mm,
            lambda tissue: [diffusion_signal(tissue, b) for b in protocol.b_values],
            mottle=1.3,
        )
        rng = np.random.default_rng([self.seed, 3])
        blur, averages = rng.uniform(0.4, 0.8), int(rng.integers(1, 5))
        images = [_acquire(s, blur, protocol.dwi_noise, rng, averages) for s in canvas.signal]
        b_values = np.array(protocol.b_values) - np.mean(protocol.b_values)
        logs = np.log(np.maximum(images, 0.5))
        adc = np.tensordot(-b_values / (b_values @ b_values) / ADC_UNIT, logs, 1).clip(0, MAX_ADC)
        if protocol.adc_masked:
            adc[images[0] < _URINE_SIGNAL * rng.uniform(0.08, 0.13)] = 0
        return (
            {b: Volume(image, grid) for b, image in zip(protocol.b_values, images, strict=True)},
            Volume(adc.round().astype(np.float32), grid),
            Volume(canvas.labels, grid),
        )

    def _painted(
        self, field_mm: tuple[float, ...], pixel_mm: float, contrast: Contrast, mottle: float
    ) -> tuple[Canvas, Grid]:
        protocol = self.protocol
        shape = (protocol.slices, round(field_mm[0] / pixel_mm), round(field_mm[1] / pixel_mm))
        steps = np.array([protocol.thickness_mm, pixel_mm, pixel_mm])
        first = protocol.centre - steps * (np.array(shape) - 1) / 2
        axes = [first[axis] + steps[axis] * np.arange(shape[axis]) for axis in range(3)]
        canvas = Canvas(axes, contrast, self.seed, warp=1.8)
        rng = np.random.default_rng([self.seed, 1])
        paint_body(canvas, self.build, rng)
        paint_organs(canvas, self.build, self.bladder.centre[0] + self.bladder.radii[0], rng)
        canvas.mottle(80, share=mottle)
        paint_lesions(canvas, self.bladder.paint(canvas, rng), self.lesions)
        # Surface coils lie on the belly and under the back.
        from_middle = np.minimum(((canvas.y - rng.uniform(-5, 20)) / 105) ** 2, 1.2)
        canvas.signal *= 1 + protocol.shading * (from_middle + 0.1 * canvas.noise(5, 70) - 0.1)

        tilt = np.arctan(self.build.slope)
        sin, cos = np.sin(tilt), np.cos(tilt)
        to_patient = np.array([[0, 0, 1], [-sin, cos, 0], [cos, sin, 0]])
        affine = np.eye(4)
        affine[:3, :3], affine[:3, 3] = to_patient * steps, to_patient @ first
        return canvas, Grid(shape, affine)


def simulate(seed: int, *, tumours: int, mimics: int, t2: bool = True) -> SimulatedStudy:
    """A random patient and protocol. Lesions change nothing else, nor does leaving out the T2."""
    rng = np.random.default_rng([seed, 0])
    build = Build(
        width=rng.uniform(0.92, 1.08),
        depth=rng.uniform(0.9, 1.08),
        bulk=rng.uniform(0.85, 1.15),
        fat_mm=rng.uniform(8, 36),
        female=rng.random() < 0.3,
        slope=float(np.tan(np.radians(rng.uniform(-25, 25)))) * (rng.random() < 0.5),
    )
    bladder = Bladder.random(build, rng.uniform(0.05, 1), rng)
    protocol = Protocol.random(bladder, rng)
    sites, inward = bladder.sites(rng)
    reach = (protocol.slices / 2 - 1.5) * protocol.thickness_mm
    scanned = np.abs(sites[:, 0] - protocol.centre[0]) < reach
    room = 1.5 * bladder.radii.mean()
    lesions = plan_lesions(sites[scanned], inward[scanned], room, tumours, mimics, rng)
    examination = Examination(seed, build, bladder, lesions, protocol)

    images, adc, label = examination.diffusion()
    volumes = {Role.ADC: adc, Role.DWI: images[protocol.b_values[-1]]}
    labels = {Role.ADC: label, Role.DWI: label}
    if t2:
        volumes[Role.T2], labels[Role.T2] = examination.t2()
    return SimulatedStudy(volumes, labels, protocol.b_values[-1])


def diffusion_signal(tissue: Tissue, b_value: float) -> float:
    return float(tissue.b0 * np.exp(-b_value * tissue.adc * ADC_UNIT))


def _acquire(
    signal: Values, blur: float, noise: float, rng: np.random.Generator, averages: int = 1
) -> Values:
    """A magnitude image. Averaging magnitudes lowers the noise and keeps its floor."""
    real, imaginary = noise * rng.standard_normal((2, *signal.shape), np.float32)
    real = ndimage.gaussian_filter(signal + 2 * blur * real, (0, blur, blur), truncate=3)
    magnitude = np.sqrt(real * real + imaginary * imaginary + (averages - 1) * 1.5 * noise**2)
    return np.asarray((magnitude * _URINE_SIGNAL).round(), np.float32)
