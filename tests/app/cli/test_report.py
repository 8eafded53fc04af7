import os
import subprocess
import sys
from dataclasses import replace

from app.cli.inputs import predict_for_report
from app.cli.main import main
from app.report.letterhead import Letterhead, store_letterhead
from inference.engine import Engine
from study.findings import Findings, FrameNote
from study.reading import open_one
from study.store import database
from study.store.stored import Stored
from tests.networks import frame_weights, mri_weights
from tests.reports import RECORD, findings_of, page_texts, write_capture, write_mri


def test_without_a_display_it_reports_what_the_reader_stored(tmp_path):
    study = open_one([write_mri(tmp_path / "mri")]).studies[0]
    database.write({study.key: Stored(record=RECORD, findings=findings_of(study))})
    store_letterhead(Letterhead("Test Hospital"))
    weights = mri_weights(tmp_path / "weights")
    before = sorted((tmp_path / "mri").rglob("*"))
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "app.cli.main",
            "report",
            "mri",
            "-o",
            "a.pdf",
            "--weights",
            weights,
        ],
        env={name: value for name, value in os.environ.items() if name not in hidden},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "a.pdf\n"), done.stderr
    first = page_texts(tmp_path / "a.pdf")[0]
    for words in ("Test Hospital", "24.0 × 18.0 mm", "Fine fibrils.", "3.2 cm", "Research score"):
        assert words in first
    assert sorted((tmp_path / "mri").rglob("*")) == before


def test_a_frame_kept_between_the_sampled_ones_is_classified(tmp_path):
    still = open_one([write_capture(tmp_path / "a.png")]).studies[0]
    pixels = still.clips[0].read(0)
    video = replace(
        still.clips[0], read=lambda _: pixels, shape=(8, 200, 320), frames_per_second=10
    )
    kept = Findings(frames=(FrameNote(frame_key=f"{video.key}#3", kept=True),))
    engine = Engine("cpu", [frame_weights(tmp_path / "weights")])
    prediction = predict_for_report(engine, replace(still, clips=(video,)), RECORD, kept)
    assert [result.frame.index for result in prediction.frames] == [0, 5, 3]


def test_options_and_refusals(qapp, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_mri(tmp_path / "a")
    write_mri(tmp_path / "b", seed=2, PatientID="B")
    (tmp_path / "row.csv").write_text("T stage;Largest tumour (cm)\nTa;0,8\n")
    common = ["report", "a", f"--weights={mri_weights(tmp_path / 'weights')}", "--clinical=row.csv"]
    assert main([*common, "-o", "a.pdf", "--anonymous", "--without", "key-images"]) == 0
    text = " ".join(page_texts(tmp_path / "a.pdf"))
    assert "0.8 cm" in text and "67 years" in text
    assert "004711" not in text and "Key images" not in text
    assert main([*common, "-o", "a.pdf", "--dicom", "archive"]) == 0
    assert len(list((tmp_path / "archive").glob("heatmap-*.dcm"))) == 3

    written = (tmp_path / "a.pdf").read_bytes()
    capsys.readouterr()
    for words, cause in (
        (["b", "-o", "a.pdf"], "batch"),
        (["-o", "absent/a.pdf"], "folder does not exist"),
        (["-o", "a.pdf", "--logo", "row.csv"], "row.csv: not a readable"),
    ):
        assert main([*common, *words]) == 1
        assert cause in capsys.readouterr().err
    assert (tmp_path / "a.pdf").read_bytes() == written
