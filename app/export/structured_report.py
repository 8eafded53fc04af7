"""The reader's lesions and measurements as a DICOM structured report (TID 1500)."""

from typing import Any

import numpy as np
from highdicom import UID, sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from app.export.dicom_source import new_instance, reference
from study.findings import Findings, Lesion, Measurement, Shape
from study.measuring import REGIONS, nearest_slice, outlines
from study.series import Series, Study
from study.virads import INVASION
from viewer.stack import hangable

_SCHEME = "99VESICA"
_ARBITRARY = Code("[arb'U]", "UCUM", "arbitrary unit")
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_SIGNAL = Code("110852", "DCM", "MR signal intensity")


def structured_report(
    study: Study, findings: Findings, source: Dataset, series_number: int
) -> Dataset | None:
    """A group for each lesion and for each measurement; a lesion's share one tracking UID."""
    series = {item.key: item for item in hangable(study) if item.source_images}
    evidence = {source.SOPInstanceUID: source}
    groups: list[Any] = [_lesion_group(lesion) for lesion in findings.lesions]
    for number, measurement in enumerate(findings.measurements, 1):
        if drawn_on := series.get(measurement.series_key):
            image = drawn_on.source_images[nearest_slice(drawn_on.grid, measurement.points[0])]
            header = reference(image)
            evidence[header.SOPInstanceUID] = header
            lesion = findings.lesion(measurement.lesion)
            tracked = (
                _about(lesion) if lesion else _tracked(f"Measurement {number}", measurement.id)
            )
            groups.append(_measurement_group(measurement, drawn_on, header, image.frame, tracked))
    if not groups:
        return None
    device = sr.DeviceObserverIdentifyingAttributes(uid=_uid("Vesica"), name="Vesica")
    content = sr.MeasurementReport(
        observation_context=sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=groups,
    )
    return sr.Comprehensive3DSR(
        evidence=list(evidence.values()),
        content=content[0],
        is_complete=True,
        series_description="Vesica measurements",
        coding_schemes=[CodingSchemeIdentificationItem(_SCHEME, name="Vesica")],
        **new_instance(UID(), series_number),
    )


def _uid(name: str) -> str:
    return generate_uid(entropy_srcs=[name])


def _tracked(name: str, id: str) -> dict[str, Any]:
    return {"tracking_identifier": sr.TrackingIdentifier(uid=_uid(id), identifier=name)}


def _about(lesion: Lesion) -> dict[str, Any]:
    site = Code(lesion.site.name, _SCHEME, lesion.site.capitalize()) if lesion.site else None
    return _tracked(f"Lesion {lesion.number}", lesion.id) | {
        "finding_type": codes.SCT.Lesion,
        "finding_sites": [sr.FindingSite(codes.SCT.Bladder, topographical_modifier=site)],
    }


def _lesion_group(lesion: Lesion) -> Any:
    """Only what the reader set: a proposed overall score is no finding."""
    given = lesion.categories
    scores = {"T2": given.t2, "DWI": given.dwi, "DCE": given.dce, "overall": lesion.final}
    evaluations = [
        sr.QualitativeEvaluation(
            Code(f"VIRADS-{name.upper()}", _SCHEME, f"VI-RADS {name}"),
            Code(f"VIRADS-{score}", _SCHEME, f"{score}, muscle invasion {INVASION[score]}"),
        )
        for name, score in scores.items()
        if score
    ]
    return sr.MeasurementsAndQualitativeEvaluations(
        **_about(lesion), qualitative_evaluations=evaluations or None
    )


def _measurement_group(
    item: Measurement, series: Series, header: Dataset, frame: int | None, tracked: dict[str, Any]
) -> Any:
    image = (header.SOPClassUID, header.SOPInstanceUID, [frame] if frame else None)
    space = header.get("FrameOfReferenceUID") if item.calibrated else None
    lines = outlines(item, series.grid)
    if item.shape in REGIONS:
        values = _region_values(item, [sr.SourceImageForMeasurement(*image)])
        if space:
            region = sr.ImageRegion3D("POLYGON", lines[0], space)
            return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
                **tracked, referenced_region=region, measurements=values
            )
    else:
        lines.sort(key=lambda line: -np.linalg.norm(line[1] - line[0]))
        names = [codes.SCT.LongAxis, codes.SCT.ShortAxis]
        values = [
            sr.Measurement(
                codes.SCT.Length if item.shape is Shape.RULER else name,
                length,
                codes.UCUM.Millimeter if item.calibrated else _PIXELS,
                referenced_coordinates=(
                    [sr.CoordinatesForMeasurement3D("POLYLINE", line, space)] if space else None
                ),
            )
            for name, length, line in zip(names, item.lengths, lines, strict=False)
        ]
    return sr.MeasurementsAndQualitativeEvaluations(
        **tracked, measurements=values, source_images=[sr.SourceImageForMeasurementGroup(*image)]
    )


def _region_values(item: Measurement, images: list[Any]) -> list[sr.Measurement]:
    area_unit = codes.UCUM.SquareMillimeter if item.calibrated else _PIXELS
    values = [sr.Measurement(codes.SCT.Area, item.area or 0, area_unit, referenced_images=images)]
    if statistics := item.statistics:
        name, unit = _SIGNAL, _ARBITRARY
        if item.on_adc and statistics.unit:
            name = codes.DCM.ApparentDiffusionCoefficient
            unit = codes.UCUM._10EMinus6SquareMillimetersPerSecond
        values += [
            sr.Measurement(name, value, unit, derivation=derivation)
            for derivation, value in (
                (codes.SCT.Mean, statistics.mean),
                (codes.SCT.StandardDeviation, statistics.deviation),
                (codes.SCT.Minimum, statistics.minimum),
            )
        ]
    return values
