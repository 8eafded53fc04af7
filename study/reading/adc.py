"""ADC in one unit, whichever it was stored in."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from study.reading.lazy import read_by_slice
from study.series import Role, Series

ADC_UNIT = "10⁻⁶ mm²/s"

# In the shown unit, the high values of a map lie in the first range, and never outside the second.
_TYPICAL = 1000
_POSSIBLE = (10, 50_000)
_UNIT = re.compile(
    r"(?:(?:10\^?\(?|10?e)-0?(?P<power>\d{1,2})\)?[.*x×·]?)?(?P<length>[muμc]?m)\^?2(?:/s|\.s-1|/(?P<ms>ms))"
)
_POWER_OF_AREA = {"m": 12, "cm": 8, "mm": 6, "um": 0, "μm": 0}
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_declared(text: str) -> int | None:
    """The power of ten that takes a unit such as `10^-3 mm^2/s` to the shown one."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("−", "-")
    found = _UNIT.search(re.sub(r"[\s_]", "", plain))
    if not found:
        return None
    return _POWER_OF_AREA[found["length"]] + 3 * bool(found["ms"]) - int(found["power"] or 0)


def as_adc(series: Series) -> Series:
    """Reads a few slices, since files state units that their values contradict."""
    statements: Sequence[tuple[str, str]] = (
        *series.stated_units,
        ("description", series.description),
    )
    declared = [(where, p) for where, text in statements if (p := power_declared(text)) is not None]
    high = _high_value(series)
    for where, power in declared:
        if not high or _POSSIBLE[0] <= high * 10.0**power <= _POSSIBLE[1]:
            note = f"Stored in {_unit(power)}, as declared in the {where}"
            break
    else:
        power = 3 * round(math.log(_TYPICAL / high, 1000)) if high else 0
        note = f"Stored in {_unit(power)}, as inferred from the size of the values"
        if declared:
            note += f"; they do not fit the {_unit(declared[0][1])} of the {declared[0][0]}"
    adc = replace(series, role=Role.ADC, unit=ADC_UNIT, b_value=None, notes=(*series.notes, note))
    if not power:
        return adc
    scale = 10.0**power
    window = series.window and (series.window[0] * scale, series.window[1] * scale)
    readers = read_by_slice(series.grid.shape, lambda i: series.read_slice(i) * np.float32(scale))
    return replace(adc, window=window, **readers)


def _unit(power: int) -> str:
    return "mm²/s" if power == 6 else f"10{str(power - 6).translate(_SUPERSCRIPT)} mm²/s"


def _high_value(series: Series) -> float:
    slices = series.grid.shape[0]
    for indices in ({slices // 4, slices // 2, slices * 3 // 4}, range(slices)):
        values = np.stack([series.read_slice(index) for index in indices])
        positive = values[values > 0]
        if positive.size:
            rank = positive.size * 95 // 100
            return float(np.partition(positive, rank)[rank])
    return 0.0
