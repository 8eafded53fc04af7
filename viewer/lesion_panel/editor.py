"""The selected lesion's site, VI-RADS categories and note."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from study.findings import Lesion, Site
from study.virads import INVASION, SIGNS, Categories, propose
from viewer.controls import Choice
from viewer.lesion_panel.diagram import BladderDiagram
from viewer.painting import plain_label
from viewer.state import ReadingState

_CATEGORIES = {number: f"{number}  invasion {words}" for number, words in INVASION.items()}


class LesionEditor(QWidget):
    def __init__(self, state: ReadingState) -> None:
        super().__init__()
        self._state = state
        self._noted = ""
        self.diagram = BladderDiagram()
        self.site = Choice("Site", {None: "Not set"} | {site: site.capitalize() for site in Site})
        self.categories = [
            Choice(name, {None: "Not read"} | _CATEGORIES) for name in ("T2", "DWI", "DCE")
        ]
        self.final = Choice("VI-RADS", {None: "Not set"} | _CATEGORIES)
        self.proposal = plain_label(tone="muted", wrap=True)
        self.note = QLineEdit()
        self.note.setAccessibleName("Note")
        form = QFormLayout()
        form.setVerticalSpacing(4)
        for choice in (self.site, *self.categories, self.final):
            choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            choice.chosen.connect(self._save)
            form.addRow(choice.accessibleName(), choice)
        for choice in self.categories:
            for number, sign in SIGNS.items():
                choice.setItemData(number, sign.capitalize(), Qt.ItemDataRole.ToolTipRole)
        form.insertRow(4, self.proposal)
        form.addRow("Note", self.note)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.diagram, 0, Qt.AlignmentFlag.AlignHCenter)
        column.addLayout(form)
        self.diagram.site_picked.connect(self._set_site)
        self.note.textEdited.connect(self._save_note)

    @property
    def _lesion(self) -> Lesion | None:
        return self._state.history.current.lesion(self._state.selected_lesion)

    def refresh(self) -> None:
        self.setVisible(self._lesion is not None)
        lesion = self._lesion or Lesion(number=0)
        self.diagram.show_lesions(self._state.history.current.lesions, lesion.site)
        self.site.show_value(lesion.site)
        given = lesion.categories
        for choice, value in zip(self.categories, (given.t2, given.dwi, given.dce), strict=True):
            choice.show_value(value)
        self.final.show_value(lesion.final)
        if proposal := propose(given):
            text = " ".join((f"Proposed: VI-RADS {proposal.score}.", *proposal.notes))
        else:
            text = "A score is proposed once DWI or DCE has a category."
        self.proposal.setText(text)
        if (self._noted, self.note.text()) != (lesion.id, lesion.note):
            self._noted = lesion.id  # setting the text also drops another lesion's undo history
            self.note.setText(lesion.note)

    def _set_site(self, site: Site) -> None:
        self.site.show_value(site)
        self._save()

    def _save(self) -> None:
        if lesion := self._lesion:
            t2, dwi, dce = (choice.value for choice in self.categories)
            given = Categories(t2=t2, dwi=dwi, dce=dce)
            lesion = replace(lesion, site=self.site.value, categories=given, final=self.final.value)
            self._state.history.commit(self._state.history.current.with_lesion(lesion))

    def _save_note(self, note: str) -> None:
        if lesion := self._lesion:
            history = self._state.history
            history.commit(history.current.with_lesion(replace(lesion, note=note)), lesion.id)
