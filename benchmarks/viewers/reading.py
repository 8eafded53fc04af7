"""How both peers read their three series."""

import json
import sys
from pathlib import Path

import SimpleITK

from study.volume import Values


def read_series() -> list[tuple[Values, tuple[float, ...]]]:
    """Each one's voxels and spacing, from the list of files named on the command line."""
    images = [SimpleITK.ReadImage(files) for files in json.loads(Path(sys.argv[1]).read_text())]
    return [(SimpleITK.GetArrayFromImage(image), image.GetSpacing()[::-1]) for image in images]
