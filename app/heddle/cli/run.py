"""Build a target, run it on a device, check the result and time it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from heddle.cancel import CancelToken
from heddle.cli.common import add_program_arguments, add_selection, opened, progress, selection_from
from heddle.cli.report import Report, print_diagnostics, print_table
from heddle.cli.run_program import run_program
from heddle.diagnostics import Diagnostic
from heddle.errors import HeddleError, InputError
from heddle.running.results import KernelRun
from heddle.units import format_ms
from heddle.workspace import runs
from heddle.workspace.building import BuildFailed
from heddle.workspace.selection import runs_executable

if TYPE_CHECKING:
    from rich.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--kernel", metavar="NAME", help="run this kernel with default arguments")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each buffer as NAME.npy")
    parser.add_argument("--repeats", type=int, metavar="N", help="how often to time the steps")
    add_program_arguments(parser)


def execute(args: argparse.Namespace) -> Report:
    cancel = CancelToken()
    try:
        with opened(args) as workspace, progress(args) as listener:
            if runs_executable(workspace.project, selection_from(args)):
                return run_program(workspace, args, listener)
            if args.program_arguments or args.env:
                raise InputError("Arguments and --env are for executables, and this is a kernel run.")
            result = runs.run(workspace, selection_from(args), cancel, listener, repeats=args.repeats)
            for buffer in result.buffers if args.save else ():
                runs.save(workspace, result, buffer.name, args.save / f"{buffer.name}.npy", cancel)
    except HeddleError as error:
        logged = error.result.diagnostics if isinstance(error, BuildFailed) else []
        diagnostics = logged or [Diagnostic.from_error(error)]
        fields: dict[str, object] = {"diagnostics": diagnostics, "stdout": "", "verdict": "fail", "steps": []}
        fields |= {"exit_code": None, "offloaded": False}
        return Report.of(error, fields, lambda console: print_diagnostics(console, logged))
    return _kernel_report(result)


def _kernel_report(result: KernelRun) -> Report:
    def show(console: Console) -> None:
        print_diagnostics(console, result.diagnostics)
        if result.stdout:
            console.print(result.stdout.rstrip("\n"))
        rows = [
            (
                each.kernel,
                _sizes(each.global_size),
                _sizes(each.local_size),
                format_ms(each.median_ms),
                len(each.samples_ms),
            )
            for each in result.steps
        ]
        print_table(console, ("Kernel", "Global", "Local", "Median", "Repeats"), rows)
        for check in result.checks:
            console.print(check.message, style="green" if check.ok else "red")
        console.print(result.summary, style="bold")

    fields: dict[str, object] = {
        "run": result.name,
        "diagnostics": result.diagnostics,
        "stdout": result.stdout,
        "verdict": result.verdict,
        "steps": [msgspec.structs.asdict(each) | {"median_ms": each.median_ms} for each in result.steps],
        "checks": result.checks,
        "buffers": [
            {"name": each.name, "type": each.type.name, "shape": each.shape} for each in result.buffers
        ],
    }
    return Report(fields, show, next((check.message for check in result.checks if not check.ok), None))


def _sizes(sizes: tuple[int, ...] | None) -> str:
    return " × ".join(map(str, sizes)) if sizes else "driver's choice"
