import pytest

from viewer.reading_area import ReadingArea
from viewer.state import ReadingState


@pytest.fixture
def state():
    state = ReadingState()
    yield state
    state.close()


@pytest.fixture
def shown(qtbot):
    def show(widget, width, height):
        qtbot.addWidget(widget)
        widget.resize(width, height)
        widget.show()
        qtbot.waitExposed(widget)
        return widget

    return show


@pytest.fixture
def area(state, shown):
    return shown(ReadingArea(state), 1200, 560)


@pytest.fixture
def view_of(area, state, qtbot):
    """The view of a pane, by its number, once all panes have caught up."""

    def view(number):
        qtbot.waitUntil(lambda: bool(area.grab()) and area.settled)
        return area.frames[state.panes[number]].view

    return view
