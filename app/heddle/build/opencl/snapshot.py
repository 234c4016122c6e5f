"""Every file that a source could include, read once.

Drivers do not say which headers they read, so this takes a superset: both sides of every #if, and for an
include named by a macro, every header nearby. The driver then compiles a copy of just these files. A header
that was overlooked is therefore a plain "not found", and never a stale build.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from heddle.devices.declarations import tokens
from heddle.errors import InputError
from heddle.textfile import read_text

MAX_FILES = 5000
_HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".cl", ".clh", ".clcpp", ".inc", ".inl", ".def", ".c"}
_NAMED = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')
_INCLUDE = re.compile(r"\s*#\s*(?:include|include_next|import)\b\s*(.*)", re.DOTALL)


def take_snapshot(source: Path, include_dirs: Sequence[Path], defines: Sequence[str] = ()) -> dict[str, str]:
    files = {str(source): read_text(source)[0]}
    pending = [source]
    while pending:
        includer = pending.pop()
        folders = [includer.parent, *include_dirs]
        for path in _candidates(files[str(includer)], folders, [*defines, *files.values()]):
            # The driver sees the lexical path; the text is what the system finds through any symlink.
            name = os.path.normpath(path)
            if name in files or not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
                continue
            if len(files) >= MAX_FILES:
                raise InputError(f"This source reaches more than {MAX_FILES:,} headers.", file=source)
            try:
                files[name] = read_text(path)[0]
            except InputError as error:
                # It may sit in a dead branch, so only the compiler can tell whether this matters.
                files[name] = f'#error "{error.message}"\n'
            pending.append(Path(name))
    return files


def _candidates(text: str, folders: list[Path], macro_texts: list[str]) -> Iterator[Path]:
    for directive in _directives(text):
        include = _INCLUDE.match(directive)
        if include is None and "__has_include" not in directive:
            continue
        if include and not _NAMED.match(include[1]):
            yield from (path for folder in folders for path in _headers_under(folder))
            directive = "\n".join(macro_texts)
        for quoted, angled in _NAMED.findall(directive):
            yield from (folder / (quoted or angled) for folder in folders)


def _directives(text: str) -> Iterator[str]:
    if "include" not in text and "import" not in text:
        return
    # A comment may stand before the # or inside the directive.
    plain = re.sub(r"/\*[^\n]*?\*/", " ", text.replace("\\\n", ""))
    yield from (token for token in tokens(plain) if token.lstrip().startswith("#"))


def _headers_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in islice(os.walk(top), 500):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if Path(name).suffix in _HEADER_SUFFIXES)
