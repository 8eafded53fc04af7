"""Simulated lesions on the wall of a real bladder."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from study.errors import InputError
from study.series import Role
from study.simulation.canvas import Box, Canvas
from study.simulation.lesions import Wall, paint_lesions, plan_lesions
from study.simulation.scanning import ADC_UNIT, MAX_ADC, SimulatedStudy, diffusion_signal
from study.simulation.tissues import Label
from study.volume import Values, Volume

Mask = NDArray[np.bool_]

_URINE_ADC = 2150
_LEAST_URINE_ML = 2.0
_WALL_MM = 4.0


def implant(
    adc: Volume, dwi: Volume, b_value: int, seed: int, *, tumours: int, mimics: int
) -> SimulatedStudy:
    """Both volumes share one grid. Voxels away from the lesions keep their values."""
    if adc.grid.shape != dwi.grid.shape or not np.allclose(
        adc.grid.affine, dwi.grid.affine, 0, 0.1
    ):
        raise InputError("DWI", "it does not lie on the grid of the ADC map")
    rng = np.random.default_rng([seed, 4])
    spacing = adc.grid.spacing
    urine = _find_urine(adc)
    box = _surroundings(urine, 16 / spacing)
    inside = urine[box]
    distance = _distance_to_wall(inside, spacing.tolist())

    slopes = np.stack(np.gradient(ndimage.gaussian_filter(distance, 3 / spacing), *spacing), -1)
    lining = inside & ~ndimage.binary_erosion(inside, border_value=1)
    inward = -slopes[lining] / (np.linalg.norm(slopes[lining], axis=1, keepdims=True) + 1e-9)
    sites = np.argwhere(lining) * spacing + inward * distance[lining][:, None]
    lesions = plan_lesions(sites, inward, -2 * float(distance.min()), tumours, mimics, rng)

    axes = [step * np.arange(size) for step, size in zip(spacing, inside.shape, strict=True)]
    canvas = Canvas(axes, lambda tissue: [tissue.b0, diffusion_signal(tissue, b_value)], seed, 0)
    canvas.labels[inside] = Label.URINE
    whole = tuple(slice(0, size) for size in inside.shape)
    share = paint_lesions(canvas, Wall(whole, distance, _WALL_MM), lesions)
    blur = rng.uniform(0.4, 0.65)
    *painted, taken = ndimage.gaussian_filter([*canvas.signal, share], (0, 0, blur, blur))

    high = np.maximum(dwi.values[box], 0.5)
    low = high * np.exp(b_value * ADC_UNIT * adc.values[box].clip(0, MAX_ADC))
    deep = inside & (distance <= np.median(distance[inside]))
    gain = _coil_gain(low, deep, (12 / spacing).tolist())
    # Mixing averages noise away, so as much is put back as the real voxels lost.
    kept = 1 - taken.clip(0, 1)
    fresh = _noise_level(high, deep) * np.sqrt(1 - kept**2)
    low, high = (
        np.maximum(kept * real + gain * lesion + fresh * _grain(inside.shape, rng), 0.5)
        for real, lesion in zip((low, high), painted, strict=True)
    )
    fitted = (np.log(low / high) / (b_value * ADC_UNIT)).clip(0, MAX_ADC)

    labels = np.zeros(urine.shape, np.float32)
    labels[box] = canvas.labels
    changed = taken > 0.02
    return SimulatedStudy(
        {
            Role.ADC: _patched(adc, box, changed, fitted),
            Role.DWI: _patched(dwi, box, changed, high),
        },
        dict.fromkeys((Role.ADC, Role.DWI), Volume(labels, adc.grid)),
        b_value,
    )


def _find_urine(adc: Volume) -> Mask:
    """The largest smooth pool of free water."""
    free = adc.values > _URINE_ADC
    in_plane = np.ones((1, 3, 3), bool)
    cores, _ = ndimage.label(ndimage.binary_opening(free, in_plane))
    sizes = np.bincount(cores.ravel(), minlength=2)[1:]
    if sizes.max() * adc.grid.spacing.prod() < _LEAST_URINE_ML * 1000:
        raise InputError("ADC", "no bladder with urine in it was found")
    pool = ndimage.binary_dilation(cores == sizes.argmax() + 1, in_plane) & free
    return np.asarray(pool | ndimage.binary_closing(pool, in_plane))


def _surroundings(mask: Mask, margin: NDArray[np.float64]) -> Box:
    (tight,) = ndimage.find_objects(mask.astype(np.uint8))
    return tuple(
        slice(max(part.start - extra, 0), part.stop + extra)
        for part, extra in zip(tight, np.ceil(margin).astype(int), strict=True)
    )


def _distance_to_wall(urine: Mask, spacing: list[float]) -> Values:
    outside, inside = (ndimage.distance_transform_edt(m, spacing) for m in (~urine, urine))
    centres = np.where(urine, spacing[1] / 2 - inside, outside - spacing[1] / 2)
    return np.asarray(ndimage.gaussian_filter(centres, (0, 0.7, 0.7)), np.float32)


def _coil_gain(unweighted: Values, urine: Mask, reach: list[float]) -> Values:
    """The signal that urine has, or would have, at each voxel."""
    typical = np.median(unweighted[urine])
    weight = ndimage.gaussian_filter(urine.astype(np.float32), reach)
    total = ndimage.gaussian_filter(unweighted * urine, reach)
    return np.asarray((total + 1e-3 * typical) / (weight + 1e-3))


def _noise_level(image: Values, urine: Mask) -> float:
    """From differences two voxels apart, since neighbours share some of their noise."""
    differences = (image - np.roll(image, 2, axis=2))[urine]
    limit = 3 * np.percentile(np.abs(differences), 68)
    return float(differences[np.abs(differences) <= limit].std() / np.sqrt(2))


def _grain(shape: tuple[int, ...], rng: np.random.Generator) -> Values:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), (0, 0.45, 0.45))
    return np.asarray(noise / noise.std())


def _patched(volume: Volume, box: Box, changed: Mask, patch: Values) -> Volume:
    values = volume.values.astype(np.float32)
    whole_numbers = np.array_equal(values[box], values[box].round())
    values[box][changed] = (patch.round() if whole_numbers else patch)[changed]
    return Volume(values, volume.grid)
