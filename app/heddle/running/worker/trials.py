"""A worker's answers to a tuner."""

from __future__ import annotations

import time
from typing import Any

import pyopencl as cl

from heddle.devices.opencl.service import OpenCLService, OpenDevice
from heddle.devices.protocol import Phase
from heddle.devices.server import Handlers
from heddle.running import plan
from heddle.running.datafiles.fitting import Array
from heddle.running.trials import Adopt, Prime, Trial, TrialOutcome
from heddle.running.worker.launcher import Announce, run_once, time_steps
from heddle.running.worker.memory import Memory
from heddle.running.worker.service import RunService, driver_faults
from heddle.running.worker.verifier import Verifier

_HOPELESS = 2.0  # times the best, on a first pass long enough for warming up not to explain it
_WARM_MS = 2.0
_BEHIND = 1.25
_CONTENDER_MS = 20
_SMALL_GRID = 65535  # PoCL compiles other code from here on
_PRIMING_SECONDS = 2


class TrialService:
    def __init__(self, opencl: OpenCLService, runs: RunService, announce: Announce) -> None:
        self._opencl, self._runs, self._announce = opencl, runs, announce
        self._adopted: dict[str, Array] = {}
        self._verifier: tuple[str, Verifier] | None = None

    def handlers(self) -> Handlers:
        return {Prime: self._prime, Adopt: self._adopt, Trial: self._trial}

    def _adopt(self, request: Adopt) -> None:
        data = self._runs.bench(request.bench).data
        self._adopted, self._verifier = {name: data.result(name) for name in request.buffers}, None

    def _trial(self, request: Trial) -> TrialOutcome:
        bench, best = self._runs.bench(request.bench), request.best_ms
        with driver_faults():
            if self._verifier is None or self._verifier[0] != bench.name:
                self._verifier = bench.name, Verifier(bench.device, bench.data, bench.memory, self._adopted)
            steps = bench.bind(request.launches)
            bench.memory.restore(bench.data.specs, outputs_too=True)
            first = sum(run_once(bench.device, steps, request.timeout, self._announce))
            self._announce(Phase("checking the results", 600))
            if wrong := self._verifier[1].problem():
                # Its stray writes may have reached the copies that later variants start from.
                bench.memory, self._verifier = Memory(bench.device.queue, bench.data), None
                return TrialOutcome(wrong, [])
            if best and first > max(
                (_BEHIND if bench.device.info.type == "gpu" else _HOPELESS) * best, _WARM_MS
            ):
                return TrialOutcome(None, [first])

            def passes(count: int) -> list[float]:
                timing = plan.Time(bench.name, request.launches, request.timeout, count)
                by_step = time_steps(bench.device, bench.memory, steps, timing, first, self._announce)
                return [sum(times) for times in zip(*by_step, strict=True)]

            samples = passes(1 if first > _WARM_MS else 3)
            if not best or min(samples) <= _BEHIND * best:
                samples += passes(min(max(int(_CONTENDER_MS / max(min(samples), 1e-3)), 2), 20))
        return TrialOutcome(None, samples)

    def _prime(self, request: Prime) -> None:
        device = self._opencl.open(request.device)
        for launch in request.launches:
            program = device.compiler.program(launch.recipe)
            memory_only = not any(
                isinstance(each, plan.ImageArgument | plan.SamplerArgument) for each in launch.arguments
            )
            if device.info.vendor == "pocl" and memory_only:
                self._launch_blind(device, program, launch, request.sizes)

    def _launch_blind(
        self, device: OpenDevice, program: Any, launch: plan.Launch, sizes: dict[str, int]
    ) -> None:
        """PoCL makes machine code only at a launch. The fewest groups that give it run on blank buffers."""
        kernel, held = cl.Kernel(program, launch.kernel), list[Any]()
        for index, argument in enumerate(launch.arguments):
            if isinstance(argument, plan.BufferArgument):
                held.append(cl.Buffer(device.context, cl.mem_flags.READ_WRITE, sizes[argument.buffer]))
            else:
                held.append(
                    cl.LocalMemory(argument.bytes)
                    if isinstance(argument, plan.LocalArgument)
                    else getattr(argument, "data", None)
                )
            kernel.set_arg(index, held[-1])
        whole, local = launch.global_size, launch.local_size
        if local:
            whole = tuple(
                part if full < _SMALL_GRID else -(-_SMALL_GRID // part) * part
                for full, part in zip(whole, local, strict=True)
            )
        event = cl.enqueue_nd_range_kernel(device.queue, kernel, whole, local)
        device.queue.flush()
        while event.command_execution_status > cl.command_execution_status.RUNNING:
            time.sleep(0.002)
        self._announce(Phase("compiling ahead", _PRIMING_SECONDS))
        device.queue.finish()
