"""Works the real window as a reader does."""

import time
from dataclasses import replace

from pypdf import PdfReader
from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from app.window.main_window import MainWindow
from app.window.report_dialog import ReportDialog


def pause(seconds=0.0):
    """Runs the event loop, and lets the workers have the interpreter meanwhile."""
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        pause(0.003)
    return outcome


class Reader:
    def __init__(self, weights):
        self.window = window = MainWindow("cpu", weights)
        self.session, self.state, self.form = window.session, window.state, window.panel.form
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1366, 738)
        window.show()
        window.activateWindow()
        wait_for(window.isActiveWindow)

    def settle(self):
        window = self.window
        wait_for(
            lambda: (
                not (window.status.jobs or window.predicting.running or window.saving.worker.jobs)
            )
        )

    def drop(self, *paths, settle=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        how = (
            Qt.DropAction.CopyAction,
            data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window.windowHandle(), kind(QPointF(560, 380), *how))
        if settle:
            self.settle()

    def command(self, title):
        action = self.window.menus.actions[title]
        assert action.isEnabled(), f"{title} is disabled"
        action.trigger()

    def press(self, keys):
        self.window.activateWindow()
        wait_for(self.window.isActiveWindow)
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))

    def enter(self, **entries):
        for name, text in entries.items():
            field = self.form.fields[name]
            if isinstance(field, QLineEdit):
                field.selectAll()
                QTest.keyClick(field, Qt.Key.Key_Delete)
                QTest.keyClicks(field, text)
                QTest.keyClick(field, Qt.Key.Key_Return)
            else:
                choose(field, text)

    def write_impression(self, text):
        history = self.state.history
        history.commit(replace(history.current, impression=text))

    def dialogs(self, kind):
        return [dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()]

    def dialog(self, kind):
        return wait_for(lambda: self.dialogs(kind))[0]

    def answer(self, text, settle=True):
        """Returns the question."""
        box = self.dialog(QMessageBox)
        question = box.text()
        next(b for b in box.buttons() if b.text().replace("&", "") == text).click()
        if settle:
            self.settle()
        return question

    def pick(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.settle()

    def preview(self):
        self.command("Export PDF")
        dialog = self.dialog(ReportDialog)
        wait_for(dialog.save.isEnabled)
        return dialog

    def save_report(self, dialog, path):
        wait_for(dialog.save.isEnabled)
        dialog.save.click()
        self.pick(path)

    def close(self):
        assert self.window.close()


def choose(combo, text):
    index = combo.findText(text)
    assert index >= 0, f"no entry {text}"
    combo.setCurrentIndex(index)
    combo.activated.emit(index)


def text_of(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())
