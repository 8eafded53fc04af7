"""From values to what the eye sees, for the screen and the report alike. Needs numpy alone."""

import numpy as np
from numpy.typing import NDArray

from study.series import Role, Series
from study.volume import Rgb, Values

Window = tuple[float, float]
"""The values shown as black and as white."""
Rgba = NDArray[np.uint8]

# Each rises steadily in lightness, so its order survives any colour blindness, and starts light
# enough to be seen on grey tissue.
COLOUR_MAPS = {
    "Warm": ("#6a1b9a", "#b5307a", "#ea5c45", "#fba127", "#f8f35a"),
    "Cool": ("#3b4fa0", "#2a7f9e", "#22a884", "#7ad151", "#fde725"),
}
DEFAULT_MAP = "Warm"

ADC_WINDOW = (0.0, 3200.0)
_FADE = 0.08


def default_window(series: Series) -> Window:
    """The files' window where it suits three of the slices, which this reads."""
    slices = {series.grid.shape[0] * quarter // 4 for quarter in (1, 2, 3)}
    sample = _sample(np.stack([series.read_slice(index) for index in slices]))
    if sample.size and (window := series.window_fitting(sample)):
        # Scanners often start it below zero, which would turn the air grey.
        black = max(window[0], min(0.0, float(sample.min())))
        return (black, window[1]) if black < window[1] else window
    return ADC_WINDOW if series.role is Role.ADC and series.unit else fitted_window(sample)


def fitted_window(values: Values, clipped_percent: float = 0.3) -> Window:
    sample = _sample(values) if clipped_percent else values[np.isfinite(values)]
    if not sample.size:
        return 0.0, 1.0
    low, high = np.percentile(sample, (clipped_percent, 100 - clipped_percent)).tolist()
    if high <= low:
        low, high = float(sample.min()), float(sample.max())
    return low, high if high > low else low + 1


def to_grey(values: Values, window: Window, inverted: bool = False) -> NDArray[np.uint8]:
    black, white = window[::-1] if inverted else window
    scale = 255 / (white - black)
    grey = np.multiply(values, np.float32(scale), order="C")
    grey += np.float32(0.5 - black * scale)
    with np.errstate(invalid="ignore"):
        return grey.clip(0, 255, out=grey).astype(np.uint8)


def heat_table(threshold: float, opacity: float = 1.0, name: str = DEFAULT_MAP) -> Rgba:
    """256 x RGBA for strengths from 0 to 1: clear below the threshold, the map above it."""
    anchors = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOUR_MAPS[name]])
    strength = np.linspace(0, 1, 256)
    stops = np.linspace(threshold, 1, len(anchors))
    channels = [np.interp(strength, stops, channel) for channel in anchors.T]
    alpha = np.interp(strength, (threshold, threshold + _FADE), (0.4, 1), left=0) * opacity * 255
    return np.stack([*channels, alpha], axis=1).round().astype(np.uint8)


def heat_colours(strength: Values, table: Rgba) -> Rgba:
    """Rows x columns x RGBA."""
    return table.take(to_grey(strength, (0, 1)), axis=0)


def blend(picture: NDArray[np.uint8], heat: Rgba) -> Rgb:
    """A grey or RGB picture under `heat_colours` of the same size."""
    alpha = heat[..., 3:] / np.float32(255)
    mixed = np.atleast_3d(picture) * (1 - alpha) + heat[..., :3] * alpha
    return np.asarray(mixed.round(), dtype=np.uint8)


def stretch(coarse: Values, rows: int, columns: int) -> Values:
    """A coarse map enlarged bilinearly, each cell covering an equal share of the result."""

    def weights(cells: int, size: int) -> Values:
        position = np.clip((np.arange(size) + 0.5) * cells / size - 0.5, 0, cells - 1)
        nearness = 1 - np.abs(position[:, None] - np.arange(cells))
        return np.asarray(nearness.clip(0), dtype=np.float32)

    down, across = weights(coarse.shape[0], rows), weights(coarse.shape[1], columns)
    return np.asarray(down @ coarse @ across.T)


def blend_frame(frame: Rgb, coarse: Values, box: tuple[int, int, int, int], table: Rgba) -> Rgb:
    """A frame with a coarse heatmap stretched over its left, top, right and bottom."""
    left, top, right, bottom = box
    result = frame.copy()
    inside = result[top:bottom, left:right]
    inside[:] = blend(inside, heat_colours(stretch(coarse, *inside.shape[:2]), table))
    return result


def _sample(values: Values) -> Values:
    sample = values.ravel()[:: values.size // 50_000 | 1]
    return sample[np.isfinite(sample)]
