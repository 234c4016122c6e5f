"""Profiling an executable: trace it once or a few times, and keep the typical run."""

from __future__ import annotations

import time
from collections.abc import Callable

from heddle.cancel import CancelToken
from heddle.errors import HeddleError, InputError
from heddle.profiling.sampling import Sampling
from heddle.profiling.session import Breakdown, Profile, Session
from heddle.profiling.totals import milliseconds
from heddle.running.executables.results import ProgramRun

_MOST_RUNS = 5
_KEPT_EVENTS = 1_000_000  # beyond this, only the latest trace stays in memory
_KEPT_OUTPUT = 2**16


def profile_program(trace_once: Callable[[], ProgramRun], sampling: Sampling, cancel: CancelToken) -> Profile:
    """A run that fails or is stopped ends the series, and its trace so far is the one kept."""
    if sampling.cold:
        raise InputError("Cold-cache timing is for kernel runs. An executable decides what is in the caches.")
    runs: list[ProgramRun] = []
    blocks: list[list[float]] = []
    started = time.monotonic()
    while len(blocks) < (sampling.repeats or _MOST_RUNS):
        last = trace_once()
        if not len(last.trace.only("kernel", "transfer", "fill")):
            raise HeddleError(last.failure or "No kernel or transfer was traced.")
        blocks.append([_device_ms(last)])
        if last.failure or cancel.cancelled:
            runs, blocks = [last], blocks[-1:]
            break
        runs = [*runs, last] if sum(len(each.trace) for each in runs) < _KEPT_EVENTS else [last]
        if not sampling.repeats and time.monotonic() - started > sampling.seconds:
            break
    typical = sorted(runs, key=_device_ms)[len(runs) // 2]
    trace = typical.trace
    session = Session(
        name=typical.name,
        kind="program",
        run=typical.name,
        device=" and ".join(typical.devices) or trace.lanes[0],
        values={"argv": typical.command[1:]} if typical.command[1:] else {},
        blocks=blocks,
        breakdown=Breakdown(
            milliseconds(trace, "kernel"), milliseconds(trace, "transfer") + milliseconds(trace, "fill")
        ),
        verdict=typical.verdict,
        failure=typical.failure,
        stdout=typical.process.stdout[-_KEPT_OUTPUT:],
        notes=trace.notes,
    )
    return Profile(session, trace)


def _device_ms(run: ProgramRun) -> float:
    return sum(milliseconds(run.trace, kind) for kind in ("kernel", "transfer", "fill"))
