"""Looks at widgets and works their mouse as a reader would."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


def pixels_of(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    return rows[..., :3].astype(int)


def middle_of(mask):
    """As x and y, in a widget's coordinates."""
    assert mask.any()
    return np.argwhere(mask).mean(axis=0)[::-1] + 0.5


def send_mouse(widget, kind, position, button=LEFT, modifiers=PLAIN):
    none = Qt.MouseButton.NoButton
    changed = none if kind == QEvent.Type.MouseMove else button
    held = none if kind == QEvent.Type.MouseButtonRelease else button
    place = QPointF(*map(float, position))
    event = QMouseEvent(kind, place, widget.mapToGlobal(place), changed, held, modifiers)
    QApplication.sendEvent(widget, event)


def drag(widget, *positions, release=True, **keys):
    send_mouse(widget, QEvent.Type.MouseButtonPress, positions[0], **keys)
    for position in positions[1:]:
        send_mouse(widget, QEvent.Type.MouseMove, position, **keys)
    if release:
        send_mouse(widget, QEvent.Type.MouseButtonRelease, positions[-1], **keys)


def turn_wheel(widget, angle, position=(50, 50), modifiers=PLAIN):
    place, none = QPointF(*map(float, position)), Qt.MouseButton.NoButton
    phase = Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(place, place, QPoint(), QPoint(0, angle), none, modifiers, phase, False)
    QApplication.sendEvent(widget, event)
