"""The cystoscopy set of Lazo et al., whose table names no patients and misnames some files."""

import re

DOI = "10.5281/zenodo.7741476"

_NAME = re.compile(r"cys_case_\d+_|case_\d+_(cys_pt|pt_\d+_\w*frame_)", re.IGNORECASE)
_CASE = re.compile(r"(?:cys_)?case_(\d+)_", re.IGNORECASE)


def is_published(file_name: str) -> bool:
    return bool(_NAME.match(file_name))


def patient_of(file_name: str) -> str:
    """Empty where the name does not say. One video of case 10 is filed as case 1."""
    case = _CASE.match(file_name.lower().replace("cys_case_1_pt1_frame", "case_10_"))
    return f"case {int(case[1])}" if case else ""


def places(name: str, label: str) -> list[str]:
    """Where a frame may lie: as named, or in the folder of its class."""
    return [name, f"{label}/{name}", f"{label}/{re.sub('(?i)_NST_', '_HLT_', name)}"]
