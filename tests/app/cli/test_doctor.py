from app.cli import doctor
from app.cli.main import main
from tests.networks import frame_weights, mri_weights


def test_doctor_names_each_fault_with_its_remedy(tmp_path, monkeypatch, capsys):
    decoders = (("Sound", "json", "sound-package"), ("Broken", "absent_module", "broken-package"))
    monkeypatch.setattr(doctor, "_DECODERS", decoders)
    monkeypatch.setattr(doctor, "_START_OPENGL", "import os; os._exit(3)")
    weights = [mri_weights(tmp_path / "mri"), frame_weights(tmp_path / "frames")]
    words = ["doctor", *(f"--weights={folder}" for folder in weights)]
    assert main(words) == 0
    said = " ".join(capsys.readouterr().out.split())
    for line in ("ok Window", "ok Sound", "ok Weights", "limited OpenGL", "no-deps broken-package"):
        assert line in said

    (weights[1] / "weights.safetensors").write_bytes(b"cut")
    assert main(words) == 1
    said = capsys.readouterr()
    assert "weights are damaged" in said.out and said.err.endswith("failed: Weights\n")
