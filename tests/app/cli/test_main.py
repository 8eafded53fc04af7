import shlex
import subprocess
import sys

import pytest

from app.cli.main import COMMANDS, main


def test_help_loads_neither_torch_nor_qt():
    script = f"""
import contextlib, sys
from app.cli.main import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {{"torch", "PySide6"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("usage: vesica") == len(COMMANDS) + 1


@pytest.mark.parametrize(
    "words",
    ["predict", "predict a --device tpu", "report a", "report a -o a.dcm", "batch a", "--nonsense"],
)
def test_wrong_usage_exits_with_2(words):
    with pytest.raises(SystemExit) as exit:
        main(words.split())
    assert exit.value.code == 2


def test_paths_and_demo_open_the_window(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("app.window.launch.run", lambda *a, **k: calls.append((*a, k)) or 0)
    assert main([str(tmp_path), "--device", "cpu"]) == main(["demo"]) == 0
    assert calls == [
        ([tmp_path], {"device": "cpu", "weights": []}),
        ([], {"demo": True, "device": "auto", "weights": []}),
    ]


def test_a_mistyped_command_opens_no_window(capsys):
    assert main(["predcit\nx"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("vesica: predcit x: no such file, folder or command")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_what_would_abort_qt_is_one_line(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main(["demo"]) == 1
    assert "there is no display" in capsys.readouterr().err
    monkeypatch.setattr("app.system.DRAWING", {"libabsent.so.0": "libabsent0"})
    assert main(["report", "a", "-o", "a.pdf"]) == 1
    assert capsys.readouterr().err.endswith(" libabsent0\n")


@pytest.mark.skipif(sys.platform != "linux", reason="the entry is for Linux")
def test_the_menu_entry_starts_this_installation(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert main(["menu"]) == 0
    path = tmp_path / "applications" / "vesica.desktop"
    entry = dict(line.split("=", 1) for line in path.read_text().splitlines()[1:])
    command = shlex.split(entry["Exec"].replace("%F", "--version"))
    assert subprocess.check_output(command, cwd=tmp_path, text=True).startswith("vesica ")
    assert "<svg" in (tmp_path / entry["Icon"]).read_text()
    assert main(["menu", "--remove"]) == 0 and not path.exists()
