"""The files of a project's folder that are worth showing."""

from __future__ import annotations

import os
from collections import deque
from pathlib import Path

_MOST_FILES = 5000


def entries_of(folder: Path) -> list[tuple[str, bool]]:
    """Each name, and whether it is a folder. Folders come first, and hidden names not at all."""
    try:
        with os.scandir(folder) as listing:
            found = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError:
        return []
    shown = (entry for entry in found if not entry[0].startswith(".") and entry[0] != "__pycache__")
    return sorted(shown, key=lambda entry: (not entry[1], entry[0].casefold()))


def files_under(root: Path) -> list[str]:
    """Relative paths, the shallowest first. It stops early in a huge tree, such as a home folder."""
    names: list[str] = []
    folders = deque([Path()])
    for _ in range(_MOST_FILES):
        if not folders or len(names) >= _MOST_FILES:
            break
        folder = folders.popleft()
        for name, is_folder in entries_of(root / folder):
            if not is_folder:
                names.append(str(folder / name))
            elif not os.path.islink(root / folder / name):  # noqa: PTH114
                folders.append(folder / name)
    return names[:_MOST_FILES]
