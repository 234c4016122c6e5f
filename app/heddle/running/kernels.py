"""Running a run's steps on a device: once to check them, then again to time them."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from heddle.cancel import CancelToken
from heddle.devices.info import Device
from heddle.devices.programs import Program
from heddle.devices.worker import Worker
from heddle.diagnostics import Diagnostic
from heddle.errors import HeddleError, InputError, suggestion
from heddle.running import plan
from heddle.running.launches import find_kernel, resolve_launches
from heddle.running.limits import launch_problem, memory_problem
from heddle.running.names import Scope
from heddle.running.problem import resolve_problem
from heddle.running.results import BufferInfo, Contents, KernelRun, StepResult

if TYPE_CHECKING:
    from heddle.running.datafiles.fitting import Array

DEFAULT_TIMEOUT = 60.0
HOST_SECONDS = 3600  # for making data and references, which Stop also ends
_FETCH_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Job:
    """A run, resolved against a built program."""

    scope: Scope
    program: Program
    problem: plan.Problem
    launches: list[plan.Launch]

    @classmethod
    def resolve(cls, scope: Scope, program: Program) -> Job:
        problem = resolve_problem(scope, program.kernels)
        return cls(scope, program, problem, resolve_launches(scope, program, problem))

    @property
    def timeout(self) -> float:
        return self.scope.run.timeout or DEFAULT_TIMEOUT

    def amount(self, key: str) -> float | None:
        """The run's `flops` or `bytes`."""
        written = getattr(self.scope.run, key)
        return None if written is None else float(self.scope.number(written, (key,)))

    def require_fit(self, device: Device) -> None:
        problems = {("buffers",): memory_problem(self.problem, device)} | {
            ("steps", index, "local"): launch_problem(
                launch, find_kernel(self.program, launch.kernel), self.problem, device
            )
            for index, launch in enumerate(self.launches)
        }
        for keys, problem in problems.items():
            if problem:
                place = self.scope.error(keys, problem)
                raise HeddleError(problem, file=place.file, line=place.line)

    def prepare(self, device: Device, worker: Worker, cancel: CancelToken) -> str:
        """Set the problem up in the worker, and return its name there."""
        bench = uuid.uuid4().hex
        request = plan.Prepare(device.index, bench, self.problem)
        if bad := worker.call(request, cancel, doing="making the data", timeout=HOST_SECONDS):
            raise self.scope.error(bad.keys, bad.message)
        return bench

    def buffer_infos(self) -> list[BufferInfo]:
        written = {name for launch in self.launches for name in launch.written}
        infos = []
        for spec in self.problem.buffers:
            held: dict[Contents, bool] = {
                "result": True,
                "initial": spec.init is not None,
                "expected": spec.name in self.problem.expect,
            }
            contents = tuple(kind for kind, present in held.items() if present)
            infos.append(BufferInfo(spec.name, spec.type, spec.shape, spec.name in written, contents))
        return infos


def run_kernels(
    job: Job,
    device: Device,
    worker: Worker,
    cancel: CancelToken,
    say: Callable[[str], None],
    diagnostics: list[Diagnostic],
    repeats: int | None = None,
) -> KernelRun:
    job.require_fit(device)
    flops, moved = job.amount("flops"), job.amount("bytes")
    with worker.reserved(cancel):
        say("Making the data")
        bench = job.prepare(device, worker, cancel)
        say("Running")
        execute = plan.Execute(bench, job.launches, job.timeout)
        printed = worker.call(execute, cancel, doing="setting up the kernels", timeout=HOST_SECONDS)
        say("Timing")
        timing = plan.Time(bench, job.launches, job.timeout, repeats)
        samples = worker.call(timing, cancel, doing="timing the kernels", timeout=HOST_SECONDS)
        say("Checking")
        checks = worker.call(
            plan.CheckResults(bench), cancel, doing="checking the results", timeout=HOST_SECONDS
        )
    steps = [
        StepResult(launch.kernel, device.id, launch.global_size, launch.local_size, times)
        for launch, times in zip(job.launches, samples, strict=True)
    ]
    return KernelRun(
        job.scope.name, device, bench, steps, checks, job.buffer_infos(), printed, diagnostics, flops, moved
    )


def fetch_buffer(
    result: KernelRun, name: str, contents: Contents, worker: Worker, cancel: CancelToken
) -> Array:
    import numpy as np

    from heddle.running.arrays import view

    infos = {each.name: each for each in result.buffers}
    if name not in infos:
        raise InputError(f"The run has no buffer '{name}'.{suggestion(name, infos)}")
    info = infos[name]
    raw = np.empty(math.prod(info.shape) * info.type.size, np.uint8)
    for start in range(0, raw.size, _FETCH_BYTES):
        request = plan.Fetch(result.bench, name, contents, start, start + _FETCH_BYTES)
        part = worker.call(request, cancel, doing=f"fetching '{name}'", timeout=HOST_SECONDS)
        raw[start : request.stop] = np.frombuffer(part, np.uint8)
    return view(raw, info.type, info.shape)
