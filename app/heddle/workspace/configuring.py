"""The options and defines that apply to a target."""

from __future__ import annotations

from heddle.build.request import BuildRequest, Settings, configuration_names
from heddle.errors import HeddleError
from heddle.running.resolving.names import require_known_overrides
from heddle.running.variants import varied_request
from heddle.workspace.selection import Selection, complete, require_known
from heddle.workspace.workspace import Workspace


def configurations(workspace: Workspace, target: str) -> list[str]:
    """The model's presets, then the target's own."""
    return configuration_names(workspace.project.targets[target])


def configuration_of_each(
    workspace: Workspace, targets: list[str], wanted: str | None
) -> dict[str, str | None]:
    """`wanted` for the targets that have it, of which there must be one, and None for the others."""
    offered = {name: configurations(workspace, name) for name in targets}
    if wanted:
        require_known(
            "configuration", wanted, dict.fromkeys(each for names in offered.values() for each in names)
        )
    return {name: wanted if wanted in offered[name] else None for name in targets}


def build_request(workspace: Workspace, selection: Selection) -> BuildRequest:
    project = workspace.project
    selection = complete(project, selection)
    if selection.target is None:
        raise HeddleError("No target is selected.")
    if selection.configuration is not None:
        require_known("configuration", selection.configuration, configurations(workspace, selection.target))
    request = BuildRequest(workspace.document, project, selection.target, selection.configuration)
    run = project.runs[selection.run] if selection.run else None
    return varied_request(request, run, selection.variant or {}, selection.overrides)


def settings(workspace: Workspace, selection: Selection) -> Settings:
    """`.table`, `.chosen` (target and configuration merged), `.fixed` (-D and -I) and `.phases`."""
    request = build_request(workspace, selection)
    return request.settings(request.target)


def check_overrides(workspace: Workspace, selection: Selection) -> None:
    """Refuse an override that names nothing in the target or its run."""
    run = workspace.project.runs.get(complete(workspace.project, selection).run or "")
    require_known_overrides(build_request(workspace, selection), run, selection.overrides)
