"""Resampling along one axis, as matrices. Rows are outputs and columns inputs."""

import math

import numpy as np

from study.volume import Floats


def cell_centres(start: float, stop: float, count: int) -> Floats:
    return start + (np.arange(count) + 0.5) * (stop - start) / count


def spline_matrix(known: Floats, wanted: Floats) -> Floats:
    """The natural cubic spline through rising, possibly uneven positions; level beyond them."""
    count = len(known)
    if count == 1:
        return np.ones((len(wanted), 1))
    gaps, identity = np.diff(known), np.eye(count)
    system, jumps = np.eye(count), np.zeros((count, count))
    inner = np.arange(1, count - 1)
    system[inner, inner - 1], system[inner, inner + 1] = gaps[:-1], gaps[1:]
    system[inner, inner] = 2 * (gaps[:-1] + gaps[1:])
    jumps[inner] = 6 * np.diff(np.diff(identity, axis=0) / gaps[:, None], axis=0)
    curvature = np.linalg.solve(system, jumps)

    wanted = np.clip(wanted, known[0], known[-1])
    left = np.clip(np.searchsorted(known, wanted) - 1, 0, count - 2)
    after = ((wanted - known[left]) / gaps[left])[:, None]
    before = 1 - after
    bend = (before**3 - before) * curvature[left] + (after**3 - after) * curvature[left + 1]
    straight = before * identity[left] + after * identity[left + 1]
    return np.asarray(straight + bend * gaps[left, None] ** 2 / 6)


def zoom_matrix(known: Floats, start: float, stop: float, count: int) -> Floats:
    """The spline at `count` even steps. Fewer outputs than inputs average, so none is skipped."""
    samples = 1 if len(known) <= count else 2 * math.ceil(len(known) / count)
    fine = spline_matrix(known, cell_centres(start, stop, count * samples))
    return np.asarray(fine.reshape(count, samples, -1).mean(1))


def resize_matrix(inputs: int, start: float, stop: float, count: int) -> Floats:
    """Linear, widened against aliasing when shrinking. Outputs outside the input are zero."""
    wanted = cell_centres(start, stop, count)
    reach = max(1.0, (stop - start) / count)
    weights = np.maximum(1 - np.abs(wanted[:, None] - np.arange(inputs)) / reach, 0)
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-9)
    return np.asarray(weights * covered(wanted, -0.5, inputs - 0.5)[:, None])


def covered(positions: Floats, start: float, stop: float) -> Floats:
    return np.asarray((positions >= start) & (positions <= stop), dtype=np.float64)
