"""The ways to a study: file dialogs, the worklist and the recent studies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from app.window import identity
from app.window.actions import EARLIER, RECENT, Command
from app.window.pages import Page
from app.window.widgets import ask, choose
from study.reading.worklist import Listing
from study.series import Clip, Study
from study.store import database
from study.store.database import Recent
from study.store.stored import State
from study.store.work import Work

if TYPE_CHECKING:
    from app.window.main_window import MainWindow

_FOLDER = QFileDialog.FileMode.Directory
_FILES = QFileDialog.FileMode.ExistingFiles


class Files:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._session, self._opening = window.session, window.opening
        self._worklist = worklist = window.pages.worklist
        self.recent: list[Recent] = []
        worklist.chosen.connect(self.open_known)
        worklist.choose_folder.clicked.connect(self.ask_for_worklist)
        self._opening.found_several.connect(self._list)
        self._opening.shown.connect(self._note_opened)
        window.pages.changed.connect(self._follow_page)
        recent = window.pages.welcome.recent
        for signal in (recent.clicked, recent.activated):
            signal.connect(lambda index: self.open_known(self.recent[index.row()]))

    def ask_for_folder(self) -> None:
        choose(self._window, "Open a study’s folder", _FOLDER, self._opening.open)

    def ask_for_files(self) -> None:
        choose(self._window, "Open files or a zip archive", _FILES, self._opening.open)

    def ask_for_frames(self) -> None:
        choose(self._window, "Add cystoscopy images or video", _FILES, self._opening.add_frames)

    def ask_for_earlier(self, folder: bool) -> None:
        mode = _FOLDER if folder else _FILES
        choose(self._window, "Open the earlier study", mode, self._opening.compare)

    def ask_for_worklist(self) -> None:
        self._ask_for_one("Scan a folder of studies", self.scan)

    def ask_for_weights(self) -> None:
        self._ask_for_one("Choose the folder of the weights", self._window.predicting.load_weights)

    def scan(self, folder: Path) -> None:
        self._worklist.scan(folder)
        self._window.pages.go(Page.WORKLIST)

    def show_worklist(self, shown: bool) -> None:
        worklist = self._worklist
        if shown and worklist.folder and not (worklist.model.listings or worklist.worker.jobs):
            worklist.scan(worklist.folder)
        self._window.pages.show_worklist(shown)

    def open_known(self, known: Listing | Recent) -> None:
        self._opening.open([Path(path) for path in known.paths], known.key)

    def neighbour(self, step: int) -> Listing | None:
        """Counted from the study that is on its way or was refused, so the key always moves on."""
        study, opening = self._session.study, self._opening
        key = opening.wanted or opening.refused or (study.key if study else "")
        return self._worklist.neighbour(key, step)

    def step(self, step: int) -> None:
        if listing := self.neighbour(step):
            self.open_known(listing)

    def attached_clip(self) -> Clip | None:
        """The one on screen, if the reader added it."""
        pages, work = self._window.pages, self._session.work
        frame = pages.cystoscopy.frame if pages.current is Page.CYSTOSCOPY else None
        return frame.clip if frame and work and frame.clip not in work.found.clips else None

    def remove_frame(self) -> None:
        if clip := self.attached_clip():
            self._opening.attaching.offer_removal(clip)

    def offer_erasing(self) -> None:
        if work := self._session.work:
            name = identity.title(work.study, self._window.state.identity_hidden)
            detail = (
                "The form, roles, measurements, lesions, impression and attached frames go for "
                "good, and the study closes. Its own files are not touched."
            )
            answers = {"Delete": partial(self._erase, work)}
            ask(self._window, f"Delete all that is stored of {name}?", detail, answers)

    def read_store(self) -> None:
        def show(stored: tuple[list[Recent], dict[str, State]]) -> None:
            self.recent, states = stored
            unsaved = {key: each.state for key, each in self._window.saving.unsaved.items()}
            self._worklist.model.set_states(states | unsaved)
            self.show_recent()

        self._window.saving.worker.submit(
            "", lambda job: (database.recent(), database.states()), show
        )

    def show_recent(self) -> None:
        hidden = self._window.state.identity_hidden
        titles = [identity.HIDDEN if hidden else study.title for study in self.recent]
        openers = (partial(self.open_known, study) for study in self.recent)
        self._window.menus.list_at_top(RECENT, map(Command, titles, openers))
        self._window.pages.welcome.show_recent(titles)

    def list_earlier(self) -> None:
        study, hidden = self._session.study, self._window.state.identity_hidden
        commands = (
            Command(
                f"{'Earlier study' if hidden else row.examined} {row.description}",
                partial(self._opening.compare, [Path(path) for path in row.paths], row.key),
            )
            for row in (self._worklist.earlier_than(study) if study else ())
        )
        self._window.menus.list_at_top(EARLIER, commands)

    def _ask_for_one(self, title: str, then: Callable[[Path], object]) -> None:
        choose(self._window, title, _FOLDER, lambda paths: then(paths[0]))

    def _list(self, studies: Sequence[Study], paths: Sequence[Path]) -> None:
        self._worklist.list_studies(studies, paths)
        self._window.pages.go(Page.WORKLIST)

    def _follow_page(self) -> None:
        if self._window.pages.current is Page.WORKLIST:
            self.read_store()

    def _note_opened(self, study: Study, paths: Sequence[Path]) -> None:
        recent = Recent(study.key, identity.title(study), [str(path) for path in paths])
        self._window.saving.worker.submit("", lambda job: database.note_opened(recent))
        self._worklist.select(study.key)
        self.read_store()

    def _erase(self, work: Work) -> None:
        def done(_nothing: None) -> None:
            self._window.notice.tell("The study’s stored data are deleted.")
            self.read_store()

        if self._session.study and self._session.study.key == work.study.key:
            self._opening.close_study()
            self._window.saving.erase(work.study.key, done, self._window.notice.alarm)
