"""A worker's answers about runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyopencl as cl

from heddle.devices.opencl.service import OpenCLService, OpenDevice
from heddle.devices.protocol import Phase
from heddle.devices.server import DriverFault, Handlers, captured_printf
from heddle.errors import HeddleError
from heddle.running import plan
from heddle.running.datafiles.fitting import Array
from heddle.running.results import Check
from heddle.running.worker.data import BadData, Data
from heddle.running.worker.guards import GuardedMemory
from heddle.running.worker.launcher import Announce, Bound, run_once, time_steps
from heddle.running.worker.memory import Memory
from heddle.running.worker.passes import typical_pass
from heddle.running.worker.picture import draw_errors
from heddle.running.worker.simulator import Simulator

_COPY_SECONDS = 600
_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)


@dataclass
class Bench:
    name: str
    device: OpenDevice
    data: Data
    memory: Memory
    pass_ms: float = 0.0

    def bind(self, launches: list[plan.Launch]) -> list[Bound]:
        return [Bound(self.device, self.memory, launch) for launch in launches]


@contextmanager
def driver_faults() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        if error.code in _OUT_OF_MEMORY:
            raise DriverFault(f"The device ran out of memory ({error}).") from None
        raise DriverFault(
            f"The device crashed, most often from an access outside a buffer ({error})."
        ) from None


class RunService:
    def __init__(self, opencl: OpenCLService, scratch: Path, announce: Announce) -> None:
        self._opencl, self._scratch, self._announce = opencl, scratch, announce
        self._benches: dict[int, Bench] = {}  # the last of each device
        self._simulator = Simulator(scratch, announce)
        self._reusable: dict[str, Array] = {}

    def handlers(self) -> Handlers:
        return {
            plan.Prepare: self._prepare,
            plan.Execute: self._execute,
            plan.CheckResults: self._check,
            plan.Time: self._time,
            plan.WholePass: self._whole_pass,
            plan.Fetch: self._fetch,
            plan.Store: lambda request: self.bench(request.bench).data.store(request),
            plan.DrawErrors: lambda request: draw_errors(self.bench(request.bench).data, request.buffer),
            plan.Advance: self._advance,
            plan.Simulate: self._simulate,
        }

    def bench(self, name: str) -> Bench:
        for bench in self._benches.values():
            if bench.name == name:
                return bench
        raise HeddleError("The device no longer holds this run's buffers. Run it again.")

    def _prepare(self, request: plan.Prepare) -> plan.DataProblem | None:
        self._benches.pop(request.device, None)
        device = self._opencl.open(request.device)
        device.require_linker()
        try:
            data = Data(request.problem, self._reusable)
        except BadData as bad:
            return bad.problem
        self._reusable = dict(data.made)
        self._benches[request.device] = Bench(request.bench, device, data, Memory(device.queue, data))
        return None

    def _execute(self, request: plan.Execute) -> str:
        bench = self.bench(request.bench)
        with driver_faults():
            bench.memory.reset()
            bench.data.results.clear()
            steps = bench.bind(request.launches)
            with captured_printf(self._scratch) as printed:
                bench.pass_ms = sum(run_once(bench.device, steps, request.timeout, self._announce))
            self._announce(Phase("reading the results", _COPY_SECONDS))
            for name in {*plan.written_by(request.launches), *bench.data.expected}:
                bench.memory.download(name)
        return "".join(printed)

    def _advance(self, request: plan.Advance) -> plan.Advanced:
        bench = self.bench(request.bench)
        device, data = bench.device, bench.data.continued()
        with driver_faults():
            memory = (
                GuardedMemory(device.queue, data, request.launches)
                if request.guarded
                else Memory(device.queue, data)
            )
            steps = [Bound(device, memory, launch) for launch in request.launches]
            with captured_printf(self._scratch) as printed:
                first = run_once(device, steps, request.timeout, self._announce)
            self._announce(Phase("reading the results", _COPY_SECONDS))
            for name in plan.written_by(request.launches):
                memory.download(name)
            strays = memory.strays() if isinstance(memory, GuardedMemory) else []
            samples = [[each] for each in first]
            if request.repeats != 0:
                timing = plan.Time(request.bench, request.launches, request.timeout, request.repeats)
                samples = time_steps(device, memory, steps, timing, sum(first), self._announce)
        return plan.Advanced(samples, "".join(printed), strays)

    def _simulate(self, request: plan.Simulate) -> plan.Simulated:
        bench = self.bench(request.bench)
        with driver_faults():
            return self._simulator.simulate(bench.device.device, bench.data, request)

    def _check(self, request: plan.CheckResults) -> list[Check]:
        return self.bench(request.bench).data.checks()

    def _time(self, request: plan.Time) -> list[list[float]]:
        bench = self.bench(request.bench)
        with driver_faults():
            steps = bench.bind(request.launches)
            return time_steps(bench.device, bench.memory, steps, request, bench.pass_ms, self._announce)

    def _whole_pass(self, request: plan.WholePass) -> list[plan.PassEvent]:
        bench = self.bench(request.bench)
        with driver_faults():
            return typical_pass(bench.device.queue, bench.data, bench.memory, bench.bind(request.launches))

    def _fetch(self, request: plan.Fetch) -> bytes:
        data, name = self.bench(request.bench).data, request.buffer
        held = {
            "result": data.result(name),
            "initial": data.initial[name],
            "expected": data.expected.get(name),
        }
        if (raw := held[request.contents]) is None:
            raise HeddleError(f"The run expects nothing of '{name}'.")
        return raw[request.start : request.stop].tobytes()
