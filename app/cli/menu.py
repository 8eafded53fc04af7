"""`vesica menu`: an entry in the application menu of a Linux desktop."""

import re
import sys
from argparse import ArgumentParser, Namespace

from platformdirs import user_data_path

import resources
from app.files import make_folder, write_whole
from study.errors import InputError

_ENTRY = """\
[Desktop Entry]
Type=Application
Name=Vesica
GenericName=Bladder MRI and cystoscopy viewer
Exec={python} -P -m app.cli.main %F
Icon={icon}
Categories=Science;MedicalSoftware;
Keywords=DICOM;MRI;bladder;cystoscopy;
StartupWMClass=Vesica
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="take the entry out again")


def run(arguments: Namespace) -> int:
    if sys.platform != "linux":
        raise InputError("the menu entry", "it is for Linux desktops only")
    path = user_data_path() / "applications" / "vesica.desktop"
    if arguments.remove:
        path.unlink(missing_ok=True)
        return 0
    # A program's path is quoted once as an argument and once more as a value.
    quoted = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("%", "%%")
    python, icon = (
        text.replace("\\", "\\\\")
        for text in (f'"{quoted}"', str(resources.FOLDER / "icons" / "vesica.svg"))
    )
    make_folder(path.parent)
    write_whole(path, _ENTRY.format(python=python, icon=icon).encode(errors="surrogateescape"))
    print(f"Menu entry: {path}")
    return 0
