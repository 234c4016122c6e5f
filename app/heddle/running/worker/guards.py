"""Buffers with a marked zone on either side, which shows a write that missed them."""

from __future__ import annotations

import numpy as np
import pyopencl as cl

from heddle.running.plan import ImageArgument, Launch
from heddle.running.worker.data import Data
from heddle.running.worker.memory import Memory
from heddle.units import counted

_ZONE = 2**16  # a multiple of any device's alignment
_MARK = 0xFD  # a huge number in every type, so that a stray read spoils the result too


class GuardedMemory(Memory):
    def __init__(self, queue: cl.CommandQueue, data: Data, launches: list[Launch]) -> None:
        super().__init__(queue, data)
        # An image is a copy of its buffer, and PoCL crashes copying one from a sub-buffer.
        arguments = (each for launch in launches for each in launch.arguments)
        self._unguarded = {each.buffer for each in arguments if isinstance(each, ImageArgument)}
        self._wholes: dict[str, cl.Buffer] = {}

    def strays(self) -> list[str]:
        """What was written outside each buffer, as words that follow "wrote"."""
        found = []
        for name, whole in self._wholes.items():
            spec, zone = self._data.specs[name], np.empty(_ZONE, np.uint8)
            for offset, side in ((0, "before the start"), (_ZONE + spec.bytes, "past the end")):
                cl.enqueue_copy(self._queue, zone, whole, src_offset=offset)
                hit = np.unique((np.flatnonzero(zone != _MARK) + offset - _ZONE) // spec.type.size)
                if hit.size:
                    nearest, length = hit[0 if offset else -1], spec.bytes // spec.type.size
                    found.append(
                        f"{counted(hit.size, 'element')} {side} of '{name}', which has {length:,}. "
                        f"The nearest is {name}[{nearest}]."
                    )
        return found

    def _upload(self, name: str) -> cl.Buffer:
        if name in self._unguarded:
            return super()._upload(name)
        padded = np.pad(self._data.initial[name], _ZONE, constant_values=_MARK)
        whole = self._wholes[name] = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, padded.size)
        cl.enqueue_copy(self._queue, whole, padded)
        return whole.get_sub_region(_ZONE, self._data.specs[name].bytes)
