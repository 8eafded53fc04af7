import os
import shutil
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from PIL import Image

from study.errors import InputError
from study.progress import Cancelled
from study.reading import open_one, open_paths
from study.reading.dicom.pixels import Encoding
from study.series import Patient, Role
from tests.study.reading import files as f
from tests.study.reading.files import OBLIQUE, T2, assert_holds


def still(path, shade=200):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (30, 20), (shade, 60, 40)).save(path)
    return path


def test_dicom_is_found_by_content(tmp_path):
    folder = tmp_path / "Données é"
    paths = f.write(folder, f.slices(**T2))
    paths[0].write_bytes(paths[0].read_bytes()[132:])
    for path, name in zip(paths, ("IM0", "a.DCM", "b.IMA", "c.jpg", "1.2.3"), strict=True):
        path.rename(folder / name)
    index = f.item(SOPClassUID="1.2.840.10008.1.3.10", SOPInstanceUID="2.25.3")
    index.DirectoryRecordSequence = [f.item(ReferencedFileID=["GONE", "IM9"])]
    index.save_as(tmp_path / "DICOMDIR", implicit_vr=True, enforce_file_format=True)
    opened = open_paths([tmp_path])
    assert_holds(*opened.studies[0].series)
    assert opened.studies[0].source == str(folder)
    assert list(f.reasons(opened)) == ["DICOMDIR"]


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("GB18030", "Test^A=测试^甲"),
        (["", "ISO 2022 IR 87"], "Test^A=試験^甲=しけん^こう"),
        (["", "ISO 2022 IR 149"], "Test^A=시험^가"),
        ("ISO_IR 192", "اختبار^أ"),
        ("ISO_IR 100", "Tëst^Å"),
    ],
)
def test_names_in_every_character_set(tmp_path, character_set, name):
    images = f.slices(SpecificCharacterSet=character_set, PatientName=name)
    assert f.study_of(tmp_path, images).patient.name == name


@pytest.mark.parametrize(
    ("elements", "age"),
    [
        ({"PatientAge": "067Y"}, 67),
        ({"PatientAge": "030M"}, 2),
        ({"PatientAge": "000Y"}, None),
        ({"PatientBirthDate": "19500306"}, 73),
        ({"PatientBirthDate": "19000101"}, None),
    ],
)
def test_age(tmp_path, elements, age):
    study = f.study_of(tmp_path, f.slices(**elements, PatientSex="F"))
    assert (study.patient.age, study.patient.sex) == (age, "female")
    assert (study.patient.id, study.examined) == ("0042", date(2024, 3, 5))


def test_what_lies_beside_the_images_is_listed_with_its_reason(tmp_path):
    images = f.write(tmp_path / "DICOM", f.slices(**T2))
    for name, sop_class in (("sr", "88.11"), ("pr", "11.1")):
        other = f.item(SOPClassUID=f"1.2.840.10008.5.1.4.1.1.{sop_class}", SOPInstanceUID="2.25.3")
        other.save_as(tmp_path / name, implicit_vr=True, enforce_file_format=True)
    still(tmp_path / "viewer" / "icons" / "logo.png")
    still(tmp_path / "IHE_PDI" / "preview.jpg")
    frame = still(tmp_path / "cystoscopy" / "frame.png")
    for name in ("run.exe", "viewer/a.dll", ".DS_Store", "notes.txt"):
        (tmp_path / name).write_bytes(b"MZ")
    opened = open_paths([tmp_path])
    reasons = f.reasons(opened)
    assert reasons.pop("notes.txt") == "is text, not an image"
    assert reasons == {
        ".DS_Store": "is a file that the operating system left",
        "sr": "is a structured report",
        "pr": "is a presentation state",
        **dict.fromkeys(
            ("logo.png", "preview.jpg", "run.exe", "a.dll"), "is part of a viewer program"
        ),
    }
    mri, loose = opened.studies
    assert mri.series[0].files == tuple(map(str, images))
    assert (mri.clips, loose.patient, loose.clips[0].file) == ((), Patient(), str(frame))


