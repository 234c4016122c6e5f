"""Build a target, run it on a device, check the result and time it."""

from __future__ import annotations

import argparse
from pathlib import Path

from heddle.cancel import CancelToken
from heddle.cli.common import (
    add_program_arguments,
    add_selection,
    environment_from,
    opened,
    progress,
    selection_from,
)
from heddle.cli.output.run import kernel_report, program_report
from heddle.cli.report import Report
from heddle.cli.watch import Round, watch
from heddle.diagnostics import Diagnostic
from heddle.errors import HeddleError, InputError
from heddle.storage import write_atomic
from heddle.workspace import runs
from heddle.workspace.events import Listener
from heddle.workspace.selection import Selection, runs_executable, uses_device
from heddle.workspace.workspace import Workspace

ALWAYS: dict[str, object] = {
    "diagnostics": [],
    "stdout": "",
    "verdict": "fail",
    "steps": [],
    "exit_code": None,
    "offloaded": False,
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--kernel", metavar="NAME", help="run this kernel with default arguments")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each buffer as NAME.npy")
    parser.add_argument("--repeats", type=int, metavar="N", help="how often to time the steps")
    help_sanitize = "look for out-of-bounds accesses, races, divergent barriers and uninitialised reads"
    parser.add_argument("--sanitize", action="store_true", default=None, help=help_sanitize)
    help_errors = "draw where each failed check is wrong, as NAME.errors.png"
    parser.add_argument("--errors", type=Path, metavar="DIR", help=help_errors)
    help_watch = "run again after every save, and show the new time beside the last"
    parser.add_argument("--watch", action="store_true", help=help_watch)
    add_program_arguments(parser)


def execute(args: argparse.Namespace) -> Report:
    selection = selection_from(args)  # a mistake here is not one that a save could mend
    with opened(args) as workspace:
        if args.watch:
            return watch(workspace, lambda: _round(workspace, selection, args), as_json=args.json)
        return _run(workspace, selection, args)[0]


def _round(workspace: Workspace, selection: Selection, args: argparse.Namespace) -> Round:
    try:
        workspace.document.reload()
        return _run(workspace, selection, args)
    except HeddleError as error:
        return Report.of(error), None


def _run(workspace: Workspace, selection: Selection, args: argparse.Namespace) -> Round:
    run = _run_program if runs_executable(workspace.project, selection) else _run_kernels
    with progress(args) as listener:
        return run(workspace, selection, args, listener)


def _run_kernels(
    workspace: Workspace, selection: Selection, args: argparse.Namespace, listener: Listener
) -> Round:
    if args.passed_on or args.env:
        raise InputError("Arguments and --env are for executables, and this is a kernel run.")
    cancel, one_device = CancelToken(), args.device is not None
    result = runs.run(
        workspace,
        selection,
        cancel,
        listener,
        repeats=args.repeats,
        sanitize=bool(args.sanitize),
        one_device=one_device,
    )
    drawn: dict[str, Path] = {}
    try:
        for picture in result.pictures if args.errors else ():
            write_atomic(path := args.errors / f"{picture.buffer}.errors.png", picture.png)
            drawn[picture.buffer] = path.absolute()
        for buffer in result.buffers if args.save else ():
            runs.save(workspace, result, buffer.name, args.save / f"{buffer.name}.npy", cancel)
    except HeddleError as error:
        return kernel_report(result, drawn).failing(error), result
    return kernel_report(result, drawn), result


def _run_program(
    workspace: Workspace, selection: Selection, args: argparse.Namespace, listener: Listener
) -> Round:
    from heddle.workspace import programs

    for flag in ("save", "repeats", "sanitize", "errors"):
        if getattr(args, flag) is not None:
            raise InputError(f"--{flag} is for kernel runs, and this target is an executable.")
    result = programs.run(
        workspace, selection, CancelToken(), listener, argv=args.passed_on, env=environment_from(args)
    )
    if args.device and not (workspace.host_of(selection) or uses_device(workspace.project, selection)):
        result.warnings.append(Diagnostic("note", "--device was not used: an executable chooses its own."))
    return program_report(result), result
