import json
import multiprocessing
import random
import sqlite3
import stat
import sys
import time
import zipfile
from contextlib import closing, suppress
from datetime import date

import pytest
from PIL import Image

from study.clinical import ClinicalRecord
from study.errors import InputError
from study.findings import Findings
from study.reading import open_paths
from study.series import Patient, Role, Study
from study.store import database
from study.store.claim import Claim
from study.store.stored import State, Stored
from study.store.work import copy_into_store, recall
from tests.study.store.writer import numbered, save_for_ever

STUDY = Study(key="a" * 32, source="disc", patient=Patient(age=70, sex="female"))


def execute(statement, *values):
    with closing(sqlite3.connect(database.database_file())) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_recalling_an_unknown_study_writes_nothing(home):
    work = recall(STUDY)
    assert work.record == ClinicalRecord(age=70, sex="female") and work.findings == Findings()
    assert not list(home.iterdir())


def test_a_store_of_version_1_opens_whole():
    findings = {"version": 1, "impression": "Zoë’s 膀胱'; --", "dismissed": [[1, 2, 3]]}
    findings |= {
        name: [] for name in ("lesions", "measurements", "comparisons", "key_images", "frames")
    }
    record = {"t_stage": "T1", "last_resection": "2024-03-15", "last_instillation": None}
    document = {
        "record": record | {"last_cystoscopy": None},
        "roles": [["1.2.3", "T2"]],
        "attached": ["b/frame.png"],
        "findings": findings,
    }
    execute("CREATE TABLE work (study TEXT PRIMARY KEY, state TEXT, document TEXT)")
    execute("PRAGMA user_version = 1")
    execute("INSERT INTO work VALUES ('a', 'reported', ?)", json.dumps(document))
    expected = Stored(
        state=State.REPORTED,
        record=ClinicalRecord(t_stage="T1", last_resection=date(2024, 3, 15)),
        roles=(("1.2.3", Role.T2),),
        attached=("b/frame.png",),
        findings=Findings(impression="Zoë’s 膀胱'; --", dismissed=((1, 2, 3),)),
    )
    assert database.read("a") == expected
    database.write({"b": expected})
    assert database.read("b") == expected


@pytest.mark.parametrize("cause", ["later version", "not a database"])
def test_a_file_that_is_not_understood_is_named_and_left_alone(cause):
    database.write({STUDY.key: numbered(1)})
    if cause == "later version":
        execute(f"PRAGMA user_version = {database.SCHEMA_VERSION + 1}")
    else:
        database.database_file().write_text("something else " * 20)
    before = database.database_file().read_bytes()
    for use in (lambda: recall(STUDY), lambda: database.write({STUDY.key: numbered(2)})):
        with pytest.raises(InputError, match=f"readings.sqlite: .*{cause}"):
            use()
    assert database.database_file().read_bytes() == before


def test_frames_are_copied_out_of_an_archive_and_a_lost_copy_is_named(home, tmp_path):
    Image.new("RGB", (40, 30), (200, 90, 80)).save(tmp_path / "red.png")
    with zipfile.ZipFile(tmp_path / "stick.zip", "w") as archive:
        archive.write(tmp_path / "red.png", "tower/red.png")
    copies = copy_into_store(STUDY.key, open_paths([tmp_path / "stick.zip"]).studies[0].clips)
    database.write({STUDY.key: recall(STUDY).with_attached(copies).stored})
    (tmp_path / "stick.zip").unlink()
    (clip,) = recall(STUDY).study.clips
    assert clip.read(0)[0, 0].tolist() == [200, 90, 80]
    if sys.platform != "win32":
        for path in (home, *home.iterdir()):
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077

    next(home.rglob("red.png")).write_text("damaged")
    work = recall(STUDY)
    assert not work.study.clips and "red.png" in work.skipped[0].path and work.stored.attached


def test_only_the_latest_studies_are_recent():
    for number in (*range(12), 5):
        database.note_opened(database.Recent(str(number), "Test A", ["disc"]))
    assert [int(study.key) for study in database.recent()] == [5, 11, 10, 9, 8, 7, 6, 4, 3, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="fifty fresh interpreters would take a minute")
def test_fifty_kills_lose_nothing_that_was_saved_and_leave_no_claim(home):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["pytest", "study.store.database", "study.store.claim"])
    chance, interrupted = random.Random(0), 0
    for first in range(0, 50_000, 1000):
        told, pipe = processes.Pipe(duplex=False)
        writer = processes.Process(target=save_for_ever, args=(home, STUDY.key, first, pipe))
        writer.start()
        pipe.close()
        try:
            saved = told.recv()
            with pytest.raises(InputError, match="another Vesica window"):
                Claim(STUDY)
            time.sleep(chance.uniform(0, 0.02))
        finally:
            writer.kill()
            writer.join()
        with told, suppress(EOFError):
            while True:
                saved = told.recv()
        interrupted += any(home.glob("*-journal"))
        Claim(STUDY).release()
        assert database.read(STUDY.key) in (numbered(saved), numbered(saved + 1))
        assert execute("PRAGMA integrity_check") == [("ok",)]
    assert interrupted, "no kill fell inside a write"
