"""Profiling a project's runs, and the sessions that this leaves."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from heddle.cancel import CancelToken
from heddle.errors import Cancelled, HeddleError, InputError
from heddle.profiling.comparison import compare
from heddle.profiling.findings import findings
from heddle.profiling.kernels import KernelProfiler
from heddle.profiling.sampling import Sampling
from heddle.profiling.session import Profile
from heddle.profiling.statistics import Speedup
from heddle.profiling.store import SessionStore
from heddle.storage import state_dir
from heddle.workspace.building import built
from heddle.workspace.configuring import build_request, configurations
from heddle.workspace.events import Listener, Progress, ignore
from heddle.workspace.runs import kernel_job
from heddle.workspace.selection import Selection
from heddle.workspace.workspace import Workspace

_DEFAULT = Sampling()


@dataclass(frozen=True)
class SurveyRow:
    """`speedup` is against the first row that has a profile."""

    label: str
    profile: Profile | None = None
    error: str | None = None
    speedup: Speedup | None = None


@dataclass(frozen=True)
class Survey:
    rows: list[SurveyRow]


def sessions(workspace: Workspace | None) -> SessionStore:
    """Without a project, the sessions of executables that were picked from disk."""
    return SessionStore((workspace.document.results_dir if workspace else state_dir()) / "sessions")


def profile(
    workspace: Workspace,
    selection: Selection,
    cancel: CancelToken,
    listener: Listener = ignore,
    *,
    sampling: Sampling = _DEFAULT,
    name: str | None = None,
) -> Profile:
    """Build, measure and save a session."""
    request = build_request(workspace, selection)
    job, _ = kernel_job(workspace, selection, built(workspace, selection, cancel, listener))
    device = workspace.devices.choose(selection.device, cancel)
    worker = workspace.devices.worker(device)
    made = KernelProfiler(job, device, worker, cancel, lambda text: listener(Progress(text))).profile(
        sampling
    )
    session = msgspec.structs.replace(
        made.session,
        name=name or made.session.name,
        configuration=selection.configuration,
        options=request.settings(request.target).phases,
        sources={os.path.relpath(path, request.root): text for path, text in made.session.sources.items()},
        findings=findings(made.session, made.trace, device),
    )
    return _saved(Profile(session, made.trace), sessions(workspace))


def profile_file(
    path: Path,
    argv: Sequence[str],
    cancel: CancelToken,
    listener: Listener = ignore,
    *,
    store: SessionStore,
    sampling: Sampling = _DEFAULT,
    name: str | None = None,
) -> Profile:
    raise HeddleError("Executables cannot be profiled yet.")


def profile_across(
    workspace: Workspace,
    selection: Selection,
    across: Literal["devices", "configurations"],
    cancel: CancelToken,
    listener: Listener = ignore,
    *,
    sampling: Sampling = _DEFAULT,
) -> Survey:
    """A session on each device or in each configuration, the selected one first. One failure ends only its row."""
    rows: list[SurveyRow] = []
    for label, variant in _variants(workspace, selection, across, cancel).items():
        try:
            made = profile(workspace, variant, cancel, listener, sampling=sampling, name=label)
        except Cancelled:
            raise
        except HeddleError as error:
            rows.append(SurveyRow(label, error=str(error)))
            continue
        first = next((row.profile for row in rows if row.profile), None)
        rows.append(
            SurveyRow(label, made, speedup=compare(first.session, made.session).speedup if first else None)
        )
    return Survey(rows)


def _variants(
    workspace: Workspace, selection: Selection, across: str, cancel: CancelToken
) -> dict[str, Selection]:
    target = build_request(workspace, selection).target
    if across == "configurations":
        names = [selection.configuration, None, *configurations(workspace, target)]
        return {name or "default": replace(selection, configuration=name) for name in names}
    if workspace.project.targets[target].effective_kind == "executable":
        raise InputError("An executable chooses its own device. Compare configurations or sessions instead.")
    real = (each for each in workspace.devices.listing(cancel).devices if each.vendor != "oclgrind")
    devices = [workspace.devices.choose(selection.device, cancel), *real]
    return {each.id: replace(selection, device=each.id) for each in devices}


def _saved(made: Profile, store: SessionStore) -> Profile:
    """A full disk does not cost the user what was just measured."""
    try:
        store.save(made)
    except HeddleError as error:
        notes = [*made.session.notes, f"The session was not saved. {error}"]
        return Profile(msgspec.structs.replace(made.session, notes=notes), made.trace)
    return made
