"""Buffers under Oclgrind. What no step has written holds poison, and yet counts as uninitialised."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl

from heddle.devices.opencl.service import OpenDevice
from heddle.devices.programs import Compile
from heddle.devices.server import captured_printf
from heddle.running.datafiles.fitting import Array
from heddle.running.plan import BufferSpec
from heddle.running.worker.data import Data
from heddle.running.worker.memory import Memory

_MOST_MARKED = 2**16
_HELPERS = """
__kernel void address(__global char *p, __global ulong *out) { *out = (ulong)p; }
__kernel void mark(__global uint *p, __global const uint *now, __global const uint *places, uint count) {
    for (uint i = 0; i < count; i++) p[places[i]] = now[places[i]];
}
"""


class SimulatedMemory(Memory):
    def __init__(self, device: OpenDevice, data: Data) -> None:
        super().__init__(device.queue, data.continued())
        self._device, self._first = device, data.initial

    def addresses(self) -> dict[int, BufferSpec]:
        value, found = np.zeros(1, np.uint64), {}
        out = self._holding(value)
        for name, buffer in self._buffers.items():
            self._launch("address", buffer, out)
            cl.enqueue_copy(self._queue, value, out)
            found[int(value[0])] = self._data.specs[name]
        return found

    def _upload(self, name: str) -> cl.Buffer:
        spec, now = self._data.specs[name], self._data.initial[name]
        if (written := self._written_words(spec)) is None:
            return super()._upload(name)
        buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, spec.bytes)
        # A map for reading is Oclgrind's own storage, and it does not see a write there.
        map_buffer: Any = cl.enqueue_map_buffer  # its type hints omit the event
        mapped, _ = map_buffer(self._queue, buffer, cl.map_flags.READ, 0, (spec.bytes,), np.uint8)
        mapped[:] = now
        mapped.base.release(self._queue).wait()
        if written.size:  # by a kernel, since Oclgrind loses track when the host writes part of a buffer
            self._launch("mark", buffer, self._holding(now), self._holding(written), np.uint32(written.size))
        return buffer

    def _written_words(self, spec: BufferSpec) -> Array | None:
        """None where it all counts as written. Only a float's poison cannot be a result."""
        if spec.init is not None:
            return None
        if spec.name not in self._data.results:
            return np.empty(0, np.uint32)
        if spec.type.scalar != "float" or spec.type.lanes == 3:
            return None
        changed = self._data.initial[spec.name].view(np.uint32) != self._first[spec.name].view(np.uint32)
        if changed.all() or np.count_nonzero(changed) > _MOST_MARKED:
            return None
        return np.flatnonzero(changed).astype(np.uint32)

    def _holding(self, array: Array) -> cl.Buffer:
        return cl.Buffer(self._queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def _launch(self, name: str, *arguments: Any) -> None:
        kernel = cl.Kernel(self._device.compiler.program(Compile([], {}, [], True, _HELPERS)), name)
        for index, argument in enumerate(arguments):
            kernel.set_arg(index, argument)
        with captured_printf(self._device.scratch):  # its instruction counts are not the user's output
            cl.enqueue_nd_range_kernel(self._queue, kernel, (1,), None)
            self._queue.finish()
