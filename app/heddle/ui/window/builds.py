"""The Build command, and what the window does with any job's build and failure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from heddle.build.graph import Graph
from heddle.build.results import BuildResult, StageResult
from heddle.diagnostics import Diagnostic
from heddle.errors import Cancelled, HeddleError
from heddle.ui.window.panes import PIPELINE, PROBLEMS
from heddle.workspace.events import Event, Progress

if TYPE_CHECKING:
    from heddle.cancel import CancelToken
    from heddle.ui.window.main_window import MainWindow
    from heddle.workspace.events import Listener
    from heddle.workspace.selection import Selection
    from heddle.workspace.workspace import Workspace


def _build(workspace: Workspace, selection: Selection, cancel: CancelToken, report: Listener) -> BuildResult:
    from heddle.workspace.building import build

    return build(workspace, selection, cancel, report)


class Builds(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.events: list[Event] = []  # those of the latest build, for a pane that is made after it
        self.last: tuple[str | None, BuildResult] | None = None  # with its target
        self._target: str | None = None
        self._failed = False
        workbench = window.workbench
        workbench.opened.connect(self._forget)
        workbench.job_started.connect(self._started)
        workbench.reported.connect(self._reported)
        workbench.failed.connect(self._show_failure)

    def start(self) -> None:
        docks = self._window.docks
        if self._window.workbench.start("Building", _build) and not docks.in_view(PROBLEMS):
            docks.show(PIPELINE)

    def _forget(self) -> None:
        self.events.clear()
        self.last = None

    def _started(self) -> None:
        self._target = self._window.workbench.selection.target
        self._failed = False
        self._window.notices.latest.hide()

    def _reported(self, event: object) -> None:
        window = self._window
        if isinstance(event, Progress):
            window.status.say(event.text)
        if isinstance(event, Graph):
            self.events.clear()
        if isinstance(event, Graph | StageResult | BuildResult):
            self.events.append(event)
        if isinstance(event, BuildResult):
            self.last = (self._target, event)
            self._failed = not event.ok
            window.status.say(event.summary)
            window.diagnostics.publish("build", event.diagnostics)
            if not event.ok:
                if not any(each.severity == "error" for each in event.diagnostics):
                    window.docks.show(PIPELINE)  # only the stage's log can explain
                elif not window.docks.in_view(PIPELINE):
                    window.docks.show(PROBLEMS)

    def _show_failure(self, error: HeddleError) -> None:
        window, already_shown = self._window, self._failed
        self._failed = False
        if isinstance(error, Cancelled):
            window.status.say(error.message)
        elif not (already_shown and getattr(error, "result", None)):
            window.status.say(f"Error: {error.message}")
            if error.file and error.line:
                window.diagnostics.publish("job", [Diagnostic.from_error(error)])
            if not window.workbench.failure_has_a_pane:
                window.notices.report(error)
