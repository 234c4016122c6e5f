"""The headers that a compiler read, and the files whose arrival would change what it reads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_WORD = re.compile(r"(?:\\[ #]|\S)+")


def parse_depfile(text: str) -> list[str]:
    """The prerequisites of the first rule of a makefile, as compilers write one."""
    rule = re.sub(r"\\\r?\n", " ", text).partition("\n")[0]
    _, colon, prerequisites = rule.partition(": ")
    words = _WORD.findall(prerequisites) if colon else []
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words if "\0" not in word]


def user_folders(command: Sequence[str], cwd: Path) -> list[Path]:
    """The folders that a command names with -I or -iquote."""
    found = []
    for word, following in zip(command, [*command[1:], ""], strict=True):
        for flag in ("-I", "-iquote"):
            if word.startswith(flag):
                found.append(cwd / (word.removeprefix(flag) or following))
    return list(dict.fromkeys(found))


def shadows(headers: Iterable[Path], folders: Sequence[Path], root: Path) -> list[Path]:
    """Absent files that the compiler might take in place of one of `headers`, if they were made.

    A depfile does not say how a header was spelt, so every likely spelling counts. Only a project's
    own folders are watched: those of a toolchain change with its version.
    """
    inside = f"{root}{os.sep}"
    folders = [folder for folder in folders if f"{folder}{os.sep}".startswith(inside)]
    names = [str(header) for header in headers]
    own = [Path(name) for name in names if name.startswith(inside)]
    searched = list(dict.fromkeys([*folders, *(header.parent for header in own)]))
    spellings = {
        header.relative_to(folder) for header in own for folder in searched if header.is_relative_to(folder)
    }
    system = {name.rpartition(os.sep)[2] for name in names if not name.startswith(inside)}
    candidates = {folder / spelling for folder in searched for spelling in spellings}
    candidates |= {folder / name for folder in folders for name in system}
    return sorted(path for path in candidates if not os.path.lexists(path))
