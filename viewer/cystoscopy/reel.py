"""What the filmstrip lists, and how suspicious each entry is. There is no Qt."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

from study.findings import Findings
from study.series import Clip, Frame, Study
from viewer.overlays import FrameMark

Marks = Mapping[Frame, FrameMark]


@dataclass(frozen=True)
class Entry:
    frame: Frame
    whole_video: bool = False


def entries(study: Study | None, findings: Findings) -> list[Entry]:
    """Each still, and each video followed by the frames noted from it."""
    listed = []
    noted = [note.frame_key.rpartition("#") for note in findings.frames]
    for clip in study.clips if study else ():
        if clip.frames_per_second:
            listed.append(Entry(Frame(clip), whole_video=True))
            indices = sorted(int(index) for key, _, index in noted if key == clip.key)
        else:
            indices = list(range(clip.shape[0]))
        listed += [Entry(Frame(clip, index)) for index in indices]
    return listed


def most_suspicious(marks: Marks) -> dict[Clip, Frame]:
    scored = {frame: mark.cancer for frame, mark in marks.items() if mark.cancer is not None}
    return {frame.clip: frame for frame in sorted(scored, key=scored.__getitem__)}


def mark_of(entry: Entry, marks: Marks, peaks: Mapping[Clip, Frame]) -> FrameMark | None:
    """A video stands for its most suspicious frame."""
    return marks.get(peaks.get(entry.frame.clip, entry.frame) if entry.whole_video else entry.frame)


def by_suspicion(listed: list[Entry], marks: Marks) -> list[Entry]:
    """Entries with no number come last."""
    peaks = most_suspicious(marks)

    def rank(entry: Entry) -> float:
        mark = mark_of(entry, marks, peaks)
        return 1 if mark is None or mark.cancer is None else -mark.cancer

    return sorted(listed, key=rank)


def time_of(frame: Frame) -> str:
    minutes, tenths = divmod(round(10 * frame.index / (frame.clip.frames_per_second or 1)), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def name_of(frame: Frame, identity_hidden: bool) -> str:
    """A file's name often holds the patient's."""
    clip = frame.clip
    name = "" if identity_hidden else PurePath(clip.file).name
    if clip.frames_per_second:
        return f"{time_of(frame)}  {name}".strip()
    return f"{frame.index + 1} / {clip.shape[0]}  {name}".strip() if clip.shape[0] > 1 else name
