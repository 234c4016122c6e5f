"""Says when some files or folders are worth a look."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

# Lets a program that deletes and rewrites a file finish first.
_SETTLE_MS = 100
# Network file systems send no notices, and nor does a deleted file when it comes back.
_POLL_MS = 1500


class FileWatcher(QObject):
    check_due = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._paths: set[str] = set()
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._check)
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._check)
        self._watcher = QFileSystemWatcher(self)
        self._watcher.fileChanged.connect(self._noticed)
        self._watcher.directoryChanged.connect(self._noticed)

    def watch(self, paths: Iterable[Path]) -> None:
        self._paths = {str(path) for path in paths}
        if unwanted := self._watched() - self._paths:
            self._watcher.removePaths(list(unwanted))
        self._renew()
        if self._paths:
            self._poll.start()
        else:
            self._poll.stop()

    def _watched(self) -> set[str]:
        return {*self._watcher.files(), *self._watcher.directories()}

    def _renew(self) -> None:
        # A save by rename ends the watch on the old file.
        if lost := self._paths - self._watched():
            self._watcher.addPaths(list(lost))

    def _noticed(self) -> None:
        self._settle.start()

    def _check(self) -> None:
        self._renew()
        self.check_due.emit()
