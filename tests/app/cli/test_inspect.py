import json

import pytest
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import RLELossless

from app.cli.main import main
from tests.study.reading import files as f


def inspect(capsys, *paths):
    assert main(["inspect", "--json", *map(str, paths)]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_has_the_documented_keys(tmp_path, capsys):
    f.write(tmp_path / "mri", f.diffusion([(0.0, 90), (800.0, 20)], SeriesDescription="trace"))
    Image.new("RGB", (30, 20), (90, 60, 30)).save(tmp_path / "frame.png")
    (tmp_path / "notes.txt").write_text("none")
    listing = inspect(capsys, tmp_path)
    loose, mri = listing["studies"]
    assert (mri["source"], mri["patient_id"]) == (str(tmp_path / "mri"), "0042")
    assert mri["patient_name"] == "Test^A"
    expected = {
        "description": "trace",
        "role": "DWI",
        "plane": "axial",
        "b_value": 800,
        "chosen": True,
        "shape": [5, 12, 10],
        "spacing_mm": [3.5, 1.25, 0.75],
        "mean": 20,
        "notes": [],
    }
    assert mri["series"][1].items() >= expected.items()
    assert [one["chosen"] for one in mri["series"]] == [False, True, True]
    assert mri["series"][2]["mean"] == pytest.approx(1880.097)
    assert [(one["role"], one["mean"]) for one in loose["series"]] == [("endoscopy", 60)]
    assert listing["skipped"] == [
        {"path": str(tmp_path / "notes.txt"), "reason": "is text, not an image"}
    ]


def test_an_undecodable_file_of_any_series_is_named(tmp_path, capsys):
    images = f.slices(7, **f.T1)
    images[2].compress(RLELossless)
    images[2].PixelData = encapsulate([bytes(80)])
    paths = f.write(tmp_path, images)
    listing = inspect(capsys, tmp_path)
    (series,) = listing["studies"][0]["series"]
    assert (series["shape"][0], series["mean"]) == (4, 7)
    assert "Gap" in series["notes"][0]
    assert [one["path"] for one in listing["skipped"]] == [str(paths[2])]


def test_the_table_gives_the_reason_for_each_role(tmp_path, capsys):
    f.write(tmp_path, f.slices(**f.T2, SeriesDescription="pelvis {0}"))
    assert main(["inspect", str(tmp_path)]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[2:4] == [
        "* T2 axial 5 x 12 x 10 3.5 x 1.25 x 0.75 399.5 pelvis {0}",
        "It is T2-weighted (TR 4500 ms, TE 100 ms)",
    ]


def test_unusable_input_is_one_line_and_status_1(tmp_path, capsys):
    assert main(["inspect", str(tmp_path)]) == 1
    assert capsys.readouterr() == ("", f"vesica: {tmp_path}: holds no files\n")
