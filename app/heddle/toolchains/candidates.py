"""The files that may be compilers, in order of preference. Nothing is run here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from heddle.toolchains import store
from heddle.toolchains.families import FAMILIES
from heddle.toolchains.toolchain import Origin


@dataclass(frozen=True)
class Candidate:
    """Without a `name`, the toolchain is called after its family and version."""

    path: Path
    origin: Origin
    name: str | None = None


def candidates(added: dict[str, Path]) -> Iterator[Candidate]:
    for name, path in added.items():
        yield Candidate(path, "added", name)
    for prefix in store.installed_prefixes():
        for path in compilers_in(prefix / "bin")[:1]:
            yield Candidate(path, "heddle", prefix.name)
    seen = set()
    for folder in _system_folders():
        for path in compilers_in(folder):
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                yield Candidate(path, "system")


def compilers_in(folder: Path) -> tuple[Path, ...]:
    try:
        return _listed(folder, folder.stat().st_mtime_ns)
    except OSError:
        return ()


@lru_cache(maxsize=256)
def _listed(folder: Path, changed: int) -> tuple[Path, ...]:
    names = sorted(os.listdir(folder), key=_newest_first)  # noqa: PTH208 (a Path for each is slow)
    patterns = [family.FILE_NAME for family in FAMILIES.values()]
    return tuple(folder / name for pattern in patterns for name in filter(pattern.fullmatch, names))


def _newest_first(name: str) -> float:
    """A name without a version is the user's default, so it leads."""
    suffix = name.rpartition("-")[2]
    return -int(suffix) if re.fullmatch("[0-9]+", suffix) else float("-inf")


def _system_folders() -> Iterator[Path]:
    # A relative entry of PATH would run a file of whichever project is the current folder.
    yield from (Path(folder) for folder in os.get_exec_path() if folder.startswith("/"))
    for family in FAMILIES.values():
        for pattern in family.USUAL_FOLDERS:
            yield from sorted(Path("/").glob(pattern.lstrip("/")), reverse=True)
