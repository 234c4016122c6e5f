"""Watch mode: every save of code or of heddle.toml builds, runs and checks."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from heddle.ui.window.actions import can_start
from heddle.ui.window.panes import PROBLEMS, RUNNER

if TYPE_CHECKING:
    from heddle.ui.window.main_window import MainWindow


class Watch(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.on: bool = False
        self._due = False
        self._soon = QTimer(self, singleShot=True, interval=0)  # Save All is one save
        self._soon.timeout.connect(self._run)
        window.editor.saved.connect(self._saved)
        window.workbench.job_started.connect(self._settle)  # a job's own saves start no run after it
        window.workbench.job_finished.connect(self._soon.start)
        window.workbench.opened.connect(self._stop)

    def toggle(self) -> None:
        self.on = self._due = not self.on
        if self.on:
            self._window.docks.show(RUNNER)
            self._window.editor.save_all()
            self._soon.start()

    def _stop(self) -> None:
        self.on = self._due = False

    def _settle(self) -> None:
        self._due = False

    def _saved(self, path: Path) -> None:
        if self.on and (workspace := self._window.workbench.workspace):
            from heddle.workspace.files.listing import affects_runs

            if path == workspace.document.file or affects_runs(workspace.document, path):
                self._due = True
                self._soon.start()

    def _run(self) -> None:
        window = self._window
        if not (self._due and can_start(window)):
            return
        self._due = False
        if window.docks.in_view(PROBLEMS):  # a failed build brought it up, and would again
            window.docks.show(RUNNER)
        runner = window.docks.content(RUNNER)
        window.projects.saves_before_job = False  # what has been typed since the save may be half a line
        try:
            runner.run()
        finally:
            window.projects.saves_before_job = True
        for page in window.editor.splits.pages():
            if page.file and page.modified:
                window.workbench.source_edited.emit(page.file.path)
