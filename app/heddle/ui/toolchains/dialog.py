"""The Toolchains dialog: what was found and refused, and installing, adding and removing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from heddle.cancel import CancelToken
from heddle.errors import Cancelled, HeddleError
from heddle.project.templates import MODEL_TITLES
from heddle.ui.tasks import Task, Tasks
from heddle.ui.toolchains.details import Details
from heddle.ui.widgets import Note, file_dialog, named
from heddle.units import format_bytes
from heddle.workspace import toolchains
from heddle.workspace.toolchains import InstallProgress, Overview, Row

_STEPS = 1000
_COLUMN_GAP = 16


class ToolchainsDialog(QDialog):
    changed = Signal(str, bool)  # what was done, and whether it may have brought or taken a driver
    surveyed = Signal()
    failed_unseen = Signal(object)  # a HeddleError, while the dialog was closed

    def __init__(self, tasks: Tasks, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Toolchains")
        self._tasks = tasks
        self._job: Task | None = None
        self._survey: Task | None = None
        self._wanted: str | None = None
        self.rows: list[Row] = []
        self.tree = named(QTreeWidget(), "Toolchains")
        self.tree.setRootIsDecorated(False)
        self.tree.setHeaderLabels(["Name", "Toolchain", "Version", "For", "State"])
        self.details = Details()
        self.message = Note(wrap=True)
        self.progress = named(QProgressBar(textVisible=False), "Progress")
        self.install_button = _button("&Install", self._install)
        self.remove_button = _button("&Remove", self._ask_to_remove)
        self.add_button = _button("Add by &Path…", self._ask_for_path)
        self.again_button = _button("&Look Again", partial(self._look, refresh=True))
        self.cancel_button = _button("&Cancel", self._cancel)
        self._lay_out()
        self.tree.currentItemChanged.connect(self._refresh)
        self.details.accept_box.toggled.connect(self._refresh)
        self.message.say("")
        self._refresh()
        self.resize(780, 500)

    @property
    def busy(self) -> bool:
        return bool(self._job or self._survey)

    @property
    def current(self) -> Row | None:
        index = self.tree.currentIndex().row()
        return self.rows[index] if 0 <= index < len(self.rows) else None

    def present(self, name: str | None = None) -> None:
        self._wanted = name
        self._look()
        self.show()
        self.raise_()
        self.activateWindow()

    def add(self, path: Path) -> None:
        def work(cancel: CancelToken) -> str:
            self._wanted = toolchains.add(path, cancel).name
            return f"Added {self._wanted}. It is now preferred to the others."

        self._start(f"Trying {path.name}", work, drivers_too=False)

    def _lay_out(self) -> None:
        running, buttons = QHBoxLayout(), QHBoxLayout()
        running.addWidget(self.progress, 1)
        running.addWidget(self.cancel_button)
        for button in (self.install_button, self.remove_button, self.add_button, self.again_button):
            buttons.addWidget(button)
        buttons.addStretch(1)
        buttons.addWidget(_button("Close", self.reject))
        column = QVBoxLayout(self)
        column.addWidget(self.tree, 1)
        column.addWidget(self.details)
        column.addWidget(self.message)
        column.addLayout(running)
        column.addLayout(buttons)

    def _look(self, *, refresh: bool = False) -> None:
        def ended(outcome: Overview | HeddleError) -> None:
            if self._survey is task:
                self._survey = None
                if isinstance(outcome, HeddleError):
                    self.message.say(f"Error: {outcome}", "error")
                else:
                    self._list(outcome)
                self._refresh()
                self.surveyed.emit()

        task = self._survey = self._tasks.start(partial(toolchains.overview, refresh=refresh), ended, ended)
        self._refresh()

    def _list(self, found: Overview) -> None:
        wanted, self._wanted = self._wanted or (self.current.name if self.current else None), None
        self.rows = found.rows + [
            Row(each.path.name, "", "", (), True, "system", each.path, problem=each.reason)
            for each in found.refused
            if not each.name
        ]
        self.tree.clear()
        for row in self.rows:
            models = ", ".join(MODEL_TITLES[model] for model in row.models)
            state = row.state
            if not row.installed and row.entry and row.entry.fetchable:
                state += f" ({format_bytes(row.entry.download_mib * 2**20)})"
            item = QTreeWidgetItem(self.tree, [row.name, row.title, row.version, models, state])
            if row.name == wanted or self.tree.topLevelItemCount() == 1:
                self.tree.setCurrentItem(item)
        for column in range(self.tree.columnCount() - 1):
            self.tree.setColumnWidth(column, self.tree.sizeHintForColumn(column) + _COLUMN_GAP)

    def _refresh(self) -> None:
        row, idle = self.current, self._job is None
        self.details.describe(row)
        entry = row.entry if row and not row.installed else None
        accepted = entry is not None and (entry.terms is None or self.details.accept_box.isChecked())
        self.install_button.setEnabled(not self.busy and accepted and bool(entry and entry.fetchable))
        self.remove_button.setEnabled(not self.busy and bool(row and row.removable))
        self.add_button.setEnabled(idle)
        self.details.accept_box.setEnabled(idle)
        self.again_button.setEnabled(not self.busy)
        self.progress.setVisible(not idle)
        self.cancel_button.setVisible(not idle)

    def _start(self, doing: str, work: Callable[[CancelToken], str], *, drivers_too: bool = True) -> None:
        def done(said: str) -> None:
            self._job = None
            self.message.say(said, "success")
            self.changed.emit(said, drivers_too)
            self._look()

        def failed(error: HeddleError) -> None:
            self._job = None
            if isinstance(error, Cancelled):
                self.message.say("Cancelled. Nothing was changed.", "muted")
            else:
                self.message.say(f"Error: {error}", "error")
                if not self.isVisible():
                    self.failed_unseen.emit(error)
            self._refresh()

        self._job = self._tasks.start(work, done, failed)
        self._show_progress(InstallProgress(doing))
        self._refresh()

    def _show_progress(self, progress: InstallProgress, title: str = "") -> None:
        if self._job and not self._job.cancel.cancelled:
            self.message.say(f"{title}{progress.text}…", "text")
            self.progress.setMaximum(0 if progress.fraction is None else _STEPS)
            self.progress.setValue(round((progress.fraction or 0) * _STEPS))

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel.cancel()
            self.message.say("Cancelling…", "muted")

    def _install(self) -> None:
        if not (self.current and (entry := self.current.entry)):
            return
        accepted = self.details.accept_box.isChecked()

        def report(progress: InstallProgress) -> None:
            self._tasks.post(partial(self._show_progress, progress, f"{entry.title}. "))

        def work(cancel: CancelToken) -> str:
            toolchains.install(entry, cancel, report, accept_license=accepted)
            return f"Installed {entry.title}."

        self._start(f"Installing {entry.title}", work)

    def _ask_to_remove(self) -> None:
        if not (row := self.current):
            return
        deletes = row.origin == "heddle"
        remove = partial(
            self._start, f"Removing {row.name}", lambda _: toolchains.remove(row.name), drivers_too=deletes
        )
        if not deletes:
            remove()
            return
        box = QMessageBox(QMessageBox.Icon.Question, "Remove Toolchain", f"Delete {row.title}?", parent=self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setInformativeText("Programs built with it may not run until it is installed again.")
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.addButton("Delete", QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: remove())
        box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
        box.open()

    def _ask_for_path(self) -> None:
        dialog = file_dialog(self, "Choose clang++, icpx or nvcc", Path("/opt"), ["All files (*)"])
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
        dialog.setOption(QFileDialog.Option.DontResolveSymlinks)
        dialog.fileSelected.connect(lambda name: self.add(Path(name)))
        dialog.open()


def _button(text: str, action: Callable[[], object]) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.clicked.connect(lambda: action())
    return button
