import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from app.export.dicom import write_dicom
from app.report.content import Report, ReportOptions
from study.errors import InputError
from study.findings import Findings
from study.progress import Cancelled
from study.reading import open_one
from study.series import Role
from tests.real_data import DATA, needs_real_data
from tests.reports import MARKER, RECORD, open_study, page_texts, prediction_of, report_of

ORTHANC = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
needs_dciodvfy = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is absent")


@pytest.fixture(scope="module")
def study(qapp, tmp_path_factory):
    return open_study(tmp_path_factory.mktemp("study"), PatientName="Tëst^测试")


@pytest.fixture(scope="module")
def files(study, tmp_path_factory):
    written = write_dicom(report_of(study), tmp_path_factory.mktemp("dicom"))
    return {path.name.split("_")[0]: path for path in written}


def errors_in(path):
    said = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    lines = said.stderr.splitlines()
    assert {"EncapsulatedPDF", "Comprehensive3DSR", "SCImage", "ParametricMap"} & set(lines)
    return [line for line in lines if line.startswith(("Error", "Abort"))]


def test_every_object_belongs_to_the_source_study(study, files):
    source = study.series[0].source_images[0].header()
    assert set(files) == {
        *("report", "measurements", "image-1", "image-2"),
        *("heatmap-ADC", "heatmap-T2", "heatmap-DWI"),
    }
    for dataset in map(pydicom.dcmread, files.values()):
        assert (dataset.PatientID, dataset.PatientName) == ("004711", "Tëst^测试")
        assert dataset.StudyInstanceUID == source.StudyInstanceUID
        assert dataset.SeriesInstanceUID != source.SeriesInstanceUID
    document = pydicom.dcmread(files["report"])
    pdf = document.EncapsulatedDocument[: document.EncapsulatedDocumentLength]
    assert "4, likely" in page_texts(pdf)[0]


def test_the_heatmap_lies_on_the_marker(files):
    volume = highdicom.imread(files["heatmap-T2"]).get_volume()
    hot = volume.map_indices_to_reference(np.argwhere(volume.array > 0.5))
    assert hot.mean(axis=0) == pytest.approx(MARKER, abs=0.01)
    assert volume.array.max() == pytest.approx(1)


def test_the_measurements_read_back(files):
    content = highdicom.sr.srread(files["measurements"]).content
    lesion, size = content.get_image_measurement_groups()
    (region,) = content.get_planar_roi_measurement_groups()
    assert lesion.tracking_uid == size.tracking_uid == region.tracking_uid
    scores = {item.name.meaning: item.value.value for item in lesion.get_qualitative_evaluations()}
    assert scores["VI-RADS T2"] == "VIRADS-3" and scores["VI-RADS overall"] == "VIRADS-4"
    (long_axis,) = size.get_measurements(codes.SCT.LongAxis)
    start, end = long_axis.referenced_coordinates[0].value
    assert (long_axis.value, np.linalg.norm(end - start)) == pytest.approx((24, 24), abs=0.01)
    mean = region.get_measurements(codes.DCM.ApparentDiffusionCoefficient)[0]
    assert (mean.value, mean.unit.value, mean.derivation) == (2900, "10-6.mm2/s", codes.SCT.Mean)
    assert region.roi.value[:-1].mean(axis=0) == pytest.approx(MARKER, abs=0.01)


@needs_dciodvfy
def test_dciodvfy_finds_no_error(files):
    assert {kind: errors_in(path) for kind, path in files.items()} == {kind: [] for kind in files}


@needs_real_data
@needs_dciodvfy
@pytest.mark.parametrize("archive", ["ge-pelvis-adc", "siemens-xa30-enhanced", "uih-grid"])
def test_each_makers_layout_gives_a_valid_map_in_the_right_place(qapp, archive, tmp_path):
    study = open_one([DATA / "vendors" / f"{archive}.zip"]).studies[0]
    adc = study.chosen[Role.ADC]
    study = replace(study, chosen={Role.ADC: adc})
    report = Report(study=study, record=RECORD, prediction=prediction_of(study))
    written = write_dicom(report, tmp_path)
    assert [error for path in written for error in errors_in(path)] == []
    volume = highdicom.imread(written[-1]).get_volume()
    hot = volume.map_indices_to_reference(np.argwhere(volume.array > 0.5))
    expected = adc.grid.to_patient(np.argwhere(adc.read() == adc.read().max()))
    assert hot.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.05)


@pytest.mark.skipif(not ORTHANC, reason="Orthanc is absent")
def test_orthanc_files_them_under_the_source_study(study, files, tmp_path):
    apart = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"]).returncode:
        pytest.skip("no network namespace can be made to keep Orthanc on loopback")
    other = open_study(tmp_path, seed=2)
    sources = [next(Path(each.source).rglob("*.dcm")) for each in (study, other)]
    archive = [sys.executable, Path(__file__).with_name("archive.py"), ORTHANC, tmp_path]
    said = subprocess.check_output([*apart, *archive, *sources, *files.values()], timeout=120)
    (ours, theirs, *filed), modalities = json.loads(said)
    assert ours != theirs
    assert filed == [ours] * len(files)
    assert sorted(modalities) == ["DOC", "MR", "OT", "OT", "OT", "OT", "SR"]


def test_nothing_is_written_unless_everything_is(study, tmp_path):
    def cancel(what, done, total):
        if what == "Writing heatmaps":
            raise Cancelled

    with pytest.raises(Cancelled):
        write_dicom(report_of(study), tmp_path, cancel)
    with pytest.raises(InputError, match="without identity"):
        write_dicom(report_of(study, options=ReportOptions(anonymous=True)), tmp_path)
    loose = Report(study=replace(study, series=(), chosen={}), record=RECORD, findings=Findings())
    with pytest.raises(InputError, match="not a DICOM study"):
        write_dicom(loose, tmp_path)
    assert not list(tmp_path.iterdir())
