"""Video files and video wrapped in DICOM, decoded by OpenCV's FFmpeg as frames are needed."""

import bisect
import io
import itertools
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from study.reading import limits
from study.reading.isolation import isolated
from study.reading.limits import Unreadable
from study.reading.sources import Source, blaming
from study.series import Clip, SourceImage
from study.volume import Rgb

_USUAL_RATE = 25.0
_FASTER_TO_DECODE_THAN_SEEK = 48
_OPEN_AT_ONCE = 3


@dataclass(frozen=True)
class Video:
    source: Source
    spans: tuple[tuple[int, int], ...]
    """The start and length of each piece of the stream in the file."""


def read_video(
    video: Video,
    key: str,
    frames: int | None = None,
    rate: float | None = None,
    source_image: SourceImage | None = None,
) -> Clip:
    """`frames` and `rate` are what a DICOM header says, which a bare stream does not."""
    shape, found_rate = isolated(_probe, video, frames)

    def read(index: int) -> Rgb:
        with blaming(video.source.path):
            return isolated(_decode, video, index)

    return Clip(
        key=key,
        file=video.source.path,
        read=read,
        shape=shape,
        frames_per_second=rate or found_rate,
        source_image=source_image,
        save=video.source.save,
    )


class _Stream(io.RawIOBase):
    """The pieces as one file."""

    def __init__(self, video: Video) -> None:
        source = video.source
        packed = source.members and source.size <= limits.BYTES_IN_MEMORY
        self._file = io.BytesIO(source.read(0, source.size)) if packed else source.open()
        self._spans = video.spans
        self._ends = list(itertools.accumulate(length for _, length in video.spans))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._ends[-1])[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        piece = bisect.bisect(self._ends, self._position)
        if piece == len(self._ends):
            return 0
        left = self._ends[piece] - self._position
        self._file.seek(sum(self._spans[piece]) - left)
        data = self._file.read(min(left, len(buffer)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class _Cursor:
    """An open video and the frame that comes next."""

    def __init__(self, video: Video) -> None:
        # A container can refer to other files or to addresses; none is followed.
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "protocol_whitelist;none"
        try:
            import cv2
        except ImportError as error:
            raise Unreadable("is a video: install opencv-python-headless to play it") from error

        self._stream = io.BufferedReader(_Stream(video))
        head = self._stream.peek(12)
        # Only a container with an index seeks to the very frame.
        self._indexed = head[:4] in (b"RIFF", b"\x1aE\xdf\xa3") or head[4:8].isalpha()
        self.capture = cv2.VideoCapture(self._stream, cv2.CAP_FFMPEG, [])
        if not self.capture.isOpened():
            raise Unreadable("is a damaged video, or one in an unknown encoding")
        self.video, self.next = video, 0

    def cost(self, index: int) -> float:
        ahead = index - self.next if index >= self.next else math.inf
        return min(ahead, _FASTER_TO_DECODE_THAN_SEEK) if self._indexed else ahead

    def grab(self, index: int) -> bool:
        import cv2

        if self._indexed and self.cost(index) == _FASTER_TO_DECODE_THAN_SEEK:
            self.capture.set(cv2.CAP_PROP_POS_FRAMES, index)
            self.next = index
        while self.next <= index:
            if not self.capture.grab():
                return False
            self.next += 1
        return True

    def picture(self) -> Rgb:
        import cv2

        return np.asarray(cv2.cvtColor(self.capture.retrieve()[1], cv2.COLOR_BGR2RGB), np.uint8)


_cursors: list[_Cursor] = []


def _decode(video: Video, index: int) -> Rgb:
    usable = [c for c in _cursors if c.video == video and c.cost(index) < math.inf]
    cursor = min(usable, key=lambda c: c.cost(index)) if usable else _Cursor(video)
    _cursors[:] = [c for c in _cursors if c is not cursor][1 - _OPEN_AT_ONCE :]
    if not cursor.grab(index):
        raise Unreadable(f"frame {index + 1} of the video cannot be decoded")
    _cursors.append(cursor)
    return cursor.picture()


def _probe(video: Video, declared: int | None) -> tuple[tuple[int, int, int], float]:
    cursor = _Cursor(video)
    import cv2

    get = cursor.capture.get
    size = int(get(cv2.CAP_PROP_FRAME_HEIGHT)), int(get(cv2.CAP_PROP_FRAME_WIDTH))
    frames = declared or max(1, int(get(cv2.CAP_PROP_FRAME_COUNT)))
    limits.check_size(frames, *size, video=True)
    rate = get(cv2.CAP_PROP_FPS)
    if not cursor.grab(0):
        raise Unreadable("is a video with no frame that can be decoded")
    rows, columns, _ = cursor.picture().shape
    if not declared and frames > 1 and not cursor.grab(frames - 1):
        # A recording that was cut off promises more frames than it has.
        cursor = _Cursor(video)
        frames = next(index for index in itertools.count() if not cursor.grab(index))
    return (frames, rows, columns), rate if 0 < rate < 1000 else _USUAL_RATE
