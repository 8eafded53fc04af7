"""Heatmaps as files: NIfTI on each series' own grid, and PNG over each frame."""

import gzip
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from app.files import file_name, write_whole
from app.report.pictures import HEAT
from inference.results import Prediction
from study.progress import Progress
from study.series import Study
from study.volume import Volume
from viewer.colours import blend_frame

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


def write_heatmaps(
    study: Study, prediction: Prediction, folder: Path, progress: Progress
) -> list[Path]:
    """Each name starts with the study's, so that one folder can take many studies."""
    prefix = file_name(study.patient.id, study.key[:8])
    written = []
    for role, sequence in prediction.mri.sequences.items() if prediction.mri else ():
        for kind, heatmap in sequence.heatmaps.items():
            written.append(folder / f"{prefix}_{role}_{kind}.nii.gz")
            write_whole(written[-1], _nifti(heatmap.volume))
    for done, result in enumerate(prediction.frames):
        progress("Writing heatmaps", done, len(prediction.frames))
        if result.heatmap is None or result.field_of_view is None:
            continue
        pixels = blend_frame(result.frame.read(), result.heatmap, result.field_of_view, HEAT)
        content = BytesIO()
        Image.fromarray(pixels).save(content, "PNG", compress_level=1)
        name = file_name(str(done + 1), Path(result.frame.clip.file).stem)
        written.append(folder / f"{prefix}_{name}_gradcam.png")
        write_whole(written[-1], content.getvalue())
    return written


def _nifti(volume: Volume) -> bytes:
    from nibabel import Nifti1Image

    values, grid = volume.values, volume.grid
    if grid.uneven_slices:
        # NIfTI knows only even steps, so each step takes the nearest slice.
        steps = np.arange(round(grid.slice_steps[-1]) + 1)
        values = values[np.abs(steps[:, None] - grid.slice_steps).argmin(axis=1)]
    affine = _LPS_TO_RAS @ grid.affine[:, [2, 1, 0, 3]]
    image = Nifti1Image(values.T, affine)
    image.set_qform(affine, code="scanner")
    image.set_sform(affine, code="scanner")
    image.header.set_xyzt_units("mm")
    return gzip.compress(image.to_bytes(), compresslevel=1, mtime=0)
