"""A problem's buffers on the device."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyopencl as cl

from heddle.errors import HeddleError
from heddle.running.plan import ImageArgument
from heddle.running.worker.data import Data

_ORDERS = {1: "R", 2: "RG", 4: "RGBA"}
_CHANNELS = {  # as they are, and normalized
    "float": ("FLOAT", "FLOAT"),
    "half": ("HALF_FLOAT", "HALF_FLOAT"),
    "uchar": ("UNSIGNED_INT8", "UNORM_INT8"),
    "char": ("SIGNED_INT8", "SNORM_INT8"),
    "ushort": ("UNSIGNED_INT16", "UNORM_INT16"),
    "short": ("SIGNED_INT16", "SNORM_INT16"),
    "uint": ("UNSIGNED_INT32", "UNSIGNED_INT32"),
    "int": ("SIGNED_INT32", "SIGNED_INT32"),
}


class Memory:
    """Contents live in buffers. An image is filled from its buffer for a launch, and copied back after."""

    def __init__(self, queue: cl.CommandQueue, data: Data) -> None:
        self._queue, self._data = queue, data
        self._buffers: dict[str, cl.Buffer] = {}
        self._originals: dict[str, cl.Buffer] = {}
        self._images: dict[ImageArgument, cl.Image] = {}

    def buffer(self, name: str) -> cl.Buffer:
        if name not in self._buffers:
            self._buffers[name] = self._upload(name)
        return self._buffers[name]

    def reset(self) -> None:
        """Everything as it was at first, poison too. A kernel may have written through a const pointer."""
        for name, buffer in self._buffers.items():
            cl.enqueue_copy(self._queue, buffer, self._data.initial[name])

    def restore(self, names: Iterable[str], *, outputs_too: bool = False) -> None:
        """Put back the initial contents, without leaving the device."""
        for name in names:
            if outputs_too or name in self._data.filled:
                if name not in self._originals:
                    self._originals[name] = self._upload(name)
                cl.enqueue_copy(self._queue, self.buffer(name), self._originals[name])

    def download(self, name: str) -> None:
        result = np.empty(self._data.specs[name].bytes, np.uint8)
        cl.enqueue_copy(self._queue, result, self.buffer(name))
        self._data.results[name] = result

    def image(self, argument: ImageArgument) -> cl.Image:
        if argument not in self._images:
            self._images[argument] = self._make_image(argument)
        return self._images[argument]

    def copy_image(self, argument: ImageArgument, *, back: bool) -> None:
        region = self._data.specs[argument.buffer].shape[::-1]
        pair = (self.buffer(argument.buffer), self.image(argument))
        target, source = pair if back else pair[::-1]
        copy: Any = cl.enqueue_copy  # its type hints omit `offset`
        copy(self._queue, target, source, offset=0, origin=(0,) * len(region), region=region)

    def _upload(self, name: str) -> cl.Buffer:
        buffer = cl.Buffer(self._queue.context, cl.mem_flags.READ_WRITE, self._data.specs[name].bytes)
        cl.enqueue_copy(self._queue, buffer, self._data.initial[name])
        return buffer

    def _make_image(self, argument: ImageArgument) -> cl.Image:
        spec = self._data.specs[argument.buffer]
        order, channel = _ORDERS[spec.type.lanes], _CHANNELS[spec.type.scalar or ""][argument.normalized]
        pixel = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, channel))
        context, flags = self._queue.context, cl.mem_flags.READ_WRITE
        try:
            return cl.create_image(context, flags, pixel, spec.shape[::-1], is_array=argument.layered)
        except cl.Error as error:
            raise HeddleError(
                f"The device cannot make the {order} {channel} image '{spec.name}' ({error})."
            ) from None