@pytest.mark.parametrize(
    "other",
    [
        {"PatientID": "42"},
        {"PatientName": "Test^B"},
        {"StudyDate": "20240306"},
        {"StudyInstanceUID": "2.25.8"},
    ],
)
def test_two_patients_or_dates_are_never_mixed(tmp_path, other):
    shared = T2 | {"SeriesInstanceUID": "2.25.7"}
    f.write(tmp_path, f.slices(1, **shared), f.slices(2, **shared | other))
    first, second = open_paths([tmp_path]).studies
    assert first.key != second.key
    assert_holds(*first.series, 1)
    assert_holds(*second.series, 2)


def test_one_examination_is_one_study_wherever_its_files_lie(tmp_path):
    images = f.slices(**T2)
    images[0].PatientName = "TEST^A^^^"
    f.write(tmp_path / "a", images[:2])
    f.write(tmp_path / "b", images[2:])
    (study,) = open_paths([tmp_path / "a", f.zipped(tmp_path / "b.zip", tmp_path / "b")]).studies
    assert_holds(*study.series)


def keys(path):
    (study,) = open_paths([path]).studies
    return study.key, sorted(one.key for one in study.series + study.offered + study.clips)


@pytest.mark.parametrize("kind", ["dicom", "volumes", "stills"])
def test_keys_are_the_same_from_any_path(tmp_path, kind):
    here = tmp_path / "here"
    if kind == "dicom":
        f.write(here, f.slices(**T2), f.diffusion([(0.0, 90), (800.0, 30)]))
    elif kind == "volumes":
        f.write_volume(here / "t2.nii.gz")
    else:
        still(here / "1.png")
    packed = f.zipped(tmp_path / "download", here)
    assert keys(here) == keys(shutil.copytree(here, tmp_path / "there")) == keys(packed)


def test_equal_names_do_not_make_two_patients_one(tmp_path):
    values = OBLIQUE.values()
    f.write_volume(tmp_path / "a" / "t2.nii", values)
    values[2, 5, 5] += 1
    f.write_volume(tmp_path / "b" / "t2.nii", values)
    for path in (tmp_path, f.zipped(tmp_path.with_suffix(".zip"), tmp_path)):
        a, b = open_paths([path]).studies
        assert a.key != b.key
        assert (a.source[-1], b.source[-1]) == ("a", "b")


def test_a_mask_or_a_frame_added_later_keeps_the_studys_key(tmp_path):
    f.write_volume(tmp_path / "c1_002_t2.nii.gz")
    before, _ = keys(tmp_path)
    f.write_volume(tmp_path / "c1_002_tumours.nii.gz", 0)
    still(tmp_path / "frame.png")
    (study,) = open_paths([tmp_path]).studies
    assert study.key == before
    assert [one.role for one in study.series] == [Role.T2, Role.OTHER]


def test_files_named_together_are_one_study(tmp_path):
    named = [f.write_volume(tmp_path / "a" / "t2.nii"), still(tmp_path / "b" / "frame.png")]
    (study,) = open_paths(named).studies
    assert (len(study.series), len(study.clips), study.source) == (1, 1, str(tmp_path))


def test_two_volumes_of_one_role_are_not_guessed_between(tmp_path):
    for value, name in enumerate(("a_t2.nii", "b_t2.nii", "dwi_b800.nii")):
        f.write_volume(tmp_path / name, value)
    (study,) = open_paths([tmp_path]).studies
    assert list(study.chosen) == [Role.DWI]
    assert "One of 2 T2 volumes, so none is chosen" in study.series[0].notes[0]


