"""Pushing a run's data out of the device's caches."""

from __future__ import annotations

import pyopencl as cl

from heddle.devices.opencl.service import OpenDevice
from heddle.devices.programs import Compile

_SOURCE = "__kernel void evict(__global uint4 *data) { data[get_global_id(0)] += 1; }"
_ITEM_BYTES = 16


class Evictor:
    def __init__(self, device: OpenDevice) -> None:
        info, self._queue = device.info, device.queue
        # NVIDIA reports its first-level caches, which are far smaller than its second.
        wanted = max(2 * info.cache_size, 2**28 if info.type == "gpu" else 2**26)
        size = min(wanted, info.max_allocation) // 2**16 * 2**16
        self._items = size // _ITEM_BYTES
        self._buffer = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, size)
        self._kernel = cl.Kernel(device.compiler.program(Compile([], {}, [], True, _SOURCE)), "evict")
        self._kernel.set_arg(0, self._buffer)

    def enqueue(self) -> None:
        cl.enqueue_nd_range_kernel(self._queue, self._kernel, (self._items,), None)
