"""The tracers' symbols and places, as names and source lines."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from heddle.running.tracing.trace import Location
from heddle.symbols import demangle

_REGION = re.compile(
    r"__omp_offloading_[0-9a-f]+_(?P<inode>[0-9a-f]+)_(?P<function>.+)_l(?P<line>\d{1,9})(_\d+)?"
)
_PLACE = re.compile(r";(?P<file>.*);[^;]*;(?P<line>[1-9]\d{0,8});\d+;;")
_PARAMETERS = re.compile(r"\([^()]*\)( const)?")


class Sources:
    """Relative paths start at `root`. `known` files are recognised in a program built without -g."""

    def __init__(self, root: Path, known: Iterable[Path] = ()) -> None:
        self._root = root
        self._by_inode: dict[int, Path] = {}
        for path in known:
            with suppress(OSError):
                self._by_inode[path.stat().st_ino % 2**32] = path

    def locate(self, place: str) -> Location | None:
        if found := _PLACE.fullmatch(place):
            return Location(os.path.normpath(self._root / found["file"]), int(found["line"]))
        if (found := _REGION.fullmatch(place)) and (
            path := self._by_inode.get(int(found["inode"], 16) % 2**32)
        ):
            return Location(os.path.normpath(path), int(found["line"]))
        return None


def readable_names(symbols: Mapping[int, str]) -> dict[int, str]:
    """Demangled, and without parameter lists unless two kernels differ only in those."""
    parts = {
        key: (found["function"], f", line {found['line']}")
        if (found := _REGION.fullmatch(text))
        else (text, "")
        for key, text in symbols.items()
    }
    demangled = demangle(symbol for symbol, _ in parts.values())
    full = {key: demangled.get(symbol, symbol) + line for key, (symbol, line) in parts.items()}
    short = {name: _shortened(name) for name in full.values()}
    uses = Counter(short.values())
    return {key: short[name] if uses[short[name]] == 1 else name for key, name in full.items()}


def _shortened(name: str) -> str:
    name = name.removeprefix("void ").replace("(anonymous namespace)::", "").replace("sycl::_V1::", "sycl::")
    replaced = 1
    while replaced:
        name, replaced = _PARAMETERS.subn(lambda found: _kept(found[0], found.string[found.end() :]), name)
    name = name.replace("::operator::", "::").replace("\0", "(").replace("\1", ")")
    return re.sub(r"(::\{lambda#\d+\})+(?=::\w)", "", name)  # a SYCL kernel's own name says more


def _kept(group: str, following: str) -> str:
    """The cast before a template's value stays, hidden from the next pass."""
    return f"\0{group[1:-1]}\1" if re.match(r"-?\d", following) else ""
