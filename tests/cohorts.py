"""Small cohorts on disk, whose labels a tiny network can learn in a few steps."""

import numpy as np
import SimpleITK as sitk
from PIL import Image

from study.simulation.cystoscopy import simulate_frame


def write_volume(path, values, spacing=(8.0, 8.0, 12.0)):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = sitk.GetImageFromArray(values.astype(np.float32))
    image.SetSpacing([float(step) for step in spacing])
    sitk.WriteImage(image, path)


def write_study(folder, seed, *, bright=False, names=("t2",)):
    """Noise on a ramp, with a bright block in it or without."""
    for name in names:
        values = np.random.default_rng(seed).uniform(0, 100, (5, 20, 20))
        values[:, :2] += 1000
        values[:, 7:16, 6:15] += 900 * bright
        write_volume(folder / f"{name}.nii", values)
    return folder


def write_lines(path, *lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def mri_cohort(folder, patients, *, first=0, telling=True):
    """Every other patient has a recurrence, which shows only if the images are `telling`."""
    lines = ["patient_id,study,recurrence,age,sex"]
    for number in range(first, first + patients):
        write_study(folder / f"s{number}", number, bright=telling and number % 2)
        age, sex = 50 + number // 2 % 25, "mf"[number // 2 % 2]
        lines.append(f"P{number},s{number},{number % 2},{age},{sex}")
    return write_lines(folder / "cohort.csv", *lines)


def write_frame(path, seed, *, tumour=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(simulate_frame(seed, tumour=tumour, size=140)).save(path)
    return path


def frame_cohort(folder, patients):
    """Each patient has a frame of cancer and one without."""
    lines = ["file,label,patient_id"]
    for number in range(2 * patients):
        write_frame(folder / f"{number}.png", number, tumour=not number % 2)
        lines.append(f"{number}.png,{('HGC', 'NST', 'LGC', 'NTL')[number % 4]},P{number // 2}")
    return write_lines(folder / "frames.csv", *lines)
