"""Why a series or a frame gets no number."""

import re

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from models.familiarity import PELVIS_VIEW, PelvisDetector
from models.frame_preparation import outline
from models.h_cnn_vit import MriConfig
from models.mri_preparation import Preparation
from models.weights import Guard
from study.series import Role, Series
from study.volume import Plane, Rgb

NOT_CYSTOSCOPY = "The picture is unlike the cystoscopy frames that the network learned from."

_FEWEST_SLICES = 3
_LOCALISER = re.compile(r"lo[ck]ali[sz]|scout|survey|3.?pl", re.IGNORECASE)
_OTHER_BODY_PART = re.compile(
    "BRAIN|HEAD|SKULL|ORBIT|NECK|SPINE|CHEST|THORAX|HEART|BREAST|LIVER|SHOULDER|ELBOW|WRIST|HAND"
    "|KNEE|ANKLE|FOOT"
)

# Together these refuse 2 of the 1,562 frames of the public cystoscopy set.
_DARKEST = 25
_LEAST_SATURATION = 0.04
_MOST_BLUE = 2.2
_LEAST_DETAIL = 0.5
_LEAST_FINE_SHARE = 0.40


class SeriesAdmission:
    """Prepares the series that H-CNN-ViT may have, for training and prediction alike."""

    def __init__(self, config: MriConfig, guard: Guard, device: torch.device) -> None:
        self._config, self._device, self._detector = config, device, None
        if guard:
            self._detector = PelvisDetector().requires_grad_(False).to(device)
            self._detector.load_state_dict(guard)

    def __call__(self, series: Series, role: Role) -> Tensor | str:
        """The prepared volume, or the end of a sentence that starts "The series"."""
        if objection := series_objection(series):
            return objection
        values = series.read()
        prepared = Preparation(series.grid, self._config, self._device).prepare(values, role)
        if not prepared.any():
            return "is blank"
        if self._detector is not None:
            glance = Preparation(series.grid, PELVIS_VIEW, self._device).prepare(values, role)
            if self._detector(glance[None], role) < 0:
                return "does not look like MRI of a pelvis"
        return prepared


def series_objection(series: Series) -> str | None:
    if not series.calibrated:
        return "has no position or spacing"
    if _LOCALISER.search(series.description):
        return "is a localiser"
    if series.grid.plane is not Plane.AXIAL:
        return f"is {series.grid.plane}, and the network reads axial series"
    if series.grid.shape[0] < _FEWEST_SLICES:
        return f"has fewer than {_FEWEST_SLICES} slices"
    if _OTHER_BODY_PART.search(series.body_part.upper()):
        return f"is recorded as {series.body_part.lower()}, not pelvis"
    return None


def frame_objection(prepared: Rgb) -> str | None:
    picture = Image.fromarray(prepared)
    small = np.asarray(picture.resize((32, 32), Image.Resampling.BOX))[outline(32)].astype(float)
    red, green, blue = small.mean(0)
    if max(red, green, blue) < _DARKEST:
        return "The frame is too dark to read."
    if np.ptp(small, axis=1).mean() < _LEAST_SATURATION * small.max(1).mean():
        return "The picture has no colour, and the network reads colour cystoscopy."
    if blue > _MOST_BLUE * green:
        return "The frame looks like blue light, and the network knows white light and NBI only."
    fine, coarse = detail(prepared)
    if fine < max(_LEAST_DETAIL, _LEAST_FINE_SHARE * coarse):
        return "The frame is too blurred to read."
    return None


def detail(prepared: Rgb) -> tuple[float, float]:
    """Contrast in grey levels at scales of 1 to 2 and of 2 to 4 pixels, in the frame's middle."""
    side = len(prepared)
    inner = slice(side * 3 // 20, side * 17 // 20)
    grey = prepared[inner, inner].astype(np.float32) @ np.full(3, 1 / 3, np.float32)
    steps = np.arange(len(grey), dtype=np.float32)
    blurred = []
    for sigma in (1, 2, 4):
        distance = np.abs(steps[12:-12, None] - steps) / sigma
        kernel = np.exp(-0.5 * np.minimum(distance, 4) ** 2) * (distance < 3)
        kernel /= kernel.sum(1, keepdims=True)
        blurred.append(kernel @ grey @ kernel.T)
    fine, coarse = np.diff(blurred, axis=0).std((1, 2))
    return float(fine), float(coarse)
