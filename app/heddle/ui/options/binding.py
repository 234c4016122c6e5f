"""The option panel, tied to the selected target, configuration and device."""

from __future__ import annotations

from contextlib import suppress

from heddle.devices.info import Device
from heddle.errors import HeddleError
from heddle.options import Chosen, DeviceTraits, has_table, load_table, merge
from heddle.project.model import Configuration
from heddle.project.outline import Keys
from heddle.ui.options.panel import OptionsPanel
from heddle.ui.tuner.winner_note import WinnerNote
from heddle.ui.workbench import Workbench
from heddle.workspace.configuring import settings


class BoundOptionsPanel(OptionsPanel):
    """With a configuration selected it edits that, and the target's own options show beneath."""

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._keys: Keys = ()
        self._stored: Chosen = {}
        self._marked: Device | None = None
        self.winner_note = WinnerNote(workbench)
        self.add_footnote(self.winner_note)
        self.changed.connect(self._store)
        self.header.cost_button.clicked.connect(self._measure_cost)
        self.tree.currentItemChanged.connect(self._offer_cost)
        workbench.job_started.connect(self._offer_cost)
        workbench.job_finished.connect(self._offer_cost)
        workbench.opened.connect(self._forget)
        workbench.project_changed.connect(self._follow_project)
        workbench.selection_changed.connect(self._follow_project)
        workbench.selection_changed.connect(self._follow_device)
        workbench.devices_changed.connect(self._follow_device)
        self._follow_project()
        self._follow_device()

    def _forget(self) -> None:
        self.show_options(None, {}, scope="")
        self.clear_history()

    def _follow_project(self) -> None:
        workspace, selection = self._workbench.workspace, self._workbench.selection
        name, configuration = selection.target, selection.configuration
        if workspace is None or name is None:
            self.show_options(None, {}, scope="")
            return
        target, scope = workspace.project.targets[name], f"Target {name}"
        table = load_table(target.model) if has_table(target.model) else None
        self._keys, self._stored = ("targets", name, "options"), target.options
        base: Chosen = {}
        fixed: dict[str, list[str]] = {}
        # The panel explains a misplaced option itself, and the build explains the rest.
        with suppress(HeddleError):
            resolved = settings(workspace, selection)
            table, fixed = resolved.table, resolved.fixed
        if configuration and table:
            scope, base = f"Configuration {configuration} of {name}", target.options
            self._keys = ("targets", name, "configurations", configuration, "options")
            self._stored = target.configurations.get(configuration, Configuration()).options
            with suppress(HeddleError):
                base = merge(table, base, table.presets.get(configuration, {}))
        self.show_options(table, self._stored, scope=scope, base=base, fixed=fixed)
        self._offer_cost()

    def _current_flag(self) -> str | None:
        row = self.tree.current_row
        if row is None or row.option is None or row.option.repeats:
            return None
        if row.state.in_force:
            return row.state.in_force[0].tokens[0]
        return row.option.name if row.option.kind == "switch" else None

    def _offer_cost(self) -> None:
        workspace, name = self._workbench.workspace, self._workbench.selection.target
        target = workspace.project.targets.get(name or "") if workspace else None
        self.header.cost_button.setVisible(
            bool(target and target.effective_kind == "program" and not target.offload)
        )
        flag = self._current_flag()
        self.header.cost_button.setEnabled(flag is not None and not self._workbench.busy)
        advice = "Select a switch, or an option that has a value, to see what it costs."
        self.header.cost_button.setToolTip(
            f"Run with and without {flag}, and compare time and error" if flag else advice
        )

    def _measure_cost(self) -> None:
        from heddle.ui.runner.tables import show_cost

        if flag := self._current_flag():
            show_cost(self._workbench, flag)

    def _store(self, chosen: Chosen) -> None:
        # Only the nodes that changed, so that an edit made outside to another one is kept.
        nodes = (node for node in self._stored | chosen if self._stored.get(node, []) != chosen.get(node, []))
        try:
            self._workbench.edit({(*self._keys, node): chosen.get(node) for node in nodes})
        except HeddleError as error:
            self._follow_project()
            self.header.show_error(f"The change was not saved. {error}")

    def _follow_device(self) -> None:
        workbench, device = self._workbench, self._workbench.device
        if device == self._marked:
            return
        self._marked = device
        if device is None:
            self.set_device("", None)
            return

        def probed(traits: DeviceTraits) -> None:
            if device == self._marked and traits.rejected:
                self.set_device(device.name, traits)

        def failed(error: HeddleError) -> None:
            workbench.status.emit(f"Options are marked without asking the driver. {error}")

        self.set_device(device.name, device.traits({}))
        workbench.tasks.start(
            lambda cancel: workbench.devices.traits(device, cancel, connect=False), probed, failed
        )
