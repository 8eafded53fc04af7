"""A stack's role: from how it was acquired, and only failing that from its description."""

import re
from dataclasses import dataclass
from functools import lru_cache

from study.reading.adc import power_declared
from study.reading.dicom.image import Acquisition
from study.reading.dicom.makers import spans_b_values
from study.reading.names import Named, kinds_named
from study.reading.roles import Verdict, verdict_by_name, verdict_of
from study.series import Role

_EXPONENTIAL, _ADC = "an exponential ADC map", "an ADC map"
_KINDS = {
    _EXPONENTIAL: {"EADC", "EXP", "EXPADC", "EADC_MAP", "ATTNTD"},
    _ADC: {"ADC", "ADC_MAP", "ADC MAP", "ADC_UNSPECIFIED", "DADC"},
    "a localiser": {"LOCALIZER", "SCOUT", "SURVEY"},
    "an anisotropy map": {"FA", "COLFA", "TENSOR", "DIFFUSION_ANISO"},
    "a relaxation map": {"T1 MAP", "T1_MAP", "T2 MAP", "T2_MAP", "T2_STAR MAP", "T2_STAR_MAP"},
    "a phase image": {"P", "PHASE", "PHASE MAP"},
    "a real image": {"R", "REAL"},
    "an imaginary image": {"I", "IMAGINARY"},
    "a projection": {"MIP", "PROJECTION IMAGE", "MAX_IP", "MIP_TRA", "MIP_COR", "MIP_SAG"},
    "a screen capture": {"SCREEN SAVE"},
    "a fat image": {"F", "FAT"},
}
_DIFFUSION_TYPES = {"DIFFUSION", "TRACEW", "TRACE", "DIFFUSION_ISO", "ISODWI"}
_DIFFUSION_SEQUENCE = re.compile(r"(?i)_b\d|dwi|dti|diff")
_DYNAMIC_TYPES = {"DYNAMIC", "PERFUSION"}

_T2_SHORTEST_ECHO_MS, _SINGLE_SHOT_ECHO_MS, _T2_LONGEST_ECHO_MS = 55, 80, 300
_T2_SHORTEST_REPETITION_MS = 1000
_LOCALISER_SLICES, _LOCALISER_THICKNESS_MM = 3, 6


@dataclass(frozen=True, kw_only=True)
class Context:
    """What one header cannot tell."""

    b_value: float | None
    b_values: int = 1
    slices: int
    thickness: float
    planes: int = 1
    phases: int = 1


@lru_cache(maxsize=256)
def kind_of(image_type: frozenset[str]) -> str:
    """What Image Type says that an image is, unless it is a plain magnitude image."""
    return next((kind for kind, terms in _KINDS.items() if terms & image_type), "")


def is_diffusion(acquisition: Acquisition, b_value: float | None) -> bool:
    """Philips and GE write a b-value of zero on every kind of image."""
    if (b_value or 0) > 0 or acquisition.image_type & _DIFFUSION_TYPES:
        return True
    if _DIFFUSION_SEQUENCE.search(acquisition.sequence_name):
        return True
    technique = acquisition.technique
    if "EP" in technique:
        return "GR" not in technique or "SE" in technique
    return b_value is not None and Named.DWI in kinds_named(acquisition.description)


def is_calculated(acquisition: Acquisition) -> bool:
    """Of a diffusion image: whether its b-value was never acquired."""
    return (
        any(term.startswith(("CALC", "COMPUTED", "SYNTH")) for term in acquisition.image_type)
        or spans_b_values(acquisition.sequence_name)
        or Named.COMPUTED_DWI in kinds_named(acquisition.description)
    )


