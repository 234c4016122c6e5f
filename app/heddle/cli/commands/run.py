"""Build a target, run it on a device, check the result and time it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from heddle.cancel import CancelToken
from heddle.cli.common import add_program_arguments, add_selection, opened, progress, selection_from
from heddle.cli.output.run import run_program
from heddle.cli.report import Report, print_diagnostics, print_table
from heddle.cli.watch import Round, watch
from heddle.diagnostics import Diagnostic
from heddle.errors import HeddleError, InputError
from heddle.running.results import KernelRun
from heddle.storage import write_atomic
from heddle.units import format_ms
from heddle.workspace import runs
from heddle.workspace.building import BuildFailed
from heddle.workspace.selection import runs_executable
from heddle.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rich.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--kernel", metavar="NAME", help="run this kernel with default arguments")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each buffer as NAME.npy")
    parser.add_argument("--repeats", type=int, metavar="N", help="how often to time the steps")
    help_sanitize = "look for out-of-bounds accesses, races, divergent barriers and uninitialised reads"
    parser.add_argument("--sanitize", action="store_true", help=help_sanitize)
    help_errors = "draw where each failed check is wrong, as NAME.errors.png"
    parser.add_argument("--errors", type=Path, metavar="DIR", help=help_errors)
    help_watch = "run again after every save, and show the new time beside the last"
    parser.add_argument("--watch", action="store_true", help=help_watch)
    add_program_arguments(parser)


def execute(args: argparse.Namespace) -> Report:
    try:
        selection_from(args)  # a mistake here is not one that a save could mend
        with opened(args) as workspace:
            if args.watch:
                return watch(workspace, args, lambda: _round(workspace, args))
            return _run(workspace, args)[0]
    except HeddleError as error:
        return _failure(error)


def _round(workspace: Workspace, args: argparse.Namespace) -> Round:
    try:
        workspace.document.reload()
        return _run(workspace, args)
    except HeddleError as error:
        return _failure(error), None


def _run(workspace: Workspace, args: argparse.Namespace) -> Round:
    cancel = CancelToken()
    with progress(args) as listener:
        if runs_executable(workspace.project, selection_from(args)):
            if args.sanitize or args.errors:
                raise InputError("--sanitize and --errors are for kernel runs, and this is an executable.")
            return run_program(workspace, args, listener)
        if args.program_arguments or args.env:
            raise InputError("Arguments and --env are for executables, and this is a kernel run.")
        result = runs.run(
            workspace,
            selection_from(args),
            cancel,
            listener,
            repeats=args.repeats,
            sanitize=args.sanitize,
            one_device=args.device is not None,
        )
        drawn = {
            each.buffer: args.errors / f"{each.buffer}.errors.png" for each in result.pictures if args.errors
        }
        for picture in result.pictures if args.errors else ():
            write_atomic(drawn[picture.buffer], picture.png)
        for buffer in result.buffers if args.save else ():
            runs.save(workspace, result, buffer.name, args.save / f"{buffer.name}.npy", cancel)
    return _kernel_report(result, drawn), result


def _failure(error: HeddleError) -> Report:
    logged = error.result.diagnostics if isinstance(error, BuildFailed) else []
    diagnostics = logged or [Diagnostic.from_error(error)]
    fields: dict[str, object] = {"diagnostics": diagnostics, "stdout": "", "verdict": "fail", "steps": []}
    fields |= {"exit_code": None, "offloaded": False}
    return Report.of(error, fields, lambda console: print_diagnostics(console, logged))


def _kernel_report(result: KernelRun, drawn: dict[str, Path]) -> Report:
    def show(console: Console) -> None:
        print_diagnostics(console, result.diagnostics)
        if result.stdout:
            console.print(result.stdout.rstrip("\n"))
        rows = [
            (
                each.kernel,
                _sizes(each.global_size) if each.global_size else "",
                _sizes(each.local_size) if each.global_size else "",
                format_ms(each.median_ms),
                len(each.samples_ms),
            )
            for each in result.steps
        ]
        print_table(console, ("Kernel", "Global", "Local", "Median", "Repeats"), rows)
        if result.placement:
            places = [(each.step, each.device, each.reason) for each in result.placement]
            print_table(console, ("Step", "Device", "Why"), places)
        for move in result.moves:
            console.print(str(move), style="dim")
        for check in result.checks:
            console.print(check.message, style="green" if check.ok else "red")
            if not check.ok:
                first = ", ".join(str(list(each.index)) for each in check.first_wrong[:8])
                console.print(f"  {check.worst_errors} First wrong: {first}.")
        for picture in result.pictures if drawn else ():
            console.print(f"{drawn[picture.buffer]}: {picture.caption}")
        console.print(result.summary, style="bold")

    fields: dict[str, object] = {
        "run": result.name,
        "diagnostics": result.diagnostics,
        "stdout": result.stdout,
        "verdict": result.verdict,
        "steps": [msgspec.structs.asdict(each) | {"median_ms": each.median_ms} for each in result.steps],
        "checks": result.checks,
        "placement": result.placement,
        "moves": result.moves,
        "pictures": drawn,
        "buffers": [
            {"name": each.name, "type": each.type.name, "shape": each.shape} for each in result.buffers
        ],
    }
    return Report(fields, show, result.failure)


def _sizes(sizes: tuple[int, ...] | None) -> str:
    return " × ".join(map(str, sizes)) if sizes else "driver's choice"
