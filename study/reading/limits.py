"""How much is opened at once, and the refusal of anything more."""

import math

MEGABYTE = 2**20

FILES = 100_000
PIXELS_A_FRAME = 40_000_000
FRAMES_A_FILE = 20_000
FRAMES_A_VIDEO = 1_000_000
VOXELS = 500_000_000
"""In one file or one stack."""
HEADER_BYTES = 128 * MEGABYTE
HEADER_ELEMENTS = 2_000_000
BYTES_IN_MEMORY = 256 * MEGABYTE
"""For what can only be read whole: a still, a deflated file, the archives inside an archive."""
UNPACKED_FILE_BYTES = 4096 * MEGABYTE
UNPACKED_ARCHIVE_BYTES = 32768 * MEGABYTE
ARCHIVE_DEPTH = 3
DECODER_SECONDS = 60


class Unreadable(Exception):
    """Why a file cannot be used. Whoever knows which file it is adds its name."""


def over(limit: int, what: str) -> Unreadable:
    return Unreadable(f"has more than the limit of {limit:,} {what}")


def refuse_over(limit: int, amount: int, what: str) -> None:
    if amount > limit:
        raise over(limit, what)


def check_size(frames: int, rows: int, columns: int, *, video: bool = False) -> None:
    if min(frames, rows, columns) < 1:
        raise Unreadable("its image has no size")
    refuse_over(PIXELS_A_FRAME, rows * columns, "pixels a frame")
    refuse_over(FRAMES_A_VIDEO if video else FRAMES_A_FILE, frames, "frames")
    if not video:
        refuse_over(VOXELS, math.prod((frames, rows, columns)), "voxels")
