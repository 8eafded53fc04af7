"""The clinical form. A field that is empty, or whose text is refused, counts as unknown."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSizePolicy, QWidget

from app.window.widgets import Label, Line, Paragraph, restyle
from models.card import Card
from study import typed
from study.clinical import CHOICES, LABELS, VERY_HIGH_RISK_FEATURES, ClinicalRecord, RecordError
from viewer.controls import Choice
from viewer.painting import tooltip

_CAPTIONS = {
    "age": "Age, years",
    "sex": "Sex",
    "hospitalizations": "Hospital stays",
    "tumor_size_cm": "Largest, cm",
    "tumor_count": "Tumour count",
    "multiple": "Single or multiple",
    "t_stage": "T stage",
    "grade_2004": "Grade, 2004",
    "grade_1973": "Grade, 1973",
    "cis": "CIS",
    "prior_recurrences_per_year": "Recurrences/year",
    "very_high_risk_features": "Very high risk",
    "last_resection": "Last resection",
    "last_instillation": "Last instillation",
    "last_cystoscopy": "Last cystoscopy",
}
_COLUMNS = 3
_PARSERS: dict[str, Callable[[str], object]] = {
    "age": typed.whole_number,
    "hospitalizations": typed.whole_number,
    "tumor_size_cm": typed.number,
    "tumor_count": typed.whole_number,
    "prior_recurrences_per_year": typed.number,
    "last_resection": typed.day,
    "last_instillation": typed.day,
    "last_cystoscopy": typed.day,
}
_ATTRIBUTES = {"tumor_count": "multiple", "grade_2004": "grade", "grade_1973": "grade"}
"""The networks' names, where they differ from the field's."""
_UNUSED = "°"


class Form(QWidget):
    edited = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: _field(name) for name in _CAPTIONS}
        self.captions = {name: Line(caption, "muted") for name, caption in _CAPTIONS.items()}
        self.faults: dict[str, RecordError] = {}
        self.fault, self.caution = Paragraph("fault"), Paragraph("caution")
        self._legend = Label(f"{_UNUSED} Not used by these weights", "muted")
        self._edit_order = list(_CAPTIONS)
        self._outside: dict[str, str] = {}
        self._typing = ""
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(2)
        for place, (name, field) in enumerate(self.fields.items()):
            row, column = divmod(place, _COLUMNS)
            grid.setColumnStretch(column, 1)
            self.captions[name].setSizePolicy(field.sizePolicy())
            grid.addWidget(self.captions[name], 2 * row, column)
            grid.addWidget(field, 2 * row + 1, column)
            if isinstance(field, QLineEdit):
                field.textEdited.connect(partial(self._edit, name))
                field.editingFinished.connect(self._finish_typing)
            else:
                field.chosen.connect(partial(self._edit, name))
        for note in (self.fault, self.caution, self._legend):
            grid.addWidget(note, grid.rowCount(), 0, 1, _COLUMNS)
        self.show_weights(None)

    def show_record(self, record: ClinicalRecord) -> None:
        for name, field in self.fields.items():
            value = getattr(record, name)
            if isinstance(field, QLineEdit):
                field.setText("" if value is None else str(value).removesuffix(".0"))
            else:
                field.show_value(value)
        self.faults = {}
        self._mark()

    def show_weights(self, card: Card | None, outside: Collection[str] = ()) -> None:
        """Marks what the weights do not use, and values that their training never saw."""
        self._legend.setVisible(card is not None)
        self._outside = {}
        for name, caption in self.captions.items():
            attribute = _ATTRIBUTES.get(name, name)
            unused = card is not None and attribute not in card.attributes
            caption.setText(_CAPTIONS[name] + _UNUSED * unused)
            if attribute in outside and self._has_entry(name):
                self._outside[name] = f"{LABELS[name]} lies outside the weights’ training data."
        self._mark()

    def _has_entry(self, name: str) -> bool:
        field = self.fields[name]
        return bool(field.text() if isinstance(field, QLineEdit) else field.currentIndex())

    def _edit(self, name: str, _text: str = "") -> None:
        """Of two fields that contradict each other, the one edited later is refused."""
        self._edit_order.remove(name)
        self._edit_order.append(name)
        self._typing = name if name in _PARSERS else ""
        record, self.faults = ClinicalRecord(), {}
        for each in self._edit_order:
            try:
                record = replace(record, **{each: self._value(each)})
            except RecordError as error:
                self.faults[each] = error
            except ValueError as error:
                self.faults[each] = RecordError(f"{LABELS[each]} {error}", each)
        self._mark()
        self.edited.emit(record)

    def _value(self, name: str) -> Any:
        field = self.fields[name]
        if isinstance(field, QLineEdit):
            return _PARSERS[name](field.text())
        return field.value

    def _finish_typing(self) -> None:
        self._typing = ""
        self._mark()

    def _mark(self) -> None:
        """Half a date is no fault yet, so the field that is being typed in is not scolded."""
        faults = [error for name, error in self.faults.items() if name != self._typing]
        refused = {name for error in faults for name in error.fields}
        self.fault.say(*(f"{error}. The entry is not used." for error in faults))
        self.caution.say(*self._outside.values())
        for name, field in self.fields.items():
            mark = "refused" if name in refused else "outside" if name in self._outside else ""
            restyle(field, "mark", mark)
            restyle(field, "tone", "" if self._has_entry(name) else "unknown")


def _option_text(name: str, value: Any) -> str:
    return ClinicalRecord(**{name: value}).text(name)


def _field(name: str) -> QLineEdit | Choice:
    field: QLineEdit | Choice
    if name in _PARSERS:
        field = QLineEdit()
        field.setMaxLength(30)
        field.setPlaceholderText("yyyy-mm-dd" if _PARSERS[name] is typed.day else "unknown")
    else:
        options = (None, *CHOICES.get(name, (False, True)))
        field = Choice(name, {option: _option_text(name, option) for option in options})
    field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    field.setAccessibleName(LABELS[name])
    about = VERY_HIGH_RISK_FEATURES if name == "very_high_risk_features" else LABELS[name]
    field.setToolTip(tooltip(about))
    return field