def test_only_frames_that_are_named_join_a_patient(tmp_path):
    f.write(tmp_path / "mri", f.slices(**T2))
    frames = [still(tmp_path / "one.png", 1), still(tmp_path / "frames" / "two.png", 2).parent]
    assert len(open_paths([tmp_path / "mri", *frames]).studies) == 3
    (study,) = open_one([tmp_path / "mri", *frames]).studies
    assert (study.patient.id, len(study.series), len(study.clips)) == ("0042", 1, 2)
    with pytest.raises(InputError, match="holds 3 studies"):
        open_one([tmp_path])
    still(tmp_path / "frames" / "another patient" / "three.png", 3)
    with pytest.raises(InputError, match="holds 3 studies"):
        open_one([tmp_path / "mri", tmp_path / "frames"])


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_volume_keeps_its_own_grid(tmp_path, suffix):
    written = f.write_volume(tmp_path / "in" / f"adc{suffix}", OBLIQUE.values() / 250)
    written.rename(written.with_name(f"Vessie é {written.name.upper()}"))
    for path in (written.parent, f.zipped(tmp_path / "in.zip", written.parent)):
        adc = open_paths([path]).studies[0].chosen[Role.ADC]
        assert_holds(adc, OBLIQUE.values() * 4)
        np.testing.assert_allclose(adc.read(), OBLIQUE.values() * 4, rtol=1e-6)


def test_slices_run_along_a_volumes_thick_axis(tmp_path):
    block = f.Block(shape=(12, 10, 5), spacing=(1.25, 0.75, 3.5), axes=OBLIQUE.axes[[2, 0, 1]])
    series = open_paths([f.write_volume(tmp_path / "t2.nii", None, block)]).studies[0].chosen["T2"]
    assert series.grid.shape == (5, 12, 10)
    assert_holds(series, block=block)


def test_a_nifti_with_no_orientation_gets_no_laterality(tmp_path):
    path = f.write_volume(tmp_path / "t2.nii")
    data = bytearray(path.read_bytes())
    data[252:256] = bytes(4)
    path.write_bytes(data)
    assert not open_paths([path]).studies[0].series[0].calibrated


def test_a_4d_nifti_takes_its_b_values_from_beside_it(tmp_path):
    volumes = [OBLIQUE.values() * factor for factor in (8, 1, 4)]
    path = f.write_volume(tmp_path / "scan.nii.gz", np.stack(volumes))
    (tmp_path / "scan.bval").write_text("0 1000 1000\n")
    for opened in (open_paths([tmp_path]), open_paths([path])):
        (study,) = opened.studies
        assert [one.b_value for one in study.series] == [0, 1000, None]
        assert_holds(study.chosen[Role.DWI], OBLIQUE.values() * 2)
        assert_holds(study.chosen[Role.ADC], np.log(4) * 1000)
        assert not opened.skipped
    (tmp_path / "scan.bval").write_text("0 1000")
    opened = open_paths([tmp_path])
    assert f.reasons(opened) == {"scan.bval": "does not give one b-value for each of 3 volumes"}
    assert [one.part for one in opened.studies[0].series] == ["volume 1", "volume 2", "volume 3"]


def test_only_the_chosen_series_are_decoded(tmp_path, monkeypatch):
    chosen = f.write(tmp_path, f.slices(**T2))
    f.write(tmp_path, f.slices(**f.T1))
    decoded, stored = [], Encoding.stored
    monkeypatch.setattr(
        Encoding, "stored", lambda e, i: decoded.append(e.source.path) or stored(e, i)
    )
    t2, t1 = open_paths([tmp_path]).studies[0].series
    t2.read()
    t1.read_slice(3)
    assert decoded == [*map(str, chosen), t1.files[3]]


def test_a_file_replaced_after_opening_is_not_shown(tmp_path):
    paths = f.write(tmp_path, f.slices(**f.T1))
    (series,) = open_paths([tmp_path]).studies[0].series
    shutil.copy(paths[1], paths[0])
    os.utime(paths[0], (0, 0))
    with pytest.raises(InputError, match="has changed since it was opened"):
        series.read()


def test_opening_can_be_cancelled(tmp_path):
    f.write(tmp_path, f.slices(**T2))

    def progress(what, done, total):
        if (done, total) == (2, 5):
            raise Cancelled

    with pytest.raises(Cancelled):
        open_paths([tmp_path], progress)


def test_plain_dicom_opens_without_the_heavy_libraries(tmp_path):
    f.write(tmp_path, f.slices(**T2))
    script = (
        "import sys; from app.cli.main import main; main(['inspect', sys.argv[1]]); "
        "print({'pydicom', 'SimpleITK', 'PIL', 'cv2', 'torch', 'PySide6'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).endswith(b"set()\n")
