"""Whatever the reader does and whenever, one patient's things stay with that patient."""

import gc
import random
import weakref

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMessageBox

from study.reading import open_paths
from study.series import Role
from study.store.work import recall
from tests.app.window.reader import pause

PATIENTS = (1, 2, 3)


def check_screen(reader):
    """Everything that is entered for patient n carries the number n."""
    window, state, study = reader.window, reader.state, reader.session.study
    assert state.study is study
    if study is None:
        assert not (window.name.text() or state.overlays.heatmaps or state.overlays.marks)
        assert not window.panel.mri.value.text()
        return
    n = int(study.patient.id[1:])
    assert window.name.text() == f"Test P{n}" and reader.form.fields["age"].text() == f"{40 + n}"
    assert reader.form.fields["hospitalizations"].text()[:1] in ("", f"{n}")
    assert state.history.current.impression[:1] in ("", f"{n}")
    assert all(pane.stack.series in study.series for pane in state.panes if pane.stack)
    assert set(state.overlays.heatmaps) <= set(study.chosen.values())
    assert all(clip.file.endswith(f"frame {n}.png") for clip in study.clips)
    assert {frame.clip for frame in state.overlays.marks} <= set(study.clips)
    mri = reader.session.mri
    assert window.panel.mri.value.text() == (f"{mri.score:.2f}" if mri else "")
    if mri:
        assert mri.record.age == 40 + n
        assert mri.sequences[Role.T2].series is study.chosen[Role.T2]


def test_random_switching_editing_cancelling_and_closing(sit_down, ward, frames):
    chance, reader = random.Random(0), sit_down()
    entered, results_seen, wanted_for = {}, 0, None
    for step in range(220):
        study = reader.session.study
        n = study and int(study.patient.id[1:])
        move = chance.choices(
            ("open", "form", "impression", "role", "frames", "cancel", "close", "quit", "wait"),
            (8, 5, 5, 3, 3, 2, 1, 0.4, 6),
        )[0]
        if reader.dialogs(QMessageBox):
            asked = reader.dialogs(QMessageBox)[0].text()
            mine = f"Test P{wanted_for}" in asked
            reader.answer("Add to this study" if mine else "Cancel", settle=False)
        elif move == "open":
            reader.drop(ward / f"p{chance.choice(PATIENTS)}", settle=False)
        elif move == "quit":
            reader.close()
            reader = sit_down()
        elif move == "cancel":
            reader.window.status.cancel_jobs()
        elif move == "wait":
            reader.settle()
        elif study is None:
            continue
        elif move == "form":
            reader.enter(hospitalizations=f"{n}{step % 100}")
            entered[n, "stays"] = int(f"{n}{step % 100}")
        elif move == "impression":
            reader.write_impression(f"{n} at step {step}")
            entered[n, "impression"] = f"{n} at step {step}"
        elif move == "role":
            series = chance.choice([each for each in study.series if each.role is Role.DWI])
            reader.state.choice_made.emit(Role.DWI, series)
            entered[n, "b"] = series.b_value
        elif move == "frames":
            wanted_for = n
            reader.window.opening.add_frames([frames[n - 1]])
        elif move == "close":
            reader.command("Close the study")
        pause(chance.choice((0, 0.002, 0.02)))
        check_screen(reader)
        results_seen += reader.session.mri is not None
    reader.close()

    assert results_seen > 20 and len(entered) >= 8
    for n in PATIENTS:
        work = recall(open_paths([ward / f"p{n}"]).studies[0])
        assert work.record.hospitalizations == entered.get((n, "stays"))
        assert work.findings.impression == entered.get((n, "impression"), "")
        assert work.study.chosen[Role.DWI].b_value == entered.get((n, "b"), 800)
        assert all(clip.file.endswith(f"frame {n}.png") for clip in work.study.clips)


def test_fifty_studies_leave_nothing_behind(reader, ward):
    left, children = [], []
    for count in range(50):
        reader.drop(ward / f"p{PATIENTS[count % 3]}")
        mri = reader.session.mri
        held = (reader.session.study, mri, *mri.sequences.values(), *reader.session.study.series)
        left.append([weakref.ref(each) for each in held])
        del mri, held
        pause()
        children.append(len(reader.window.findChildren(QObject)))
    gc.collect()
    assert [count for count, refs in enumerate(left) if any(ref() for ref in refs)] == [49]
    # Qt makes and drops a few objects of its own, such as the progress bar's animation.
    assert min(children[-6:]) <= max(children[3:9])
