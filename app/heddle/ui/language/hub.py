"""The window's handle on language intelligence. The rest is loaded once the window has been painted."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

if TYPE_CHECKING:
    from heddle.ui.editor.view.code_editor import CodeEditor
    from heddle.ui.language.assistant import Assistant
    from heddle.ui.language.navigation import Navigator
    from heddle.ui.language.session import Session
    from heddle.ui.window.main_window import MainWindow

_START_DELAY_MS = 200  # the panes and the first keys come first
_MODULES = ("heddle.workspace.language.code", "heddle.ui.language.assistant", "heddle.ui.language.navigation")


@dataclass(frozen=True)
class Extra:
    """A further row for the completion list. `insert` gets the position where the typed word starts."""

    text: str
    detail: str
    insert: Callable[[CodeEditor, int], object]
    kind: str = "snippet"


@dataclass(frozen=True)
class Parts:
    session: Session
    assistant: Assistant
    navigator: Navigator


class Language(QObject):
    reviewed = Signal()  # the current file, or what is known of it, changed

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._parts: Parts | None = None
        self.extra_completions: list[Callable[[CodeEditor], Iterable[Extra]]] = []

    @property
    def loaded(self) -> bool:
        return self._parts is not None

    @property
    def parts(self) -> Parts:
        if self._parts is None:
            from heddle.ui.language.assistant import Assistant
            from heddle.ui.language.navigation import Navigator
            from heddle.ui.language.session import Session

            session = Session(self._window)
            session.changed.connect(self.reviewed)
            navigator = Navigator(self._window, session)
            self._parts = Parts(session, Assistant(self._window, session, navigator), navigator)
        return self._parts

    def start(self) -> None:
        QTimer.singleShot(_START_DELAY_MS, self, self._load)

    def _load(self) -> None:
        def imported(_: object) -> None:
            self.parts.session.send()

        tasks, report = self._window.workbench.tasks, self._window.notices.report
        tasks.start(lambda _: [import_module(name) for name in _MODULES], imported, report)

    def close(self) -> None:
        if self._parts:
            self._parts.session.close()
