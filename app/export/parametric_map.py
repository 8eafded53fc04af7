"""A heatmap as a DICOM Parametric Map on its series' own slices."""

import highdicom
import numpy as np
from highdicom import UID, pm
from pydicom import Dataset
from pydicom.sr.codedict import codes

from app.export.dicom_source import new_instance, reference
from inference.results import MapKind, SequenceResult
from inference.wording import MAP_NAMES, RESEARCH_USE

_LEVELS = 10_000
"""Full strength as a stored value."""


def parametric_map(sequence: SequenceResult, kind: MapKind, series_number: int) -> Dataset | None:
    """None where the series is not DICOM or has no place in the patient."""
    series, grid = sequence.series, sequence.series.grid
    if kind not in sequence.heatmaps or not series.source_images or not series.calibrated:
        return None
    between, rows, columns = grid.spacing.tolist()
    down, across = (grid.affine[:3, 1:3] / (rows, columns)).T
    corners = grid.to_patient([(index, 0, 0) for index in range(grid.shape[0])]).tolist()
    plane = Dataset()
    plane.PixelMeasuresSequence = highdicom.PixelMeasuresSequence((rows, columns), between)
    plane.PlaneOrientationSequence = highdicom.PlaneOrientationSequence("PATIENT", [*across, *down])
    positions = [highdicom.PlanePositionSequence("PATIENT", corner) for corner in corners]
    # highdicom takes one multi-frame source at most, and wants all sources to agree to the last
    # digit, which scanners' own do not: each gets the geometry that the reader worked out.
    images = series.source_images[:1] if series.source_images[0].frame else series.source_images
    sources: dict[str, Dataset] = {}
    own_space = UID()
    for image, position in zip(images, positions, strict=False):
        source = reference(image)
        source.FrameOfReferenceUID = source.get("FrameOfReferenceUID", own_space)
        source.SharedFunctionalGroupsSequence = [plane]
        for group in (plane.PixelMeasuresSequence, plane.PlaneOrientationSequence, position):
            source.update(group[0])
        sources.setdefault(source.SOPInstanceUID, source)
    mapping = pm.RealWorldValueMapping(
        lut_label="strength",
        lut_explanation=f"{MAP_NAMES[kind]} strength, 0 to 1",
        unit=codes.UCUM.NoUnits,
        value_range=(0, _LEVELS),
        slope=1 / _LEVELS,
        intercept=0,
    )
    heatmap = pm.ParametricMap(
        list(sources.values()),
        (sequence.heatmaps[kind].volume.values.clip(0, 1) * _LEVELS).round().astype(np.uint16),
        device_serial_number="none",
        contains_recognizable_visual_features=False,
        real_world_value_mappings=[mapping],
        voi_lut_transformations=[highdicom.VOILUTTransformation(_LEVELS / 2, _LEVELS)],
        pixel_measures=plane.PixelMeasuresSequence,
        plane_orientation=plane.PlaneOrientationSequence,
        plane_positions=positions,
        series_description=f"Vesica {series.role} {MAP_NAMES[kind]}, research only",
        **new_instance(UID(), series_number),
    )
    heatmap.BodyPartExamined = "BLADDER"
    heatmap.ImageComments = RESEARCH_USE
    return heatmap
