from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.window.report_dialog import ReportDialog
from study.clinical import ClinicalRecord
from viewer.state import Tool


def test_only_age_and_sex_are_filled_and_both_can_be_cleared(reading):
    assert reading.session.record == ClinicalRecord(age=41, sex="male")
    reading.enter(age="", sex="unknown", last_resection="3.2.2025", tumor_size_cm="0,5")
    expected = ClinicalRecord(last_resection=date(2025, 2, 3), tumor_size_cm=0.5)
    assert reading.session.record == expected


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [("age", "200", "between 0 and 130"), ("last_resection", "3/2/2025", "several dates")],
)
def test_a_refused_entry_is_named_and_no_part_of_it_is_used(reading, name, text, said):
    reading.enter(**{name: text}, t_stage="Ta")
    assert said in reading.form.fault.text()
    assert getattr(reading.session.record, name) is None and reading.session.record.t_stage == "Ta"
    reading.command("Export PDF")
    assert not reading.dialogs(ReportDialog) and "form" in reading.window.notice.text


def test_a_contradiction_is_refused_by_name_until_either_side_gives_way(reading):
    reading.enter(tumor_count="3", multiple="single")
    assert "single tumour contradicts a count of 3" in reading.form.fault.text()
    assert reading.form.fields["tumor_count"].property("mark") == "refused"
    assert reading.session.record.multiple is None
    reading.enter(tumor_count="1")
    assert reading.session.record.multiple is False and not reading.form.fault.text()


def test_unused_attributes_and_values_outside_training_are_marked(reading):
    form = reading.form
    used = {name for name, caption in form.captions.items() if not caption.text().endswith("°")}
    assert used == {"age", "sex", "t_stage"}
    reading.enter(age="95")
    assert form.fields["age"].property("mark") == "outside" and "Age" in form.caution.text()
    assert reading.session.current_mri.record.age == 95
    reading.enter(age="60")
    assert form.fields["age"].property("mark") == "" and not form.caution.text()


def test_no_letter_is_a_command_inside_the_form(reading):
    for name in ("age", "t_stage"):
        reading.form.fields[name].setFocus()
        for key in "trlh":
            QTest.keyClick(reading.window.windowHandle(), key)
    assert reading.state.tool is Tool.WINDOW and reading.state.overlays.visible
    assert reading.session.record.t_stage == "Ta"
    reading.window.pages.area.setFocus()
    reading.press("R")
    assert reading.state.tool is Tool.RULER


def test_tab_goes_through_the_form_in_reading_order(reading):
    fields = list(reading.form.fields.values())
    fields[0].setFocus()
    for field in fields[1:]:
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        assert QApplication.focusWidget() is field
