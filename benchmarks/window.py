"""The window at work, in a process that holds nothing left over from making its inputs."""

import subprocess
import sys

from benchmarks.inputs import Inputs

if __name__ == "__main__":
    inputs = Inputs(*sys.argv[1:])
    paths = (inputs.scratch / "report.pdf", inputs.study(), inputs.stacks(10))
    sys.exit(subprocess.call([sys.executable, "-m", "benchmarks.viewers.session", *paths]))
