"""Dark and quiet, so that the images are the brightest thing on the screen."""

from functools import cache
from string import Template

from PySide6.QtGui import QColor, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication

import resources

COLOURS = {
    "panel": "#16191e",
    "raised": "#20242b",
    "hover": "#2a3039",
    "line": "#2c313a",
    "selected": "#244463",
    "text": "#d9dde3",
    "muted": "#939ca9",
    "faint": "#6b7481",
    "accent": "#5aa9e6",
    "caution": "#e3b35c",
    "fault": "#f08a84",
}

_ICONS = resources.FOLDER / "icons"
_Role = QPalette.ColorRole
_PALETTE = {
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.HighlightedText),
    "raised": (_Role.Base, _Role.Button),
    "panel": (_Role.Window, _Role.AlternateBase),
    "faint": (_Role.PlaceholderText,),
    "selected": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.Accent),
}


def colour(name: str) -> QColor:
    return QColor(COLOURS[name])


@cache
def icon(name: str) -> QIcon:
    """Qt's own disabled look makes a light icon lighter still, so a dimmed one is added."""
    drawing = QIcon(str(_ICONS / f"{name}.svg"))
    dimmed = drawing.pixmap(20)
    with QPainter(dimmed) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
        painter.fillRect(dimmed.rect(), QColor("#4a525e"))
    for state in QIcon.State:
        drawing.addPixmap(dimmed, QIcon.Mode.Disabled, state)
    return drawing


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    palette = QPalette(colour("raised"), colour("panel"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("faint"))
    application.setPalette(palette)
    font = application.font()
    font.setPixelSize(12)
    application.setFont(font)
    application.setWindowIcon(icon("vesica"))


def style_sheet() -> str:
    """Set on the finished window: under a style sheet, each nesting of a widget restyles it."""
    sheet = Template((resources.FOLDER / "theme.qss").read_text(encoding="utf-8"))
    return sheet.substitute(COLOURS, icons=_ICONS.as_posix())
