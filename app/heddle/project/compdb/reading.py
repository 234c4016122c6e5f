"""Reading a compilation database, as CMake, Meson, Ninja and Bear write it."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from heddle import textfile
from heddle.errors import InputError

FILE_NAME = "compile_commands.json"
_MAX_BYTES = 64 * 2**20
_MAX_NESTING = 8
_LAUNCHERS = {"ccache", "sccache", "distcc", "icecc"}


class _Entry(Struct):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str | None = None
    output: str = ""


@dataclass(frozen=True)
class CompileCommand:
    """`arguments` follow the compiler, and have their response files read in."""

    directory: Path
    source: Path
    compiler: str
    arguments: list[str]
    output: str

    def path(self, written: str) -> Path:
        return Path(os.path.normpath(self.directory / written))


def locate(path: Path) -> Path:
    """The database, given itself or the folder that has it."""
    path = Path(os.path.normpath(path.expanduser().absolute()))
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on long names)
        return path
    if found := next(filter(Path.exists, (path / FILE_NAME, path / "build" / FILE_NAME)), None):
        return found
    advice = "CMake writes one when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON."
    raise InputError(f"The folder has no {FILE_NAME}. {advice}", file=path)


def read_commands(file: Path) -> list[CompileCommand]:
    text, _ = textfile.read_text(file, _MAX_BYTES)
    try:
        entries = json.loads(text)
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON at column {error.colno}: {error.msg.lower()}."
        raise InputError(message, file=file, line=error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError("A value is too long or nested too deeply.", file=file) from None
    if not isinstance(entries, list) or not entries:
        raise InputError("A compilation database is a list of at least one command.", file=file)
    commands = []
    for number, entry in enumerate(entries, 1):
        try:
            commands.append(_command(msgspec.convert(entry, _Entry), file.resolve().parent))
        except (ValueError, msgspec.ValidationError, InputError) as error:
            reason = str(error).replace("`", "'").rstrip(".")
            raise InputError(f"Entry {number} cannot be used. {reason}.", file=file) from None
    return commands


def _command(entry: _Entry, folder: Path) -> CompileCommand:
    directory = Path(os.path.normpath(folder / entry.directory))
    words = entry.arguments or shlex.split(entry.command or "")
    if any("\0" in text for text in (entry.directory, entry.file, *words)):
        raise InputError("It holds a NUL character.")
    while words and Path(words[0]).name in _LAUNCHERS:
        words = words[1:]
    if not words:
        raise InputError("It has neither 'command' nor 'arguments'.")
    source = Path(os.path.normpath(directory / entry.file))
    return CompileCommand(directory, source, words[0], list(_expanded(words[1:], directory)), entry.output)


def _expanded(words: list[str], directory: Path, depth: int = 0) -> Iterator[str]:
    if depth > _MAX_NESTING:
        raise InputError("Its response files name each other without end.")
    remaining = iter(words)
    for word in remaining:
        flag, _, value = word.partition("=")
        if word.startswith("@"):
            name = word[1:]
        elif flag in ("--options-file", "-optf"):
            name = value or next(remaining, "")
        else:
            yield word
            continue
        if not name.endswith(".modmap"):  # CMake makes these while it builds, for C++ modules
            text, _ = textfile.read_text(directory / name)
            yield from _expanded(shlex.split(text), directory, depth + 1)
