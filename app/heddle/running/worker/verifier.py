"""Checking results where they lie. Only a doubt brings a buffer to the host, which has the last word."""

from __future__ import annotations

import numpy as np
import pyopencl as cl

from heddle.devices.opencl.service import OpenDevice
from heddle.devices.programs import Compile
from heddle.project.model import Expectation
from heddle.running.datafiles.fitting import Array
from heddle.running.worker.compare import compare, tolerances
from heddle.running.worker.data import Data
from heddle.running.worker.memory import Memory
from heddle.storage import resource


class Verifier:
    def __init__(self, device: OpenDevice, data: Data, memory: Memory, adopted: dict[str, Array]) -> None:
        """`adopted` stands in for expected results where the run has none."""
        self._device, self._data, self._memory = device, data, memory
        fitting = {
            name: raw
            for name, raw in adopted.items()
            if name in data.specs and data.specs[name].bytes == raw.size
        }
        self._expected = data.expected or fitting
        self._expectations = data.problem.expect or dict.fromkeys(fitting, Expectation(equal_nan=True))
        self._flag = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, 4)
        self._held: list[cl.Buffer] = []
        self._kernels = {name: self._kernel(name) for name in self._expected}

    def problem(self) -> str | None:
        """Why the results are not right, if they are not."""
        if not self._expected:
            return (
                "Its buffers differ in size from the untuned run's, so it cannot be checked. "
                "Give the run an 'expect'."
            )
        for name in self._expected:
            if not self._passes_on_device(name) and (wrong := self._on_host(name)):
                return wrong
        return None

    def _passes_on_device(self, name: str) -> bool:
        if (kernel := self._kernels[name]) is None:
            return False
        queue, flag, spec = self._device.queue, np.zeros(1, np.int32), self._data.specs[name]
        count = spec.bytes // spec.type.size * spec.type.lanes
        cl.enqueue_copy(queue, self._flag, flag)
        cl.enqueue_nd_range_kernel(queue, kernel, (-(-count // 256) * 256,), None)
        cl.enqueue_copy(queue, flag, self._flag)
        return not flag[0]

    def _on_host(self, name: str) -> str | None:
        data = self._data
        self._memory.download(name)
        # The untuned run may itself leave elements unwritten, so poison counts only against an `expect`.
        poison = (
            data.typed(name, data.initial[name]) if data.expected and data.specs[name].init is None else None
        )
        got, expected = data.typed(name, data.result(name)), data.typed(name, self._expected[name])
        check = compare(name, got, expected, poison, self._expectations[name])
        return None if check.ok else check.message

    def _kernel(self, name: str) -> cl.Kernel | None:
        kind, device = self._data.specs[name].type, self._device
        if (
            kind.scalar in (None, "half")
            or kind.lanes == 3
            or (kind.scalar == "double" and "fp64" not in device.info.capabilities)
        ):
            return None
        expected = self._data.typed(name, self._expected[name])
        flags = [f"-DTYPE={kind.scalar}", *["-DREAL"] * kind.is_float]
        source = resource("kernels", "verify.cl").read_text("utf-8")
        kernel = cl.Kernel(device.compiler.program(Compile([], {}, flags, True, source)), "verify")
        self._held.append(cl.Buffer(device.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=self._expected[name]))
        limits = tolerances(self._expectations[name], expected) if kind.is_float else (0, 0)
        numbers = [np.uint64(expected.size), *map(expected.dtype.type, limits)]
        for index, argument in enumerate([self._memory.buffer(name), self._held[-1], *numbers, self._flag]):
            kernel.set_arg(index, argument)
        return kernel
