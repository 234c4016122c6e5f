"""A host's settings, and what setting Heddle up there does."""

from __future__ import annotations

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QGroupBox, QLineEdit

from heddle.ui.widgets import Note, named
from heddle.workspace import hosts
from heddle.workspace.hosts import Host


class HostForm(QGroupBox):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._host: Host | None = None
        self.name = named(QLineEdit(placeholderText="As you give it to ssh, such as gpubox"), "Host")
        self.prefix = named(QLineEdit(placeholderText="Optional, such as srun --gpus=1"), "Command prefix")
        self.python = named(QLineEdit(placeholderText="Optional: the path of Python 3.11 or later"), "Python")
        self.note = Note(wrap=True)
        rows = QFormLayout(self)
        for label, field in (
            ("&Host", self.name),
            ("Command &prefix", self.prefix),
            ("P&ython", self.python),
        ):
            rows.addRow(label, field)
            field.textChanged.connect(self._edited)
        rows.addRow(self.note)
        self.show_host(None)

    def show_host(self, host: Host | None) -> None:
        """None for a new one."""
        self._host = host
        self.setTitle("Settings" if host else "New host")
        self.name.setReadOnly(host is not None)
        texts = (host.name, host.prefix, host.python) if host else ("", "", "")
        for field, text in zip((self.name, self.prefix, self.python), texts, strict=True):
            field.setText(text)
        self._edited()

    def host(self) -> Host:
        """Raises InputError."""
        prefix, python = self.prefix.text().strip(), self.python.text().strip()
        if self._host:
            return replace(self._host, prefix=prefix, python=python)
        return hosts.new_host(self.name.text(), prefix, python)

    def _edited(self) -> None:
        self.note.say(hosts.what_setup_does(self.name.text().strip()[:60] or "the host"))
        self.edited.emit()
