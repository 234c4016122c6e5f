"""Keeping NumPy's matrix work on one thread: spinning helpers would disturb timings and compilers."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import product

import numpy.linalg  # noqa: F401 (loads the library that is searched)

_LOCK = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """An environment variable would come too late for a loaded library, and would reach users' programs."""
    get, put = _controls()
    with _LOCK:
        before = get()
        put(1)
        try:
            yield
        finally:
            put(before)


@cache
def _controls() -> tuple[Callable[[], int], Callable[[int], object]]:
    for prefix, suffix in product(("scipy_openblas", "openblas"), ("64_", "")):
        with suppress(OSError, AttributeError, KeyError):
            library = ctypes.CDLL(sys.modules["numpy.linalg._umath_linalg"].__file__)
            return library[f"{prefix}_get_num_threads{suffix}"], library[f"{prefix}_set_num_threads{suffix}"]
    return (lambda: 1), (lambda count: None)
