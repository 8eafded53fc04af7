"""Installs Vesica into .venv beside this file, then opens the demo or runs the tests.

python3 start.py           install and open the demo
python3 start.py test      install and run the checks and the tests
python3 start.py install   install only
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(PROGRAMS / "python")
LOCK = "requirements.lock"

CHECKS = (
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports"],
    ["pytest"],
)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", nargs="?", choices=("demo", "test", "install"), default="demo")
    task = parser.parse_args().task
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be asked to run this file
        sys.exit(f"Vesica needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    install_system_packages(for_tests=task == "test")
    install_python_packages(["dev", "train"] if task == "test" else [])
    if task == "test":
        failed = [" ".join(check) for check in CHECKS if run(PROGRAMS / check[0], *check[1:])]
        sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
    if sys.platform == "linux":
        run(PROGRAMS / "vesica", "menu")
    print(f"Installed. From now on, start Vesica with {PROGRAMS / 'vesica'}", flush=True)
    return run(PROGRAMS / "vesica", "demo") if task == "demo" else 0


def install_system_packages(for_tests: bool) -> None:
    from app import system

    needed = system.missing_libraries(system.DRAWING | system.X11)
    if sys.platform == "linux" and not Path(sysconfig.get_path("stdlib"), "ensurepip").is_dir():
        needed.append(f"python3.{sys.version_info.minor}-venv")
    wanted = system.missing_fonts()
    if for_tests and sys.platform == "linux" and not shutil.which("Xvfb"):
        wanted += ["xvfb", "libgl1-mesa-dri"]
    if not needed + wanted or apt_install(needed + wanted):
        return
    command = system.install_advice(needed + wanted)
    advice = f"System packages are missing. To add them:\n\n    {command}\n"
    if needed:
        sys.exit(f"{advice}\nThen run this again.")
    print(advice, file=sys.stderr)


def apt_install(packages: list[str]) -> bool:
    """Only as root, or where sudo is allowed; it asks for a password only on a terminal."""
    if not shutil.which("apt-get"):
        return False
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid():
        if not shutil.which("sudo"):
            return False
        command = ["sudo", *([] if sys.stdin.isatty() else ["--non-interactive"]), *command]
    print("Installing system packages:", *packages, flush=True)
    run(*command, "update")
    return not run(*command, "install", "-y", "--no-install-recommends", *packages)


def install_python_packages(extras: list[str]) -> None:
    inputs = (ROOT / LOCK).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(inputs).hexdigest()[:16]
    stamp = ENVIRONMENT / "-".join(["installed", digest, *extras])
    if any(ENVIRONMENT.glob(f"{stamp.name}*")):
        return
    if not shutil.which("pip", path=PROGRAMS) and run(sys.executable, "-m", "venv", ENVIRONMENT):
        sys.exit(f"Could not make the environment {ENVIRONMENT}.")
    print("Installing Python packages, several GB the first time.", flush=True)
    project = f".[{','.join(extras)}]" if extras else "."
    if run(PYTHON, "-m", "pip", "install", "--constraint", LOCK, "--editable", project):
        sys.exit("Could not install the Python packages; pip gives the cause above.")
    for outdated in ENVIRONMENT.glob("installed-*"):
        outdated.unlink()
    stamp.touch()


def run(*command: "str | Path") -> int:
    return subprocess.run(command, cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
