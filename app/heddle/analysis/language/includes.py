"""The user's files that a source may include, found from its text. Dead branches count too."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from heddle.analysis.language.text import real

_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">\0]+)[">]')


def reachable(source: Path, folders: Sequence[Path], read: Callable[[Path], list[str]]) -> list[Path]:
    """The source first."""
    found = [source]
    for path in found:
        for match in filter(None, map(_INCLUDE.match, read(path))):
            candidates = (folder / match[1] for folder in (path.parent, *folders))
            if (header := next(filter(os.path.isfile, candidates), None)) and real(header) not in found:
                found.append(real(header))
    return found
