import gc
import threading

import pytest
from PySide6.QtCore import Qt

from app.importing import import_engine
from app.window.theme import apply_theme
from tests.app.window.reader import Reader, pause, wait_for
from tests.app.window.studies import write_frames, write_mri


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    import_engine()
    gc.freeze()
    from tests.networks import frame_weights, mri_weights

    return mri_weights(tmp_path_factory.mktemp("mri")), frame_weights(
        tmp_path_factory.mktemp("frames")
    )


@pytest.fixture(scope="session")
def ward(tmp_path_factory):
    """Three patients, and an earlier study of the first."""
    root = tmp_path_factory.mktemp("ward")
    for seed in (1, 2, 3):
        write_mri(root / f"p{seed}", seed, StudyDate=f"2025020{4 - seed}")
    write_mri(root / "p1 earlier", 9, PatientID="P1", PatientName="Test^P1", StudyDate="20230405")
    return root


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("tower"), 1, 2, 3)


@pytest.fixture(scope="module")
def themed(qapp):
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    palette, font = qapp.palette(), qapp.font()
    apply_theme(qapp)
    yield
    qapp.setPalette(palette)
    qapp.setFont(font)


@pytest.fixture
def sit_down(themed, qtbot, weights):
    """Opens windows. An exception in any slot fails the test."""
    readers = []

    def open_window(weights=weights):
        readers.append(Reader(weights))
        return readers[-1]

    yield open_window
    for reader in readers:
        if reader.window.isVisible():
            reader.window.saving.unsaved.clear()
            reader.close()
        reader.window.deleteLater()
    pause()
    gc.collect()


@pytest.fixture
def reader(sit_down):
    return sit_down()


@pytest.fixture
def reading(reader, ward):
    """With the first patient's study open and read."""
    reader.drop(ward / "p1")
    return reader


class Hold:
    """Keeps the networks in the middle of reading an MRI until it is released."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def wait_until_reached(self):
        wait_for(self.reached.is_set)


@pytest.fixture
def hold(monkeypatch, sit_down):
    from inference.engine import Engine

    hold, read_mri = Hold(), Engine.read_mri

    def held(engine, study, progress):
        scorer = read_mri(engine, study, progress)
        hold.reached.set()
        hold.released.wait(60)
        return scorer

    monkeypatch.setattr(Engine, "read_mri", held)
    yield hold
    hold.released.set()
