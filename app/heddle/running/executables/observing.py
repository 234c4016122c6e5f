"""Running an executable while watching what it does on devices."""

from __future__ import annotations

import ctypes.util
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from heddle import processes
from heddle.cancel import CancelToken
from heddle.diagnostics import Diagnostic
from heddle.errors import HeddleError
from heddle.processes import OutputCallback, ProcessResult
from heddle.project.model import ExpectedOutput
from heddle.running.executables.printed import output_problem, whole_text
from heddle.running.executables.results import KernelTimes, ProgramRun
from heddle.running.tracing import log
from heddle.running.tracing.attach import attach
from heddle.running.tracing.linkage import Linkage
from heddle.running.tracing.naming import Sources
from heddle.running.tracing.trace import NO_LOCATION, Trace
from heddle.units import counted

RUN_EVENTS = 250_000
TRACE_EVENTS = 4_000_000


@dataclass(frozen=True)
class Launch:
    """Relative paths start at `root`. `model`, `toolkit` and `sources` are known for what Heddle built."""

    name: str
    program: Path
    root: Path
    cwd: Path
    argv: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    expected: ExpectedOutput | None = None
    observe: bool = True
    model: str | None = None
    toolkit: Path | None = None
    sources: Sequence[Path] = ()
    kernel_lines: Mapping[str, tuple[Path, int]] = field(default_factory=dict)


def run_program(
    launch: Launch,
    cancel: CancelToken,
    progress: Callable[[str], None] = lambda text: None,
    on_output: OutputCallback | None = None,
    *,
    max_events: int = RUN_EVENTS,
) -> ProgramRun:
    """A program that fails, crashes or is stopped gives a result, with its output and trace so far."""
    whole = whole_text(launch.expected, launch.root) if launch.expected else None
    command = [str(launch.program), *launch.argv]
    execute = partial(
        processes.run, command, cancel=cancel, timeout=launch.timeout, cwd=launch.cwd, on_output=on_output
    )

    def start(env: Mapping[str, str]) -> ProcessResult:
        progress(f"Running {launch.program.name}")
        return execute(env=env)

    diagnostics: list[Diagnostic] = []
    recording, offloaded = log.Recording(Trace(), [], [], [], False), None
    if launch.observe:
        progress("Preparing the tracers")
        process, recording, models = _observe(launch, start, max_events, cancel)
        offloaded, diagnostics = _judge(recording, models, process)
    else:
        process = start(launch.env)
    if process.status == "not started":
        raise HeddleError(process.message)
    failure = None if process.ok else process.message
    if launch.expected and not failure:
        if process.truncated and whole is not None:
            failure = "The program printed too much for its whole output to be compared."
        else:
            failure = output_problem(process.stdout, launch.expected, whole)
    notes = dict.fromkeys([*(each.message for each in diagnostics), *recording.trace.notes])
    trace = replace(recording.trace, notes=[*notes])
    complete = recording.complete and not recording.blind
    steps, checked = _kernel_times(recording), launch.expected is not None
    return ProgramRun(
        launch.name, command, process, trace, steps, offloaded, complete, checked, failure, diagnostics
    )


def _observe(
    launch: Launch, start: Callable[[Mapping[str, str]], ProcessResult], max_events: int, cancel: CancelToken
) -> tuple[ProcessResult, log.Recording, set[str]]:
    linkage = Linkage.of(launch.program, launch.env, launch.cwd, cancel)
    models = linkage.models | ({launch.model} if launch.model else set())
    with tempfile.TemporaryDirectory(prefix="heddle-trace-") as name:
        folder = Path(name)
        log.prepare(folder, max_events)
        attachment = attach(linkage, models, launch.env, folder, launch.toolkit, cancel)
        process = start(attachment.env)
        recording = log.read(
            folder,
            Sources(launch.root, launch.sources, launch.kernel_lines),
            uses_opencl=bool(models & {"opencl", "sycl"}),
        )
    blind = [*attachment.blind, *recording.blind]
    if recording.complete and not (len(recording.trace) or recording.fallbacks or blind):
        blind = _blind_spots(models)
    return process, replace(recording, blind=blind), models


def _blind_spots(models: set[str]) -> list[str]:
    """Ways in which a program of which nothing was seen may still have used a device."""
    if not models:
        return [
            "The program links no OpenCL, SYCL, OpenMP offload or CUDA runtime, "
            "and was not seen to open one. "
            "A static program, or one that opens an OpenCL loader without layers, cannot be traced."
        ]
    if "sycl" in models and any(map(ctypes.util.find_library, ("ze_intel_gpu", "cuda", "amdhip64"))):
        return [
            "SYCL is traced on OpenCL only. To choose that, set ONEAPI_DEVICE_SELECTOR=opencl:* for the run."
        ]
    return []


def _judge(
    recording: log.Recording, models: set[str], process: ProcessResult
) -> tuple[bool | None, list[Diagnostic]]:
    found = [Diagnostic("warning", reason) for reason in recording.blind]
    for each in recording.fallbacks:
        message = f"The target region '{each.name}' fell back to the host ({counted(each.count, 'time')})."
        found.append(Diagnostic("warning", message, *(each.location or ())))
    if len(recording.trace.only("kernel")):
        return True, found
    if not recording.complete:
        found += [Diagnostic("warning", note) for note in recording.trace.notes]
    if recording.blind or not recording.complete:
        return None, found
    if process.status != "cancelled":
        found.insert(0, Diagnostic("warning", f"No code ran on a device.{_likely_cause(recording, models)}"))
    return False, found


def _likely_cause(recording: log.Recording, models: set[str]) -> str:
    if recording.fallbacks:
        return " OpenMP found no device for the targets that were built, or OMP_TARGET_OFFLOAD is disabled."
    if "cuda" in models and not ctypes.util.find_library("cuda"):
        return " This machine has no NVIDIA driver."
    if "openmp" in models and not len(recording.trace):
        return (
            " OpenMP stays on the host when it is built without an offload target or reaches no target "
            "region."
        )
    return ""


def _kernel_times(recording: log.Recording) -> list[KernelTimes]:
    trace = recording.trace
    kernels = trace.only("kernel").events
    if not len(kernels):
        return []
    device_of_lane = np.unique(recording.devices, return_inverse=True)[1]
    groups = kernels["name"].astype(np.int64) * len(trace.lanes) + device_of_lane[kernels["lane"]]
    order = np.argsort(groups, kind="stable")
    steps = []
    for launches in np.split(kernels[order], np.flatnonzero(np.diff(groups[order])) + 1):
        name, lane, place = (int(launches[column][0]) for column in ("name", "lane", "location"))
        times = launches["duration_us"] / 1000
        figures = len(times), float(np.median(times)), float(times.sum())
        location = () if place == NO_LOCATION else trace.locations[place]
        steps.append(KernelTimes(trace.names[name], recording.devices[lane], *figures, *location))
    return sorted(steps, key=lambda step: -step.total_ms)
