"""The results of `heddle run`: a kernel run's and an executable's."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from heddle.cli.report import Report, print_diagnostics, print_table
from heddle.running.executables.results import ProgramRun
from heddle.running.results import KernelRun
from heddle.units import format_ms

if TYPE_CHECKING:
    from rich.console import Console

_SHOWN_KERNELS = 20


def kernel_report(result: KernelRun, drawn: dict[str, Path]) -> Report:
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
        for picture in result.pictures:
            if picture.buffer in drawn:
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


def program_report(result: ProgramRun) -> Report:
    fields: dict[str, object] = {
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
    return Report(fields, lambda console: _show_program(console, result), result.failure)


def _show_program(console: Console, result: ProgramRun) -> None:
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
