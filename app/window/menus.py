"""Turns the table of commands into the menu bar and the toolbar."""

from collections.abc import Iterable, Mapping, Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar, QToolButton, QWidget

from app.window.actions import LAYOUT, TOOLBAR, Command, Group
from app.window.theme import icon
from app.window.widgets import having


class Menus:
    def __init__(
        self, window: QMainWindow, groups: Sequence[Group], widgets: Mapping[str, QWidget]
    ) -> None:
        self.groups = groups
        self.actions: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self._window = window
        self._commands = [command for _, commands in groups for command in commands]
        self._listed: dict[str, list[QAction]] = {}
        for path, commands in groups:
            menu = self._menu(path)
            if menu.actions():
                menu.addSeparator()
            menu.addActions([self._action(command) for command in commands])
        self.toolbar = self._toolbar(widgets)
        window.addToolBar(self.toolbar)

    def refresh(self) -> None:
        for command in self._commands:
            action = self.actions[command.title]
            action.setEnabled(bool(command.when()))
            if command.checked:
                action.setChecked(command.checked())

    def list_at_top(self, path: str, commands: Iterable[Command]) -> None:
        """For entries that come and go, such as recent studies. Their titles are users' text."""
        menu = self.menus[path]
        for action in self._listed.get(path, ()):
            menu.removeAction(action)
            action.deleteLater()
        self._listed[path] = []
        first = next(iter(menu.actions()), None)
        for command in commands:
            action = QAction(" ".join(command.title.split())[:120].replace("&", "&&"), menu)
            action.triggered.connect(lambda _=False, run=command.run: run())
            self._listed[path].append(action)
            menu.insertAction(first, action) if first else menu.addAction(action)
        menu.setEnabled(bool(menu.actions()))

    def _menu(self, path: str) -> QMenu:
        if path not in self.menus:
            parent, _, title = path.rpartition("/")
            holder = self._menu(parent) if parent else self._window.menuBar()
            self.menus[path] = holder.addMenu(title if parent else f"&{title}")
        return self.menus[path]

    def _action(self, command: Command) -> QAction:
        def run() -> None:
            command.run()
            self.refresh()

        action = self.actions[command.title] = QAction(command.title, self._window)
        action.setCheckable(command.checked is not None)
        action.setShortcut(QKeySequence(command.keys))
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(command.title + f"  ({keys})" * bool(keys))
        if command.icon:
            action.setIcon(icon(command.icon))
            action.setIconVisibleInMenu(command.checked is None)
        action.triggered.connect(run)
        return action

    def _toolbar(self, widgets: Mapping[str, QWidget]) -> QToolBar:
        bar = QToolBar("Toolbar", movable=False, iconSize=QSize(20, 20))
        bar.toggleViewAction().setVisible(False)
        for group in TOOLBAR:
            if bar.actions():
                bar.addSeparator()
            for name in group:
                bar.addWidget(widgets[name] if name in widgets else self._button(name))
        return bar

    def _button(self, name: str) -> QToolButton:
        button = having(QToolButton(), focusPolicy=Qt.FocusPolicy.NoFocus, iconSize=QSize(20, 20))
        if name == LAYOUT:
            button.setIcon(icon("layout"))
            button.setToolTip("Layout")
            button.setMenu(self.menus[name])
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            return button
        action = self.actions[name]
        button.setDefaultAction(action)
        if action.icon().isNull():
            button.setProperty("tone", "page" if action.isCheckable() else "primary")
        return button
