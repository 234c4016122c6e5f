"""The line under the option panel's flags that says what the stored winner adds to them."""

from __future__ import annotations

import shlex

from heddle.cancel import CancelToken
from heddle.ui.latest import Latest
from heddle.ui.widgets import Note, plain_tip
from heddle.ui.workbench import Workbench
from heddle.workspace.configuring import settings
from heddle.workspace.selection import Selection
from heddle.workspace.workspace import Workspace

_LONGEST = 160


def _added_flags(workspace: Workspace, selection: Selection, cancel: CancelToken) -> str:
    from heddle.workspace.winners import with_winner

    if not (tuned := with_winner(workspace, selection, cancel)).variant:
        return ""
    before, after = settings(workspace, selection).phases, settings(workspace, tuned).phases
    added = (flag for phase, flags in after.items() for flag in flags if flag not in before.get(phase, ()))
    return shlex.join(dict.fromkeys(added))


class WinnerNote(Note):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__(role="text", wrap=True)
        self.setAccessibleName("Flags of the tuned variant")
        self.hide()
        self._workbench, self._lookup = workbench, Latest(workbench.tasks, self)
        self._lookup.failed.connect(lambda: self._show(""))  # the next build explains it
        for signal in (
            workbench.project_changed,
            workbench.selection_changed,
            workbench.job_finished,
            workbench.tuning_changed,
        ):
            signal.connect(self._look_up)
        self._look_up()

    def _look_up(self) -> None:
        workspace, selection = self._workbench.workspace, self._workbench.selection
        if workspace is None or selection.run is None:
            self._lookup.drop()
            self._show("")
        else:
            self._lookup.start_with_token(
                lambda cancel: _added_flags(workspace, selection, cancel), self._show
            )

    def _show(self, flags: str) -> None:
        short = flags if len(flags) <= _LONGEST else f"{flags[:_LONGEST]}…"
        self.say(flags and f"The Tuner's winner overrides these with: {short}")
        self.setToolTip(plain_tip(flags.replace(" -", "\n-")))
