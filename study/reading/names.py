"""What a series description or a file name says of a series."""

import re
from enum import Enum
from functools import lru_cache


def _words(whole: str, anywhere: str = "(?!)") -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{whole})(?![a-z])|{anywhere}")


_PLANE_OR_MAKE = "(?:[es]|ax|axial|tra|cor|sag|[tf]se)?"


class Named(Enum):
    """Each kind with the words for it. A `·` stands where camel case begins a word."""

    LOCALISER = _words(
        r"loc|3[ _-]?·?pl(?:ane)?|smartplan",
        r"lo[ck]ali[sz]|scout|survey|rep[eé]rage|centratur|(?:ü|ue?)bersicht|定位|位置決め|локал",
    )
    OUTLINES = _words(
        r"masks?|seg(?:mentations?)?|heatmaps?|grad[·_-]?cam|attention"
        r"|(?:labels?|rois?|tumou?rs?|lesions?)[ _\d]*$"
    )
    EXPONENTIAL_ADC = _words(r"(?:e[·-]?|exp[· _-]?)(?:adc|cda)", r"exponen|指数")
    OTHER_MAP = _words(r"(?:col·?)?fa|t[12][ _-]?(?:map|mapping|star)|t2\*|ktrans|kurtosis|mip")
    ADC = _words(
        r"adcmap|cda",
        r"adc(?![a-z])|apparent[· _]diff|[ck]o[eé]f+i[cz]ient|\bикд|表观|拡散係数",
    )
    COMPUTED_DWI = _words(r"[cs]·?dwi|magic", r"calc|synth|computed|extrapol")
    DWI = _words(
        r"diff|dti|dw|hbv|resolve|tracew?",
        r"dwi(?![gn])|dif+us|dyfuz|дви|диффуз|弥散|扩散|拡散|확산",
    )
    DCE = _words(r"dce|dyn|twist|disco|grasp", r"d[yi]n[aá]mi|perfus|динами|动态|ダイナミック")
    INVERSION = _words(r"flair|stir|tirm")
    T1 = _words(r"pdw?|vibe|lava|thrive", rf"(?<![a-z]){_PLANE_OR_MAKE}[tт]1(?!\d)")
    T2 = re.compile(rf"(?<![a-z]){_PLANE_OR_MAKE}[tт]2(?!\d)")
    B_VALUE = _words(r"b[ _=-]?\d{3,4}")
    FAT_SUPPRESSED = _words(r"fs|fat[· _-]?sat|spair|spir")


@lru_cache(maxsize=1024)
def kinds_named(text: str) -> tuple[Named, ...]:
    """The most telling first: an `ep2d_diff_ADC` is an ADC map, and a `t2_localizer` no T2."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "·", text).lower()
    return tuple(kind for kind in Named if kind.value.search(words))


def b_value_named(text: str) -> int | None:
    """None for a range, such as `b50_800`."""
    pattern = r"b(?:val(?:ue)?)?[ _=-]?(\d{1,5})(?!\d|[_-]\d{3,4}(?!\d))"
    found = re.findall(rf"(?:(?<![a-z])|(?<=dwi)){pattern}", text.lower())
    return int(found[-1]) if found else None
