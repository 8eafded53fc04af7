"""Picks the command and turns its faults into an exit status. Loads only the command that runs."""

import io
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module

from app import VERSION
from app.cli.messages import say
from study.errors import InputError

COMMANDS = {
    "demo": "open the window on a simulated study and run the prediction",
    "inspect": "list what was found and what was skipped",
    "predict": "run the networks and the risk tables",
    "report": "write the PDF report of one study",
    "batch": "write a report for each study of a cohort, and one table of results",
    "train": "train, cross-validate and calibrate a network on your own cases",
    "evaluate": "measure weights on labelled cases",
    "menu": "add Vesica to the desktop's application menu (Linux)",
    "rebuild": "make the bundled weights anew from the public data sets",
    "doctor": "check this installation and say how to mend it",
}


def main(argv: Sequence[str] | None = None) -> int:
    # numpy's matrices are small here, and its threads would only fight torch's for the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if words and words[0] in COMMANDS:
        name = words.pop(0)
        parser = ArgumentParser(
            prog=f"vesica {name}", description=f"vesica {name}: {COMMANDS[name]}"
        )
    else:
        name, parser = "open", _window_parser()
    command = import_module(f"app.cli.{name}")
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words)
    try:
        status: int = command.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        say(f"vesica: {error}")
        return 1
    except KeyboardInterrupt:
        say("vesica: interrupted")
        return 130
    except BrokenPipeError:
        # Python flushes once more on exit, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _window_parser() -> ArgumentParser:
    listed = "\n".join(f"  {name:10}{does}" for name, does in COMMANDS.items())
    parser = ArgumentParser(
        prog="vesica",
        usage="vesica [options] [PATH ...]\n       vesica COMMAND [options]",
        description="A viewer for bladder MRI and cystoscopy. Without a command, opens the window.",
        epilog=f"commands (vesica COMMAND --help says more):\n{listed}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"vesica {VERSION}")
    return parser


if __name__ == "__main__":
    sys.exit(main())
