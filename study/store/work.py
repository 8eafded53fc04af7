"""A study together with what the reader has stored of it."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from study.clinical import ClinicalRecord
from study.errors import InputError
from study.findings import Findings
from study.progress import Progress, silent
from study.reading import assign, open_paths
from study.series import Clip, Role, Series, Skipped, Study
from study.store import database
from study.store.home import data_folder
from study.store.stored import Stored


@dataclass(frozen=True, eq=False)
class Work:
    found: Study
    """As its files give it."""
    study: Study
    """With the reader's roles and attached frames."""
    stored: Stored
    skipped: tuple[Skipped, ...] = ()
    unreadable: str = ""
    """Why what is stored could not be read. It must then not be written over."""

    @property
    def record(self) -> ClinicalRecord:
        return self.stored.record or ClinicalRecord().filled_from(self.study.patient)

    @property
    def findings(self) -> Findings:
        return self.stored.findings

    def with_role(self, role: Role, series: Series) -> "Work":
        """Raises `InputError` for a series that cannot have the role."""
        stored = replace(self.stored, roles=(*self.stored.roles, (series.key, role)))
        return replace(self, study=assign(self.study, role, series), stored=stored)

    def without_roles(self) -> "Work":
        study = replace(self.found, clips=self.study.clips)
        return replace(self, study=study, stored=replace(self.stored, roles=()))

    def with_attached(self, clips: Sequence[Clip]) -> "Work":
        """Takes what `copy_into_store` returned."""
        known = {clip.key for clip in self.study.clips}
        new = [clip for clip in clips if clip.key not in known]
        attached = tuple(dict.fromkeys([*self.stored.attached, *map(_place, new)]))
        study = replace(self.study, clips=(*self.study.clips, *new))
        return replace(self, study=study, stored=replace(self.stored, attached=attached))

    def without_attached(self, clip: Clip) -> "Work":
        attached = tuple(place for place in self.stored.attached if place != _place(clip))
        notes = (n for n in self.findings.frames if n.frame_key.rpartition("#")[0] != clip.key)
        findings = replace(self.findings, frames=tuple(notes))
        study = replace(self.study, clips=tuple(c for c in self.study.clips if c is not clip))
        stored = replace(self.stored, attached=attached, findings=findings)
        return replace(self, study=study, stored=stored)


def recall(study: Study, progress: Progress = silent) -> Work:
    """Writes nothing. Raises `InputError` where the store cannot be read."""
    return restore(study, database.read(study.key), progress)


def restore(found: Study, stored: Stored, progress: Progress = silent) -> Work:
    """Roles and copies that no longer fit stay stored: another path may show more of the study."""
    study = found
    for key, role in stored.roles:
        for series in (series for series in study.series + study.offered if series.key == key):
            with suppress(InputError):
                study = assign(study, role, series)
    clips, skipped = _open_copies(found.key, stored.attached, progress)
    return Work(found, study, stored, skipped).with_attached(clips)


def copy_into_store(key: str, clips: Sequence[Clip], progress: Progress = silent) -> list[Clip]:
    """The same clips, read from copies that outlive the stick or disc they came on."""
    for done, clip in enumerate(clips):
        progress("Copying frames", done, len(clips))
        copy = _copies(key) / _place(clip)
        draft = copy.parent.with_suffix(".part")
        try:
            for folder in (_copies(key).parent, copy.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (clip.save or partial(shutil.copyfile, clip.file))(draft)
            draft.replace(copy)
        except OSError as error:
            cause = f"it cannot be copied into the data folder ({error.strerror})"
            raise InputError(clip.file, cause) from error
        finally:
            with suppress(OSError):
                draft.unlink()
    copies, skipped = _open_copies(key, [_place(clip) for clip in clips], progress)
    if skipped:
        raise InputError(skipped[0].path, skipped[0].reason)
    return copies


def remove_copy(key: str, clip: Clip) -> None:
    _remove((_copies(key) / _place(clip)).parent)


def erase(key: str) -> None:
    """Everything that is stored of a study, and the worklist's cache, which names its patient."""
    database.delete(key)
    _remove(_copies(key))
    worklist_cache().unlink(missing_ok=True)


def worklist_cache() -> Path:
    return data_folder() / "worklist.cache"


def _copies(key: str) -> Path:
    return data_folder() / "frames" / key


def _place(clip: Clip) -> str:
    return f"{clip.key}/{Path(clip.file).name}"


def _open_copies(
    key: str, places: Sequence[str], progress: Progress
) -> tuple[list[Clip], tuple[Skipped, ...]]:
    paths = [_copies(key) / place for place in places]
    clips: dict[Path, Clip] = {}
    if present := [path for path in paths if path.is_file()]:
        with suppress(InputError):
            studies = open_paths(present, progress).studies
            clips = {Path(clip.file): clip for study in studies for clip in study.clips}
    lost = "the stored copy of this attached file is missing or damaged"
    skipped = tuple(Skipped(str(path), lost) for path in paths if path not in clips)
    return [clips[path] for path in paths if path in clips], skipped


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(folder, f"it cannot be deleted ({error.strerror})") from error
