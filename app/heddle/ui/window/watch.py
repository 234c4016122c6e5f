"""Watch mode: every save of code or of heddle.toml, in any editor, builds, runs and checks."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from heddle.cancel import CancelToken
from heddle.errors import HeddleError
from heddle.ui.tasks import Task
from heddle.ui.window.actions import can_start
from heddle.ui.window.panes import PROBLEMS, RUNNER

if TYPE_CHECKING:
    from heddle.ui.window.main_window import MainWindow
    from heddle.workspace.watching import Stamp


class Watch(QObject):
    """Heddle's own saves count at once. Their stamps are kept, so that they do not count again when found."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._task: Task | None = None
        self._counted: dict[str, Stamp | None] = {}
        self._due = False
        self._soon = QTimer(self, singleShot=True, interval=0)  # Save All is one save
        self._soon.timeout.connect(self._run)
        window.editor.saved.connect(self._saved_here)
        window.workbench.project_changed.connect(self._project_changed)
        window.workbench.job_started.connect(self._settle)  # a job's own saves start no run after it
        window.workbench.job_finished.connect(self._soon.start)
        window.workbench.opened.connect(self._stop)

    @property
    def on(self) -> bool:
        return self._task is not None

    def toggle(self) -> None:
        window, tasks = self._window, self._window.workbench.tasks
        if self.on or (workspace := window.workbench.workspace) is None:
            self._stop()
            return

        def watch(cancel: CancelToken) -> None:
            from heddle.workspace.watching import saves

            for found in saves(workspace.document, cancel):
                tasks.post(partial(take, found))

        def take(found: dict[Path, Stamp | None]) -> None:
            if self._task is task:
                self._count(found)

        def failed(error: HeddleError) -> None:
            if self._task is task:
                self._stop()
                window.commands.refresh()
                window.notices.say(f"Watch mode has stopped. {error}")

        window.docks.show(RUNNER)
        window.editor.save_all()
        task = self._task = tasks.start(watch, lambda _: None, failed)

    def _stop(self) -> None:
        if self._task:
            self._task.cancel.cancel()
        self._task, self._counted, self._due = None, {}, False

    def _settle(self) -> None:
        self._due = False

    def _project_changed(self) -> None:
        if workspace := self._window.workbench.workspace:
            self._saved_here(workspace.document.file)

    def _saved_here(self, path: Path) -> None:
        if self.on and (workspace := self._window.workbench.workspace):
            from heddle.workspace.files.listing import affects_runs
            from heddle.workspace.watching import stamp

            if path == workspace.document.file or affects_runs(workspace.document, path):
                self._count({path: stamp(path)})

    def _count(self, found: dict[Path, Stamp | None]) -> None:
        stamps = {os.path.realpath(path): each for path, each in found.items()}
        if not (stamps and stamps.items() <= self._counted.items()):
            self._counted |= stamps
            self._due = True
            self._soon.start()

    def _run(self) -> None:
        window = self._window
        if not (self._due and can_start(window)):
            return
        window.editor.check_disk()  # a tab that reloaded later would mark the new result as outdated
        self._due = False
        if window.docks.in_view(PROBLEMS):  # a failed build brought it up, and would again
            window.docks.show(RUNNER)
        runner = window.docks.content(RUNNER)
        window.projects.saves_before_job = False  # what has been typed since the save may be half a line
        try:
            runner.run(as_stored=True)
        finally:
            window.projects.saves_before_job = True
        for page in window.editor.splits.pages():
            if page.file and page.modified:
                window.workbench.source_edited.emit(page.file.path)
