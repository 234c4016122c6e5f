"""The part of `heddle run` that serves executables."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from heddle.cancel import CancelToken
from heddle.cli.common import environment_from, selection_from
from heddle.cli.report import Report, print_diagnostics, print_table
from heddle.diagnostics import Diagnostic
from heddle.errors import InputError
from heddle.running.executables.results import ProgramRun
from heddle.units import format_ms
from heddle.workspace.events import Listener
from heddle.workspace.selection import complete
from heddle.workspace.workspace import Workspace

if TYPE_CHECKING:
    from rich.console import Console

_SHOWN_KERNELS = 20


def run_program(
    workspace: Workspace, args: argparse.Namespace, listener: Listener
) -> tuple[Report, ProgramRun]:
    from heddle.workspace import programs

    for flag in ("save", "repeats"):
        if getattr(args, flag) is not None:
            raise InputError(f"--{flag} is for kernel runs, and this target is an executable.")
    selection, env = selection_from(args), environment_from(args)
    result = programs.run(
        workspace, selection, CancelToken(), listener, argv=args.program_arguments or None, env=env
    )
    target = workspace.project.targets[complete(workspace.project, selection).target or ""]
    if args.device and not target.is_offline_opencl:
        result.warnings.append(Diagnostic("note", "--device was not used: an executable chooses its own."))
    return Report(program_fields(result), lambda console: _show(console, result), result.failure), result


def program_fields(result: ProgramRun) -> dict[str, object]:
    return {
        "run": result.name,
        "diagnostics": result.diagnostics,
        "stdout": result.process.stdout,
        "stderr": result.process.stderr,
        "verdict": result.verdict,
        "steps": result.steps,
        "exit_code": result.process.exit_code,
        "status": result.process.status,
        "offloaded": result.offloaded,
        "seconds": result.process.seconds,
    }


def _show(console: Console, result: ProgramRun) -> None:
    """The program's own output has been shown as it came."""
    if result.process.stdout[-1:] not in ("", "\n"):
        console.print()
    print_diagnostics(console, result.diagnostics)
    if rows := [
        (each.kernel, f"{each.launches:,}", format_ms(each.median_ms), format_ms(each.total_ms))
        for each in result.steps[:_SHOWN_KERNELS]
    ]:
        print_table(console, ("Kernel", "Launches", "Median", "Total"), rows)
    if not result.failure:
        console.print(result.summary, style="bold")
