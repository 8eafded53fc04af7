import os
import shutil

import pytest
from PIL import Image

from study.reading import open_paths
from study.reading.sources import Source
from study.reading.worklist import scan_folder
from tests.study.reading import files as f
from tests.study.reading.files import T2


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "cohort"
    f.write(root / "a" / "1", f.slices(**T2, PatientID="A", PatientBirthDate="19500101"))
    f.write(root / "a" / "2", f.diffusion([(0.0, 9), (800.0, 3)], PatientID="A"))
    f.write(root, f.slices(**T2, PatientID="B"), f.slices(900, **f.ADC, PatientID="C"))
    f.write(tmp_path / "d", f.slices(**f.T1, PatientID="D"))
    f.zipped(root / "d.zip", tmp_path / "d")
    f.write_volume(root / "e" / "t2.nii.gz")
    (root / "broken.zip").write_text("no")
    return root


def rows(root, cache=None, skipped=None):
    return list({one.row: one for one in scan_folder(root, cache, skipped=skipped)}.values())


def test_each_study_is_listed_with_the_paths_that_open_it(root):
    skipped = []
    listed = rows(root, skipped=skipped)
    assert {one.patient.id: sorted(one.roles) for one in listed} == {
        "A": ["DWI", "T2"],
        "B": ["T2"],
        "C": ["ADC"],
        "D": ["other"],
        "": ["T2"],
    }
    whole = {study.key: study for study in open_paths([root]).studies}
    for one in listed:
        (study,) = open_paths(one.paths).studies
        assert (study.key, study.source, study.examined) == (one.key, one.source, one.examined)
        assert [s.files for s in study.series] == [s.files for s in whole[one.key].series]
    assert [one.path for one in skipped] == [str(root / "broken.zip")]


@pytest.mark.parametrize("zipped", [False, True])
def test_the_logos_of_a_discs_viewer_are_no_study(tmp_path, zipped):
    disc = tmp_path / "disc"
    f.write(disc / "DICOM", f.slices(**T2, PatientID="A"))
    for shade, folder in enumerate(("BIN/icons", "Cystoscopy", "IHE_PDI")):
        (disc / folder).mkdir(parents=True)
        Image.new("RGB", (30, 20), (shade, 60, 40)).save(disc / folder / "1.png")
    for program in ("run.exe", "BIN/a.dll"):
        (disc / program).write_bytes(b"MZ")
    if zipped:
        (tmp_path / "root").mkdir()
        f.zipped(tmp_path / "root" / "disc.zip", disc)
    for _ in ("read", "remembered"):
        mri, frames = rows(tmp_path / ("root" if zipped else "disc"), tmp_path / "cache")
        assert mri.patient.id == "A" and frames.source.endswith("Cystoscopy")


def test_a_listed_folder_opens_although_one_of_its_volumes_is_truncated(tmp_path):
    f.write_volume(tmp_path / "adc.nii")
    t2 = f.write_volume(tmp_path / "t2.nii")
    t2.write_bytes(t2.read_bytes()[:-100])
    (listing,) = rows(tmp_path)
    opened = open_paths(listing.paths)
    assert [(study.key, [*study.chosen]) for study in opened.studies] == [(listing.key, ["ADC"])]
    assert [one.path for one in opened.skipped] == [str(t2)]


def test_two_folders_of_the_same_volumes_are_two_rows(root):
    shutil.copytree(root / "e", root / "f")
    assert [one.source[-1] for one in rows(root) if one.loose] == ["e", "f"]


def test_a_folder_seen_before_is_not_read_again(root, tmp_path, monkeypatch):
    first = rows(root, tmp_path / "cache")
    monkeypatch.delattr(Source, "open")
    skipped = []
    assert rows(root, tmp_path / "cache", skipped) == first
    assert len(skipped) == 1
    if os.name == "posix":
        assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o600


def test_the_cache_follows_the_folder(root, tmp_path):
    cache = tmp_path / "cache"
    rows(root, cache)
    (root / "d.zip").unlink()
    f.write(root / "a" / "1", f.slices(900, **f.ADC, PatientID="A"))
    assert rows(root, cache) == rows(root)
    assert "d.zip" not in cache.read_text()
    cache.write_text("{damaged")
    assert rows(root, cache) == rows(root)
