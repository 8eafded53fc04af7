"""What a series description or a file name says of a series."""

import re
from enum import Enum
from functools import lru_cache


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")


class Named(Enum):
    """Each kind with the words for it."""

    LOCALISER = re.compile(
        r"lo[ck]ali[sz]|scout|survey|rep[eé]rage|centratur|[uü]bersicht|定位|位置決め|локал"
        r"|(?<![a-z])(?:loc|3[ _-]?pl(?:ane)?|smartplan)(?![a-z])"
    )
    OUTLINES = _words(
        r"masks?|seg(?:mentations?)?|labels?|rois?|tumou?rs|lesions|heatmaps?|gradcam"
    )
    EXPONENTIAL_ADC = re.compile(r"(?<![a-z])(?:e|exp)[ _-]?(?:adc|cda)|exponen|指数")
    OTHER_MAP = _words(r"(?:col)?fa|t[12][ _-]?map(?:ping)?|t2[ _-]?star|t2\*|ktrans|kurtosis|mip")
    ADC = re.compile(
        r"(?<![a-z])(?:d?adc|cda)(?:map|(?![a-z]))|adc(?![a-z])|apparent[ _]diff|co[eé]f+i[cz]ient"
        r"|koef+izient|(?<![а-я])икд|表观|拡散係数"  # noqa: RUF001
    )
    COMPUTED_DWI = re.compile(r"calc|(?<![a-z])[cs]dwi|synth|computed|extrapol|(?<![a-z])magic")
    DWI = re.compile(
        r"dwi|dif+us|dyfuz|(?<![a-z])(?:diff|dti|dw|hbv|resolve|tracew?|b[ _=-]?\d{3,4})(?![a-z])"
        r"|дви|диффуз|弥散|扩散|拡散|확산"
    )
    DCE = re.compile(r"(?<![a-z])(?:dce|d[yi]n|twist|disco|grasp)|perfus|динами|动态|ダイナミック")
    INVERSION = _words(r"flair|stir|tirm")
    T1 = re.compile(r"(?<![a-z])[es]?t1(?!\d)|(?<![a-z])(?:pdw?|vibe|lava|thrive)(?![a-z])|т1")  # noqa: RUF001
    T2 = re.compile(r"t2(?!\d)|т2")  # noqa: RUF001
    FAT_SUPPRESSED = _words(r"fs|fat[ _-]?sat|spair|spir")


@lru_cache(maxsize=1024)
def kinds_named(text: str) -> tuple[Named, ...]:
    """The most telling first: an `ep2d_diff_ADC` is an ADC map, and a `t2_localizer` no T2."""
    return tuple(kind for kind in Named if kind.value.search(text.lower()))


def b_value_named(text: str) -> int | None:
    found = re.findall(r"(?<![a-z])b(?:val(?:ue)?)?[ _=-]?(\d{1,5})(?!\d|[_-]\d)", text.lower())
    return int(found[0]) if len(found) == 1 else None
