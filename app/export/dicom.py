"""A report as DICOM objects of its source study, for the archive."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import highdicom
from highdicom import UID
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from app.export.dicom_source import new_instance, reference
from app.export.parametric_map import parametric_map
from app.export.structured_report import structured_report
from app.files import make_folder, write_whole
from app.report.content import Report, Section
from app.report.pdf import key_pictures, pdf_bytes
from study.errors import InputError
from study.progress import Progress, silent
from study.series import SourceImage, Study
from study.volume import Rgb

_FIRST_SERIES = 9001


def write_dicom(report: Report, folder: Path, progress: Progress = silent) -> list[Path]:
    """Writes all of the files, or none."""
    image = _first_image(report.study)
    if image is None or not (source := reference(image)).StudyInstanceUID:
        raise InputError(report.study.source, "not a DICOM study, so there is none to add files to")
    if report.options.anonymous:
        raise InputError(folder, "a copy without identity cannot be filed under the patient")
    make_folder(folder)
    written: list[Path] = []
    try:
        # highdicom warns of names that it finds odd, which would put them in the log.
        with warnings.catch_warnings(action="ignore"):
            for kind, dataset in _objects(report, source, progress):
                content = BytesIO()
                dataset.save_as(content, enforce_file_format=True)
                path = folder / f"{kind}_{dataset.SOPInstanceUID[-12:]}.dcm"
                write_whole(path, content.getvalue())
                written.append(path)
    except BaseException:
        for path in written:
            path.unlink(missing_ok=True)
        raise
    return written


def _first_image(study: Study) -> SourceImage | None:
    images = [image for series in study.series for image in series.source_images[:1]]
    return next(filter(None, [*images, *(clip.source_image for clip in study.clips)]), None)


def _objects(report: Report, source: Dataset, progress: Progress) -> Iterator[tuple[str, Dataset]]:
    yield "report", _encapsulated(pdf_bytes(report, progress), source, _FIRST_SERIES)
    if report.has(Section.FINDINGS) and (
        measurements := structured_report(report.study, report.findings, source, _FIRST_SERIES + 1)
    ):
        yield "measurements", measurements
    series_uid = UID()
    for number, pixels in enumerate(key_pictures(report, progress), 1):
        yield f"image-{number}", _capture(pixels, source, series_uid, _FIRST_SERIES + 2, number)
    if mri := report.mri:
        for done, (role, sequence) in enumerate(mri.sequences.items()):
            progress("Writing heatmaps", done, len(mri.sequences))
            if heatmap := parametric_map(sequence, mri.default_map, _FIRST_SERIES + 3 + done):
                yield f"heatmap-{role}", heatmap


def _encapsulated(pdf: bytes, source: Dataset, series_number: int) -> Dataset:
    document = highdicom.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        series_description="Vesica report",
        **new_instance(UID(), series_number),
    )
    document.copy_patient_and_study_information(source)
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = "Bladder report"
    document.ConceptNameCodeSequence = [
        highdicom.sr.CodedConcept.from_code(codes.LN.DiagnosticImagingReport)
    ]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocumentLength = len(pdf)
    document.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    return document


def _capture(
    pixels: Rgb, source: Dataset, series_uid: str, series_number: int, number: int
) -> Dataset:
    capture: Dataset = highdicom.sc.SCImage.from_ref_dataset(
        source,
        pixels,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "P"),
        series_description="Vesica key images",
        **new_instance(series_uid, series_number, number),
    )
    # highdicom wants an orientation, but a sheet of several views has none.
    capture.PatientOrientation = None
    capture.BodyPartExamined = "BLADDER"
    capture.BurnedInAnnotation = "YES"
    return capture
