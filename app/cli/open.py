"""`vesica [PATH...]`: the window."""

from argparse import ArgumentParser, Namespace

from app.cli.options import add_network_options, add_paths
from app.system import require_qt
from study.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add_paths(parser, nargs="*")
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    for path in arguments.paths:
        if not path.exists():
            raise InputError(path, "no such file, folder or command (vesica --help lists commands)")
    require_qt(window=True)
    from app.window import launch

    return launch.run(arguments.paths, device=arguments.device, weights=arguments.weights)
