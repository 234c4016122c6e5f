"""Tuning a project's runs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from pathlib import Path

from heddle.cancel import CancelToken
from heddle.errors import InputError
from heddle.running import variants
from heddle.running.variants import Variant
from heddle.tuning.cache_file import read_cache
from heddle.tuning.database import Database
from heddle.tuning.recalling import recall
from heddle.tuning.replay import Replay
from heddle.tuning.results import Search, Started, Tried, Tuned
from heddle.tuning.search import Meter
from heddle.tuning.t1.importing import Imported, import_into_folder, import_problem
from heddle.tuning.tuner import Setup, Tuner
from heddle.workspace.events import Event, Progress
from heddle.workspace.selection import Selection, complete
from heddle.workspace.tuning_setup import declared_space, set_up
from heddle.workspace.winners import database_path, keys_of, selected_run
from heddle.workspace.workspace import Workspace

__all__ = ["TuningListener", "declared_space", "import_t1", "replay", "stored_results", "tune"]

TuningListener = Callable[[Event | Started | Tried], None]
_DEFAULT = Search()


def tune(
    workspace: Workspace,
    selection: Selection,
    cancel: CancelToken,
    listener: TuningListener = lambda event: None,
    *,
    search: Search = _DEFAULT,
) -> Tuned:
    """Search, store each result, and keep the winner for later runs. Stop gives the results so far."""
    if search.cluster:
        from heddle.workspace.remote.cluster import set_up_on_cluster

        if workspace.host_of(selection):  # the cluster's workers know a device by its own name
            selection = replace(selection, device=(selection.device or "").partition("/")[2] or None)
        measuring: AbstractContextManager[tuple[Setup, Meter]] = set_up_on_cluster(
            workspace, selection, search, cancel, listener
        )
    elif host := workspace.host_of(selection):
        from heddle.workspace.remote.meter import set_up_on_host

        # First, since a new connection may find another device behind the same id.
        workspace.devices.remotes.link(host, cancel, lambda text: listener(Progress(text)))
        measuring = set_up_on_host(workspace, selection, search, cancel, listener)
    else:
        measuring = set_up(workspace, selection, search, cancel, listener)
    keys = None if search.cluster else keys_of(workspace, selection, cancel)  # before the sources can change
    with closing(Database(database_path(workspace))) as database, measuring as (setup, meter):
        tuner = Tuner(setup, meter, database, keys or keys_of(workspace, selection, cancel, setup.where))
        return tuner.tune(search, cancel, listener, lambda text: listener(Progress(text)))


def replay(
    path: Path,
    cancel: CancelToken,
    listener: TuningListener = lambda event: None,
    *,
    search: Search = _DEFAULT,
) -> Tuned:
    """Search a Kernel Tuner cache file. It needs no project and no device, and stores nothing."""
    listener(Progress(f"Reading {path.name}"))
    return Replay(read_cache(path, cancel)).search(search, cancel, listener)


def import_t1(workspace: Workspace | None, path: Path, into: Path | None = None) -> Imported:
    """Add a T1 problem to the open project, or else to the one in `into`, by default beside the file."""
    if workspace is None:
        return import_into_folder(path, into or path.parent)
    return import_problem(path, workspace.document)


def stored_results(
    workspace: Workspace, selection: Selection, cancel: CancelToken
) -> tuple[Tuned, Variant | None]:
    """What earlier tunings of the selection found, and their winner."""
    name = complete(workspace.project, selection).run or selection.kernel or ""
    if not database_path(workspace).exists():
        return Tuned(name, "", {}, []), None
    keys, run = keys_of(workspace, selection, cancel), selected_run(workspace, selection)
    space = None
    if run and run.tune and run.tune.constraints and not variants.tunes_launches(run):
        with suppress(InputError):  # a constraint that is being mended hides nothing; tuning reports it
            space, _ = declared_space(workspace, selection)

    def belongs(variant: Variant) -> bool:
        if not variants.belongs_to(variant, run, selection.overrides):
            return False
        with suppress(InputError):
            return space is None or space.point(variant) is not None
        return True

    with closing(Database(database_path(workspace))) as database:
        return recall(database, keys, name, belongs, by_launch=variants.tunes_launches(run))
