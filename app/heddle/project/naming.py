"""Names for new things, and the form in which the project file holds a chosen path."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

_RUN_STEM_LENGTH = 50  # leaves room for a number within the project file's limit
_MOST_STEPS_UP = 2


def numbered(stem: str, separator: str = "") -> Iterator[str]:
    """The stem, then the stem with 2, 3 and so on."""
    return (f"{stem}{separator}{number}" if number > 1 else stem for number in count(1))


def free_name(stem: str, taken: Container[str], separator: str = "") -> str:
    return next(name for name in numbered(stem, separator) if name not in taken)


def free_run_name(stem: str, taken: Container[str]) -> str:
    return free_name(stem[:_RUN_STEM_LENGTH], taken, "-")


def stored_path(path: Path | str, root: Path) -> str:
    """Relative, unless it lies far from the project, as /usr/include does, and so would not move with it."""
    relative = Path(os.path.relpath(path, root))
    return str(path) if relative.parts.count("..") > _MOST_STEPS_UP else relative.as_posix()
