"""Tuning a project's runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from heddle.build.opencl.recipes import program_recipe, with_flags_of
from heddle.cancel import CancelToken
from heddle.devices.programs import Recipe
from heddle.errors import HeddleError, InputError
from heddle.project.model import Define, Run, Tuning
from heddle.running import variants
from heddle.running.names import Scope, define_from, macros, number_in
from heddle.running.program_results import ProgramRun
from heddle.running.programs import TRACE_EVENTS, run_program
from heddle.running.variants import Variant
from heddle.tuning.cache_file import read_cache
from heddle.tuning.database import Database
from heddle.tuning.kernel_meter import KernelMeter
from heddle.tuning.local_sizes import best_of_each_step, local_size_space
from heddle.tuning.program_meter import ProgramMeter
from heddle.tuning.replay import Replay
from heddle.tuning.results import Search, Started, Tried, Tuned
from heddle.tuning.space import Space
from heddle.tuning.t1.importing import Imported, import_into_folder, import_problem
from heddle.tuning.tuner import Tuner
from heddle.workspace import programs
from heddle.workspace.building import BuildFailed, build, built
from heddle.workspace.configuring import build_request, check_overrides
from heddle.workspace.events import Event, Progress, ignore
from heddle.workspace.runs import kernel_job
from heddle.workspace.selection import Selection, complete, runs_executable
from heddle.workspace.winners import database_path, keys_of, selected_run
from heddle.workspace.workspace import Workspace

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
    selection = replace(selection, variant={})
    make = _program_tuner if runs_executable(workspace.project, selection) else _kernel_tuner
    with (
        closing(Database(database_path(workspace))) as database,
        make(workspace, selection, search, database, cancel, listener) as tuner,
    ):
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


def declared_space(
    workspace: Workspace, selection: Selection, tuning: Tuning | None = None
) -> tuple[Space, dict[str, Define]]:
    """The space of the run's `tune` table, or of `tuning` in its place, and the untuned point."""
    selection = complete(workspace.project, replace(selection, variant={}))
    request, run = build_request(workspace, selection), selected_run(workspace, selection)
    assert run and selection.run
    tuning = tuning or run.tune or Tuning()
    scope = Scope(request, selection.run, msgspec.structs.replace(run, tune=tuning), selection.overrides)
    fixed = {
        name: [define_from(text)] for name, text in selection.overrides.items() if name in tuning.parameters
    }
    lists: dict[str, list[Define]] = {
        **tuning.parameters,
        **fixed,
        **{name: [*flags] for name, flags in tuning.options.items()},
    }
    now = macros(request) | {name: scope.names[name] for name in run.values}
    untuned = {
        name: _as_listed(now.get(name, values[0]), values) for name, values in lists.items()
    } | dict.fromkeys(tuning.options, "")
    space = Space(lists, tuning.constraints, scope.names)
    try:
        space.count  # noqa: B018 (so that a bad constraint is reported at its line, before any work)
    except InputError as error:
        raise scope.error(("tune", "constraints"), error.message) from None
    return space, untuned


def stored_results(
    workspace: Workspace, selection: Selection, cancel: CancelToken
) -> tuple[Tuned, Variant | None]:
    """What earlier tunings of the selection found, and their winner."""
    name = complete(workspace.project, selection).run or selection.kernel or ""
    if not database_path(workspace).exists():
        return Tuned(name, "", {}, []), None
    keys, run = keys_of(workspace, selection, cancel), selected_run(workspace, selection)
    with closing(Database(database_path(workspace))) as database:
        found, winner = database.results(keys.results).values(), database.winner(keys.winner)
    results = [each for each in found if variants.belongs_to(each.parameters, run, selection.overrides)]
    lists: dict[str, list[Define]] = {}
    for key, value in (pair for each in results for pair in each.parameters.items()):
        if value not in lists.setdefault(key, []):
            lists[key].append(value)
    lists = {key: sorted(values, key=lambda value: number_in(value) or 0) for key, values in lists.items()}
    return Tuned(name, "", lists, results), winner if winner and variants.belongs_to(
        winner, run, selection.overrides
    ) else None


def _as_listed(value: Define, values: list[Define]) -> Define:
    """The list's own spelling of a value, since a -D option holds its number as text."""
    return next((each for each in values if each == value or each == number_in(value)), value)


@contextmanager
def _kernel_tuner(
    workspace: Workspace,
    selection: Selection,
    search: Search,
    database: Database,
    cancel: CancelToken,
    listener: TuningListener,
) -> Iterator[Tuner]:
    request, run = build_request(workspace, selection), selected_run(workspace, selection)
    if request.project.targets[request.target].is_offline_opencl:
        raise InputError(
            "Kernels that are built offline cannot be tuned. Tune them in a target without 'offload'."
        )
    device, keys = workspace.devices.choose(selection.device, cancel), keys_of(workspace, selection, cancel)
    if by_launch := variants.tunes_launches(run):
        job, _ = kernel_job(workspace, selection, built(workspace, selection, cancel, listener), cancel)
        name, run = job.scope.name, job.scope.run
        space, untuned = local_size_space(job, device, search.mode)
    else:
        check_overrides(workspace, selection)
        name = complete(request.project, selection).run or ""
        space, untuned = declared_space(workspace, selection)
    assert run
    # The project and its text are taken once, so that an edit during the search cannot mix two kernels.
    bare, recipe, chosen = replace(request, added_defines={}), program_recipe(request), run

    def resolve(variant: Variant) -> tuple[Scope, Recipe]:
        varied = variants.varied_request(bare, chosen, variant, selection.overrides)
        return Scope(varied, name, variants.varied_run(chosen, variant), selection.overrides), with_flags_of(
            varied, recipe
        )

    with closing(
        KernelMeter(device, workspace.devices.worker(device), resolve, cancel, search.jobs)
    ) as meter:
        notes = (
            []
            if run.expect
            else ["The run has no 'expect', so variants were checked against the untuned result."]
        )
        listener(Progress("Compiling"))
        if not run.expect:
            meter.require_untuned()
        tuner = Tuner(name, device.name, space, untuned, meter, database, keys, notes=notes)
        if by_launch:
            tuner.extras = lambda results: best_of_each_step(results, untuned)
        yield tuner


@contextmanager
def _program_tuner(
    workspace: Workspace,
    selection: Selection,
    search: Search,
    database: Database,
    cancel: CancelToken,
    listener: TuningListener,
) -> Iterator[Tuner]:
    run: Run | None = selected_run(workspace, selection)
    if run is None or variants.tunes_launches(run):
        raise InputError(
            "An executable sets its own work-group sizes. Give its run defines or options to tune."
        )
    check_overrides(workspace, selection)
    space, untuned = declared_space(workspace, selection)
    keys = keys_of(workspace, selection, cancel)

    def start(variant: Variant, seconds: float) -> ProgramRun | str:
        if keys_of(workspace, selection, cancel).results != keys.results:
            raise HeddleError("The sources or options changed during tuning. Tune again.")
        result = build(workspace, replace(selection, variant=variant), cancel, ignore)
        if not result.ok:
            return BuildFailed(result).message
        launch = programs.launch_of(workspace, selection, result.graph.output, cancel)
        ran = run_program(
            replace(launch, observe=True, timeout=launch.timeout or seconds), cancel, max_events=TRACE_EVENTS
        )
        cancel.check()
        return ran

    notes = (
        []
        if run.expect_output
        else ["The run has no 'expect_output', so variants were checked by exit status alone."]
    )
    name = complete(workspace.project, selection).run or ""
    yield Tuner(name, "", space, untuned, ProgramMeter(start), database, keys, notes=notes)
