import ast
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import start
from app import system

PROJECT = tomllib.loads((start.ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]


def requirements(*extras):
    optional = PROJECT["project"]["optional-dependencies"]
    lines = PROJECT["project"]["dependencies"] + [line for e in extras for line in optional[e]]
    return {canonicalize_name(item.name): item for item in map(Requirement, lines)}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_whatever_is_imported_is_declared():
    owners = packages_distributions() | {"cv2": ["opencv-python-headless"]}
    plain, training = requirements("video"), requirements("video", "train")
    undeclared = [
        (file.name, module)
        for package in PACKAGES
        for file in (start.ROOT / package).rglob("*.py")
        for module in set(imported_by(file)) - {*PACKAGES, *sys.stdlib_module_names}
        if set(map(canonicalize_name, owners.get(module, []))).isdisjoint(
            training if {"training", "validation"} & set(file.parts) else plain
        )
    ]
    assert undeclared == []


def test_the_lock_pins_whatever_is_declared():
    lines = (start.ROOT / start.LOCK).read_text(encoding="utf-8").splitlines()
    pins = {pin.name: pin for pin in (Requirement(line) for line in lines if line[0] != "#")}
    for name, wanted in requirements("dev", "train", "video").items():
        (pin,) = pins[name].specifier
        assert pin.operator == "==" and pin.version in wanted.specifier


@pytest.mark.skipif(not shutil.which("apt-get"), reason="not Debian")
def test_where_installing_is_not_permitted_the_exact_command_is_printed(monkeypatch):
    monkeypatch.setattr(system, "X11", {"libabsent.so.0": "libabsent0"})
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr(start, "run", lambda *command: 1)
    with pytest.raises(SystemExit, match=r"sudo apt-get install -y .*libabsent0"):
        start.install_system_packages(for_tests=False)
