"""The Remote Hosts dialog: adding, updating, disconnecting and removing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from heddle.cancel import CancelToken
from heddle.errors import Cancelled, HeddleError
from heddle.ui.hosts.form import HostForm
from heddle.ui.markup import plain_tooltip
from heddle.ui.tasks import Task
from heddle.ui.widgets import Note, named
from heddle.ui.workbench import Workbench
from heddle.workspace import hosts
from heddle.workspace.hosts import Host

_WIDTHS = (150, 130, 250)


class HostsDialog(QDialog):
    """The list's last row stands for a new host."""

    def __init__(self, workbench: Workbench, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Remote Hosts")
        self._workbench = workbench
        self._job: Task | None = None
        self._listing: Task | None = None
        self.hosts: list[Host] = []
        self.tree = named(QTreeWidget(), "Hosts")
        self.tree.setRootIsDecorated(False)
        self.tree.setHeaderLabels(["Host", "State", "Devices", "Compilers"])
        for column, width in enumerate(_WIDTHS):
            self.tree.setColumnWidth(column, width)
        self.form, self.message = HostForm(), Note(wrap=True)
        self.progress = named(QProgressBar(textVisible=False, maximum=0), "Progress")
        self.set_up_button = _button("", self._set_up)
        self.disconnect_button = _button("&Disconnect", self._disconnect)
        self.remove_button = _button("&Remove", self._remove)
        self.cancel_button = _button("&Cancel", self._cancel)
        self.set_up_button.setDefault(True)
        self._lay_out()
        self.tree.currentItemChanged.connect(self._chosen)
        self.form.edited.connect(self._refresh)
        workbench.job_started.connect(self._refresh)
        workbench.job_finished.connect(self._refresh)
        self.message.say("")
        self._refresh()
        self.resize(760, 480)

    @property
    def busy(self) -> bool:
        return bool(self._job or self._listing)

    @property
    def current(self) -> Host | None:
        index = self.tree.currentIndex().row()
        return self.hosts[index] if 0 <= index < len(self.hosts) else None

    def present(self) -> None:
        if not self._job:
            self.message.say("")
            self._list(None)
        self.show()
        self.raise_()
        self.activateWindow()

    def _lay_out(self) -> None:
        running, buttons = QHBoxLayout(), QHBoxLayout()
        running.addWidget(self.progress, 1)
        running.addWidget(self.cancel_button)
        for button in (self.set_up_button, self.disconnect_button, self.remove_button):
            buttons.addWidget(button)
        buttons.addStretch(1)
        buttons.addWidget(_button("Close", self.reject))
        column = QVBoxLayout(self)
        column.addWidget(self.tree, 1)
        column.addWidget(self.form)
        column.addWidget(self.message)
        column.addLayout(running)
        column.addLayout(buttons)

    def _list(self, wanted: str | None) -> None:
        def read(_: CancelToken) -> list[tuple[Host, str]]:
            return [(each, hosts.state_of(each)) for each in hosts.read_hosts().values()]

        def ended(found: list[tuple[Host, str]] | HeddleError) -> None:
            self._listing = None
            if isinstance(found, HeddleError):
                self.message.say(f"Error: {found}", "error")
            self._fill([] if isinstance(found, HeddleError) else found, wanted)

        self._listing = self._workbench.tasks.start(read, ended, ended)

    def _fill(self, found: list[tuple[Host, str]], wanted: str | None) -> None:
        self.tree.clear()
        self.hosts = [host for host, _ in found]
        for host, state in found:
            devices = ", ".join(each.name for each in host.inventory.devices) or "No OpenCL device"
            connected = self._workbench.devices.remotes.connected(host.name)
            texts = [
                host.name,
                "Connected" if connected else state,
                devices,
                hosts.compilers_of(host) or "None",
            ]
            item = QTreeWidgetItem(self.tree, texts)
            for column, text in enumerate(texts):
                item.setToolTip(
                    column, plain_tooltip("\n".join([text, *host.inventory.problems * (column == 2)]))
                )
        QTreeWidgetItem(self.tree, ["New host…"])
        row = next((index for index, host in enumerate(self.hosts) if host.name == wanted), 0)
        self.tree.setCurrentIndex(self.tree.model().index(row, 0))
        if not self.hosts:
            self.form.name.setFocus()

    def _chosen(self) -> None:
        self.form.show_host(self.current)

    def _refresh(self) -> None:
        host, idle = self.current, self._job is None
        connected = bool(host and self._workbench.devices.remotes.connected(host.name))
        free = idle and not (connected and self._workbench.busy)  # each would end the running job
        self.set_up_button.setText("&Update" if host else "&Set Up and Add")
        self.set_up_button.setEnabled(free and bool(self.form.name.text().strip()))
        self.disconnect_button.setEnabled(free and connected)
        self.remove_button.setEnabled(free and host is not None)
        for widget in (self.tree, self.form):
            widget.setEnabled(idle)
        self.progress.setVisible(not idle)
        self.cancel_button.setVisible(not idle)

    def _set_up(self) -> None:
        try:
            host = self.form.host()
        except HeddleError as error:
            self.message.say(f"Error: {error}", "error")
            return

        def say(text: str) -> None:
            self._workbench.tasks.post(partial(self.message.say, f"{text}…", "text"))

        pool = self._workbench.devices
        self._start(host.name, lambda cancel: hosts.summary_of(hosts.set_up(pool, host, cancel, say)))

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel.cancel()

    def _disconnect(self) -> None:
        def work(name: str, _: CancelToken) -> str:
            self._workbench.devices.remotes.disconnect(name)
            return f"Disconnected from {name}. The next job there connects again."

        if host := self.current:
            self._start(host.name, partial(work, host.name))

    def _remove(self) -> None:
        if host := self.current:
            self._start(host.name, lambda _: hosts.remove(self._workbench.devices, host.name))

    def _start(self, name: str, work: Callable[[CancelToken], str]) -> None:
        def done(said: str) -> None:
            self._job = None
            self.message.say(said, "success")
            self._workbench.status.emit(said)
            self._workbench.find_devices()
            self._list(name)

        def failed(error: HeddleError) -> None:
            self._job = None
            stopped = isinstance(error, Cancelled)
            self.message.say("Cancelled." if stopped else f"Error: {error}", "muted" if stopped else "error")
            if not self.isVisible():
                self._workbench.failed.emit(error)
            self._refresh()

        self._job = self._workbench.tasks.start(work, done, failed)
        self._refresh()


def open_hosts_dialog(workbench: Workbench, window: QWidget) -> HostsDialog:
    """The dialog is kept, so that a set-up goes on while it is closed."""
    dialog = window.findChild(HostsDialog) or HostsDialog(workbench, window)
    dialog.present()
    return dialog


def _button(text: str, action: Callable[[], object]) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.clicked.connect(lambda: action())
    return button
