"""The window at work: from opening a study to its PDF, and how long it stalls meanwhile."""

from __future__ import annotations

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QLineEdit

from benchmarks.timing import show
from benchmarks.viewers.own import drive, images_shown
from benchmarks.viewers.screen import Paints, wait_for

if TYPE_CHECKING:
    from app.window.main_window import MainWindow

_ROUNDS = 3
_TICK_MILLISECONDS = 5
"""Faster ticks would take a core's time from the networks."""


class Session:
    """The longest gap between a timer's ticks counts as the longest stall."""

    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.stalls: dict[str, float] = defaultdict(float)

    def watch(self, doing: str, begin: Callable[[], object], done: Callable[[], object]) -> float:
        ticks = [time.perf_counter()]

        def tick() -> object:
            ticks.append(time.perf_counter())
            return done()

        begin()
        wait_for(tick, _TICK_MILLISECONDS)
        QApplication.sync()
        ticks.append(time.perf_counter())
        self.stalls[doing] = max(self.stalls[doing], *map(float.__sub__, ticks[1:], ticks))
        return ticks[-1] - ticks[0]

    def load_networks(self) -> None:
        jobs = self.window.predicting.worker.jobs
        wait_for(lambda: jobs)
        taken = self.watch("loading torch", bool, lambda: not jobs)
        show("Loading torch and the networks, behind the window", {"Vesica": taken})
        show("Longest stall meanwhile", {"Vesica": self.stalls.pop("loading torch")})

    def open(self, study: Path) -> None:
        window = self.window
        window.opening.close_study()
        QApplication.sync()
        begin = partial(window.opening.open, [study])
        images = self.watch("loading a study", begin, lambda: images_shown(window))
        heat = self.watch("predicting", bool, lambda: not window.predicting.running)
        assert len(window.state.overlays.heatmaps) == 3, "a series got no heatmap"
        self.seconds["Opening to three series on screen"].append(images)
        self.seconds["Opening to heatmaps on screen"].append(images + heat)

    def edit(self) -> None:
        window = self.window
        field, paints = window.panel.form.fields["tumor_size_cm"], Paints(window.panel.gates)
        assert isinstance(field, QLineEdit)
        for size in (1, 4) * 5:
            field.selectAll()
            taken = paints.time(partial(field.insert, str(size)))
            self.seconds["Form edit to new result on screen"].append(taken)
            assert window.session.mri and window.session.mri.record.tumor_size_cm == size

    def export(self, path: Path) -> None:
        from app.window.exporting import Exporting

        window = self.window

        def previewed() -> list[Exporting]:
            return [export for export in window.findChildren(Exporting) if export.report]

        self.seconds["Previewing the PDF"].append(self.watch("exporting", window.export, previewed))
        save = partial(previewed()[0].save, path)
        self.seconds["Writing the PDF"].append(self.watch("exporting", save, path.exists))
        wait_for(lambda: not window.status.jobs)
        path.unlink()

    def turn_volume(self) -> None:
        from app.window.pages import Page

        view, begin = self.window.pages.volume, partial(self.window.pages.go, Page.VOLUME)

        def drawn() -> bool:
            assert not view.fault, view.fault
            return bool(view.picture and view.picture[1] == view.camera)

        self.seconds["Switching to 3D"].append(self.watch("drawing in 3D", begin, drawn))
        assert view.camera
        view.camera = replace(view.camera, turn=view.camera.turn + 0.1)
        self.seconds["Turning in 3D"].append(self.watch("drawing in 3D", view.update, drawn))

    def tell(self, size: str) -> None:
        for work, (first, *later) in self.seconds.items():
            show(f"{work}, {size}", {"Vesica": statistics.median(later), "the first time": first})
        for doing, stall in self.stalls.items():
            show(f"Longest stall while {doing}, {size}", {"Vesica": stall})
        self.seconds.clear()
        self.stalls.clear()


def script(window: MainWindow) -> None:
    session, (report, *studies) = Session(window), map(Path, sys.argv[1:])
    session.load_networks()
    for size, study in zip(("as scanned", "ten times"), studies, strict=True):
        for _ in range(_ROUNDS + 1):
            session.open(study)
            session.edit()
            session.export(report)
            session.turn_volume()
        session.tell(size)


if __name__ == "__main__":
    drive([], script)
