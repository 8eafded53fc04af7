"""The lists of findings. A click on an item returns the panes to it."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from study.findings import Findings, KeyImage, Lesion, Measurement
from study.measuring import describe, format_size, format_value
from study.virads import propose
from viewer.controls import Choice, Section
from viewer.labels import series_title
from viewer.lesion_panel.candidates import Candidates
from viewer.lesion_panel.curve import EnhancementCurve
from viewer.lesion_panel.editor import LesionEditor
from viewer.painting import plain_label
from viewer.state import ReadingState


class LesionPanel(QWidget):
    navigated = Signal()
    """The panes have been moved to something in this panel."""

    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._shown: object = None
        self.lesions = Section("Lesions", "Click a lesion in a pane, or measure it, then Add.")
        self.measurements = Section("Measurements", "None yet.")
        self.key_images = Section("Key images", "Add keeps the active pane for the report.")
        self.candidates, self.editor = Candidates(state), LesionEditor(state)
        self.owner, self.curve = Choice("Lesion of the measurement", {}), EnhancementCurve(state)
        self._cautions = plain_label(tone="caution", wrap=True)
        self.impression = QPlainTextEdit()
        self.impression.setAccessibleName("Impression")
        self.impression.setTabChangesFocus(True)
        self.impression.setFixedHeight(120)

        self.lesions.column.addWidget(self.editor)
        self.measurements.column.addWidget(self.owner)
        self.measurements.column.addWidget(self.curve)
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 8, 12, 12)
        column.setSpacing(10)
        sections = (self.lesions, self.candidates, self.measurements, self.key_images)
        for part in (self._cautions, *sections, plain_label("Impression", "heading")):
            column.addWidget(part)
        column.addWidget(self.impression)
        column.addStretch()

        tip = "A new lesion at the selected measurement, or at the cursor"
        self.lesions.add_button("Add", tip, state.add_lesion, needs_item=False)
        self.lesions.add_button("Delete", "Its measurements stay", self._delete_lesion)
        self.measurements.add_button("Delete", "Delete the measurement", state.delete_selected)
        tip = "Keep the active pane’s view for the report"
        self.key_images.add_button("Add", tip, state.add_key_image, needs_item=False)
        self.key_images.add_button("Delete", "Delete the key image", self._delete_key_image)
        for section in (self.lesions, self.measurements, self.key_images):
            section.picked.connect(self._return_to)
        self.candidates.picked.connect(self.navigated)
        self.owner.chosen.connect(self._assign)
        self.impression.textChanged.connect(self._save_impression)
        state.history.changed.connect(self._refresh)
        state.changed.connect(self._refresh)
        state.opened.connect(self._forget)
        self.set_cautions(())
        self._refresh()

    def set_cautions(self, cautions: Sequence[str]) -> None:
        self._cautions.setText("\n".join(cautions))
        self._cautions.setVisible(bool(cautions))

    def _forget(self) -> None:
        """Empties the field's own undo history too, which holds the last patient's text."""
        self.set_cautions(())
        self._shown = None
        self._show_impression("")

    def _show_impression(self, text: str) -> None:
        with QSignalBlocker(self.impression):
            self.impression.setPlainText(text)

    def _refresh(self) -> None:
        state, findings = self._state, self._state.history.current
        selection = state.selected_lesion, state.selected_measurement, self.key_images.current
        if (shown := (findings, selection, state.study, state.earlier)) == self._shown:
            return
        self._shown = shown
        self.setEnabled(state.study is not None)
        lesions = {lesion.id: _summary(lesion, findings) for lesion in findings.lesions}
        self.lesions.show_items(lesions, state.selected_lesion)
        self.editor.refresh()
        drawn = {m.id: "\n".join((self._place(m), *describe(m))) for m in findings.drawn}
        self.measurements.show_items(drawn, state.selected_measurement)
        images = {image.id: self._place(image) for image in findings.key_images}
        self.key_images.show_items(images, self.key_images.current)

        selected = findings.measurement(state.selected_measurement)
        owners = {lesion.id: f"Of lesion {lesion.number}" for lesion in findings.lesions}
        self.owner.set_options({None: "Of no lesion"} | owners)
        self.owner.show_value(selected and selected.lesion)
        self.owner.setVisible(bool(owners and selected and not selected.earlier_study))
        self.curve.show_region(selected)
        if self.impression.toPlainText() != findings.impression:
            self._show_impression(findings.impression)

    def _place(self, item: Measurement | KeyImage) -> str:
        state = self._state
        drawn = item if isinstance(item, Measurement) else None
        point = item.points[0] if isinstance(item, Measurement) else item.point
        series = state.find_series(item.series_key, drawn.earlier_study if drawn else "")
        stack = series and state.stack_of(series)
        lesion = state.history.current.lesion(item.lesion)
        parts = (
            lesion and f"L{lesion.number}",
            drawn and drawn.earlier_study and "Earlier study",
            drawn and drawn.shape.capitalize(),
            f"{series_title(stack.series)}, slice {stack.slice_number(point)}"
            if stack
            else "series not open",
        )
        return " · ".join(part for part in parts if part)

    def _return_to(self, id: str) -> None:
        findings = self._state.history.current
        image = next((image for image in findings.key_images if image.id == id), None)
        if item := findings.lesion(id) or findings.measurement(id) or image:
            self._state.return_to(item)
            self.navigated.emit()

    def _delete_lesion(self) -> None:
        history = self._state.history
        history.commit(history.current.without_lesion(self.lesions.current))

    def _delete_key_image(self) -> None:
        history = self._state.history
        history.commit(history.current.without_key_image(self.key_images.current))

    def _assign(self) -> None:
        findings = self._state.history.current
        if selected := findings.measurement(self._state.selected_measurement):
            self._state.assign(selected, findings.lesion(self.owner.value))

    def _save_impression(self) -> None:
        history, text = self._state.history, self.impression.toPlainText()
        history.commit(replace(history.current, impression=text), typing_in="impression")


def _summary(lesion: Lesion, findings: Findings) -> str:
    proposal, adc = propose(lesion.categories), findings.adc_of(lesion)
    score = f"VI-RADS {lesion.final}" if lesion.final else ""
    if proposal and not score:
        score = f"VI-RADS {proposal.score} proposed"
    heading = (f"L{lesion.number}  {(lesion.site or 'no site yet').capitalize()}", score)
    figures = (
        format_size(findings.size_of(lesion)),
        adc and f"ADC {format_value(adc.mean, adc.unit)}",
    )
    lines = (" · ".join(part for part in line if part) for line in (heading, figures))
    return "\n".join(line for line in lines if line)
