"""`vesica demo`: the window on a simulated study."""

from argparse import ArgumentParser, Namespace

from app.cli.options import add_network_options
from app.system import require_qt


def add_arguments(parser: ArgumentParser) -> None:
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    require_qt(window=True)
    from app.window import launch

    return launch.run([], demo=True, device=arguments.device, weights=arguments.weights)
