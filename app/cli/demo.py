"""`vesica demo`: the window on a simulated study."""

from argparse import ArgumentParser, Namespace

from app.cli.options import add_network_options


def add_arguments(parser: ArgumentParser) -> None:
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from app.window import launch

    return launch.run([], demo=True, device=arguments.device, weights=arguments.weights)
