"""C++ symbols as people write them."""

from __future__ import annotations

import shutil
from collections.abc import Iterable

from heddle import processes
from heddle.cancel import CancelToken

_SECONDS = 10


def demangle(names: Iterable[str], cancel: CancelToken | None = None) -> dict[str, str]:
    """Holds the names that are mangled, or none where c++filt is missing."""
    mangled = sorted({name for name in names if name.startswith("_Z")})
    if not mangled or not (tool := shutil.which("c++filt") or shutil.which("llvm-cxxfilt")):
        return {}
    text = "\n".join(mangled).encode() + b"\n"
    result = processes.run([tool], cancel=cancel, stdin=text, timeout=_SECONDS, limit_bytes=2**27)
    if cancel:
        cancel.check()
    lines = result.stdout.splitlines()
    if not result.ok or len(lines) != len(mangled):
        return {}
    # A SYCL kernel is named after a type.
    return {name: line.removeprefix("typeinfo name for ") for name, line in zip(mangled, lines, strict=True)}
