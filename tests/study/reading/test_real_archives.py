"""The public archives, against their documented reading and against other readers."""

import zipfile

import numpy as np
import pydicom
import pytest

from study.reading import open_paths
from study.reading.dicom import tags
from study.reading.dicom.header import read_header
from study.series import Role
from tests.real_data import DATA, needs_real_data
from tests.study.reading import files as f

pytestmark = needs_real_data

PELVIS = {("DWI", b) for b in (50, 400, 800, 1000)} | {("ADC", None), ("T2", None), ("other", None)}
STACKS = {
    "vendors/ge-dwi": {("DWI", 0), ("DWI", 1000)},
    "vendors/philips-dwi": {("DWI", 0), ("DWI", 1000)},
    "vendors/uih-grid": {("DWI", 0), ("DWI", 930)},
    "vendors/siemens-mosaic": {("DWI", 0), ("DWI", 2000)},
    "vendors/siemens-xa30-enhanced": {("ADC", None), ("DWI", 0), ("DWI", 2500)},
    "vendors/ice-water-phantom": {("ADC", None), *(("DWI", b) for b in range(0, 2001, 500))},
    "vendors/ge-pelvis-adc": {("ADC", None)},
    "pelvis-dicom/ProstateX-0001": PELVIS,
    "pelvis-dicom/ProstateX-0002": PELVIS,
}


def opened(name):
    (study,) = open_paths([DATA / f"{name}.zip"]).studies
    return study


def stored(study):
    return [one for one in study.series if one.description != "Computed ADC"]


def unpacked(name, folder):
    with zipfile.ZipFile(DATA / f"{name}.zip") as archive:
        archive.extractall(folder)
    return sorted(folder.rglob("*.dcm"))


@pytest.mark.parametrize("name", STACKS)
def test_roles_and_b_values(name):
    assert {(one.role, one.b_value) for one in stored(opened(name))} == STACKS[name]


def test_the_later_t2_and_the_acquired_b_800_are_chosen():
    chosen = opened("pelvis-dicom/ProstateX-0001").chosen
    assert [one.source_images[0].header().SeriesNumber for one in chosen.values()] == [8, 10, 7]
    assert chosen[Role.DWI].b_value == 800


@pytest.mark.parametrize("name", [n for n in STACKS if "ge-pelvis" not in n and "0001" not in n])
def test_roles_hold_without_descriptions(name, tmp_path):
    before = opened(name)
    for path in unpacked(name, tmp_path):
        data = path.read_bytes()
        start = data.index(b"\x08\0\x3e\x10LO") + 8
        length = int.from_bytes(data[start - 2 : start], "little")
        path.write_bytes(data[:start] + b" " * length + data[start + length :])
    (after,) = open_paths([tmp_path]).studies
    assert all(one.description.startswith("Series") for one in stored(after))
    assert [(s.key, s.role, s.computed) for s in after.series] == [
        (s.key, s.role, s.computed) for s in before.series
    ]
    assert [s.key for s in after.chosen.values()] == [s.key for s in before.chosen.values()]


def test_ice_water_diffuses_as_it_should():
    study = opened("vendors/ice-water-phantom")
    centre = np.s_[11:14, 60:68, 60:68]
    assert study.offered[0].read()[centre].mean() == pytest.approx(1109, rel=0.02)
    assert study.chosen[Role.ADC].read()[centre].mean() == pytest.approx(1120, rel=0.005)


def test_an_adc_map_that_is_mostly_near_zero_keeps_its_unit():
    assert opened("vendors/ge-pelvis-adc").chosen[Role.ADC].read().max() == 1845


@pytest.mark.parametrize("name", STACKS)
def test_every_voxel_lies_where_dcm2niix_puts_it(name, tmp_path):
    import SimpleITK

    unpacked(name, tmp_path / "in")
    f.tool("dcm2niix", "-p", "n", "-b", "n", "-f", "%s", "-o", tmp_path, tmp_path / "in")
    compared = 0
    for series in stored(opened(name)):
        if series.barred == "a localiser":
            continue
        index = np.random.default_rng(0).integers(series.grid.shape, size=(3000, 3))
        ours, matches = series.read()[tuple(index.T)], []
        for path in tmp_path.glob("*.nii"):
            image = SimpleITK.ReadImage(str(path))
            rank = image.GetDimension()
            axes = (np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing())[:3, :3]
            theirs = (series.grid.to_patient(index) - image.GetOrigin()[:3]) @ np.linalg.inv(axes).T
            whole = np.rint(theirs).astype(int)
            inside = whole.min() >= 0 and (whole < image.GetSize()[:3]).all()
            if not inside or np.abs(theirs - whole).max() > 0.02:
                continue
            volumes = SimpleITK.GetArrayFromImage(image)[..., *whole.T[::-1]].reshape(
                -1, len(index)
            )
            if any("geometric mean" in note for note in series.notes):
                shell = np.abs(np.loadtxt(path.with_suffix(".bval")) - series.b_value) < 5
                volumes = [np.prod(volumes[shell].astype(float), axis=0) ** (1 / shell.sum())]
            matches += [np.allclose(ours, volume, rtol=1e-4) for volume in volumes]
        assert any(matches), series.label
        compared += 1
    assert compared


@pytest.mark.parametrize("name", [n for n in STACKS if "0001" not in n])
def test_values_are_those_of_highdicom(name, tmp_path):
    highdicom = pytest.importorskip("highdicom")
    unpacked(name, tmp_path)
    (study,) = open_paths([tmp_path]).studies
    for series in stored(study):
        images = [highdicom.imread(file) for file in series.files]
        frames = np.stack([image.get_frames() for image in images])
        if any("geometric mean" in note for note in series.notes):
            places = [str(image.get("ImagePositionPatient")) for image in images]
            groups = [frames[[place == one for one in places]] for place in set(places)]
            frames = [np.prod(group, axis=0) ** (1 / len(group)) for group in groups]
        assert series.read().sum(dtype=float) == pytest.approx(np.sum(frames), rel=1e-5)


@pytest.mark.parametrize("name", STACKS)
def test_headers_are_read_as_pydicom_reads_them(name, tmp_path):
    for path in unpacked(name, tmp_path)[::25]:
        with path.open("rb") as stream:
            ours = read_header(stream, stream.read(300), path.stat().st_size).elements
        theirs = pydicom.dcmread(path, stop_before_pixels=True)
        assert set(ours.found) == {*theirs.keys(), *theirs.file_meta.keys()}
        assert ours.numbers(tags.ORIENTATION) == tuple(theirs.get("ImageOrientationPatient", ()))
