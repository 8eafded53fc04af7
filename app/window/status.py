"""The bar under the images, and the strip above them that carries a message."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QStatusBar, QToolButton

from app.window.theme import icon
from app.window.widgets import Label, Line, Paragraph, having, restyle
from app.window.worker import Job, Worker
from viewer.painting import tooltip

_LONGEST_MESSAGE = 600


class StatusBar(QStatusBar):
    def __init__(self, workers: Sequence[Worker]) -> None:
        super().__init__()
        self.task, self.pointed, self.device = Label(tone="muted"), Line(), Label(tone="muted")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(120)
        self.cancel = _close_button("Cancel")
        self.cancel.clicked.connect(self.cancel_jobs)
        self.skipped = having(QToolButton(), focusPolicy=Qt.FocusPolicy.NoFocus)
        self._workers = workers
        self.setSizeGripEnabled(False)
        self.setFixedHeight(26)
        self.setContentsMargins(8, 0, 8, 0)
        self.addWidget(self.pointed, 1)
        for widget in (self.task, self.progress, self.cancel, self.skipped, self.device):
            self.addPermanentWidget(widget)
        for worker in workers:
            worker.changed.connect(self._show_jobs)
        self._show_jobs()

    @property
    def jobs(self) -> list[Job]:
        return [job for worker in self._workers for job in worker.jobs if job.status[0]]

    def cancel_jobs(self) -> None:
        for job in self.jobs:
            job.cancel()

    def show_device(self, device: str, name: str) -> None:
        kind = "GPU" if device.startswith("cuda") else "CPU"
        self.device.setText(f"Research use only · Networks on the {kind}" if device else "")
        self.device.setToolTip(tooltip(name))

    def _show_jobs(self) -> None:
        jobs = self.jobs
        for widget in (self.task, self.progress, self.cancel):
            widget.setVisible(bool(jobs))
        if jobs:
            what, done, total = jobs[0].status
            self.task.setText(what)
            self.progress.setMaximum(100 if total else 0)
            self.progress.setValue(100 * done // max(1, total))


class Notice(QFrame):
    """Says one thing, without getting in the way of reading."""

    def __init__(self, closable: bool = True) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.message = Paragraph()
        self.message.setMinimumWidth(1)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 5, 6, 5)
        row.addWidget(self.message, 1)
        if closable:
            close = _close_button("Dismiss")
            close.clicked.connect(self.clear)
            row.addWidget(close)
        self.hide()

    @property
    def text(self) -> str:
        return self.message.text()

    def tell(self, message: str, tone: str = "") -> None:
        self.message.say(message[:_LONGEST_MESSAGE])
        restyle(self, "tone", tone)
        self.setVisible(bool(message))

    def alarm(self, message: str) -> None:
        self.tell(message, "alarm")

    def clear(self) -> None:
        self.tell("")


def _close_button(name: str) -> QToolButton:
    button = having(QToolButton(), icon=icon("close"), toolTip=name, accessibleName=name)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button