def verdict_on(acquisition: Acquisition, context: Context) -> Verdict:
    if acquisition.modality not in ("MR", ""):
        what = f"not MRI but {acquisition.modality}"
        return Verdict(Role.OTHER, f"It is {what}", what)
    kind = kind_of(acquisition.image_type)
    if kind and kind != _ADC:
        return Verdict(Role.OTHER, f"Image Type says that it is {kind}", kind)
    named = kinds_named(acquisition.description)
    # The tags of these can equal those of a T2 or an ADC.
    for unusable in (Named.LOCALISER, Named.EXPONENTIAL_ADC):
        if unusable in named:
            return verdict_of(unusable, "description")
    if kind:
        return Verdict(Role.ADC, "Image Type says ADC")
    if any(power_declared(text) is not None for _, text in acquisition.units):
        return Verdict(Role.ADC, "Its values have the unit of a diffusion coefficient")
    if context.planes > 2:
        return Verdict(Role.OTHER, "It is a localiser: one series in three planes", "a localiser")
    if context.b_value is not None or is_diffusion(acquisition, None):
        return _diffusion(acquisition, context, named)
    if context.slices <= _LOCALISER_SLICES and context.thickness >= _LOCALISER_THICKNESS_MM:
        return Verdict(Role.OTHER, "It is a localiser: a few thick slices", "a localiser")
    return _by_contrast(acquisition, context, named)


def _diffusion(acquisition: Acquisition, context: Context, named: tuple[Named, ...]) -> Verdict:
    image_type = acquisition.image_type
    weighted = context.b_values > 1 or any(term.startswith("TRACE") for term in image_type)
    weighted = weighted or (
        "ORIGINAL" in image_type and Named.DWI in named and bool(context.b_value)
    )
    if not weighted:
        for kind in (Named.OTHER_MAP, Named.ADC):
            if kind in named:
                return verdict_of(kind, "description")
        if "PROCESSED" in image_type and not {Named.DWI, Named.COMPUTED_DWI} & {*named}:
            return Verdict(
                Role.OTHER, "It was made from diffusion images, but does not say what it is"
            )
    if context.b_value is None:
        return Verdict(Role.DWI, "It is a diffusion sequence")
    return Verdict(Role.DWI, "It has a b-value")


def _by_contrast(acquisition: Acquisition, context: Context, named: tuple[Named, ...]) -> Verdict:
    echo, repetition = acquisition.echo_time, acquisition.repetition_time
    technique, image_type = acquisition.technique, acquisition.image_type
    by_name = verdict_by_name(acquisition.description, "description")
    # A map inherits the timing of the images that it was made from.
    if named[:1] == (Named.ADC,) or (Named.OTHER_MAP in named and "DERIVED" in image_type):
        return by_name
    if not echo and not {"T1", "T2"} & image_type:
        if context.phases > 1 and by_name.role is Role.OTHER:
            return Verdict(Role.DCE, f"It has {context.phases} phases", by_name.barred)
        return by_name
    times = [f"{name} {ms:.4g} ms" for name, ms in (("TR", repetition), ("TE", echo)) if ms]
    timing = ", ".join(times) or "by its Image Type"
    gradient = "GR" in technique and "SE" not in technique
    slow = not repetition or repetition >= _T2_SHORTEST_REPETITION_MS
    long_echo = bool(echo and echo >= (_T2_SHORTEST_ECHO_MS if slow else _SINGLE_SHOT_ECHO_MS))
    if (long_echo and not gradient) or (not echo and "T2" in image_type):
        return _of_long_echo(acquisition, by_name, timing)
    if echo and slow and repetition and not gradient and "IR" not in technique:
        return Verdict(Role.OTHER, f"It is a proton density image ({timing})")
    what = "a gradient echo" if gradient else "a T1 image"
    if context.phases > 1:
        return Verdict(Role.DCE, f"It is {what} ({timing}) in {context.phases} phases", what)
    if image_type & _DYNAMIC_TYPES or Named.DCE in named:
        return Verdict(Role.DCE, f"It is {what} ({timing}) that is called dynamic", what)
    return Verdict(Role.OTHER, f"It is {what} ({timing})", what)


def _of_long_echo(acquisition: Acquisition, by_name: Verdict, timing: str) -> Verdict:
    named, technique = kinds_named(acquisition.description), acquisition.technique
    # Diffusion images that have lost their own tags have the timing of a T2.
    if by_name.role is Role.DWI and Named.T2 not in named:
        return by_name
    inverted = acquisition.inversion_time and "IR" in technique and "FS" not in technique
    if inverted or Named.INVERSION in named:
        return Verdict(Role.OTHER, f"It is an inversion recovery ({timing})")
    if (acquisition.echo_time or 0) > _T2_LONGEST_ECHO_MS:
        return Verdict(Role.OTHER, f"It shows only fluid ({timing})")
    return Verdict(Role.T2, f"It is T2-weighted ({timing})")
