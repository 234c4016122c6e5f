"""What another machine needs of a project, be it a host or a cluster's worker."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from heddle.build.request import BuildRequest
from heddle.errors import InputError, os_reason
from heddle.project.model import FILE_NAME
from heddle.running.resolving.names import source_texts
from heddle.tuning.keys import files_of
from heddle.workspace.configuring import build_request
from heddle.workspace.remote.messages import Manifest, Part
from heddle.workspace.selection import Selection, runs_executable
from heddle.workspace.winners import selected_run
from heddle.workspace.workspace import Workspace

_PART_BYTES = 2**20
_LARGEST_NEIGHBOUR = 16 * 2**20


def manifest_for(workspace: Workspace, selection: Selection, argv: Sequence[str] = ()) -> Manifest:
    request, run = build_request(workspace, selection), selected_run(workspace, selection)
    folders = [request.path(run.cwd)] if run and run.cwd else []
    paths = _needed_files(workspace, selection)
    if runs_executable(workspace.project, selection):
        paths += _program_files(workspace, next(iter(folders), request.root), argv)
    for name in (request.target, *request.libraries(request.target)):
        _require_relative(request, name)
        folders += map(request.path, request.project.targets[name].include_dirs)
    # Data that is named by an absolute path is the other machine's own.
    unsent = {request.root / FILE_NAME, *map(Path, files_of(run) if run else ())}
    hashes = workspace.cache.hashes
    files = {str(path): hashes.of(str(path)) for path in paths if path not in unsent}
    document = workspace.document
    existing = [str(folder) for folder in folders if os.path.isdir(folder)]  # noqa: PTH112 (long names)
    return Manifest(str(request.root), str(document.file), document.text.encode(), files, existing)


def size_of(path: str) -> int:
    with _reading(path):
        return Path(path).stat().st_size


def parts_of(path: str) -> Iterator[Part]:
    with _reading(path), Path(path).open("rb") as stream:
        while data := stream.read(_PART_BYTES):
            yield Part(zlib.compress(data, 1))
    yield Part(b"", os.access(path, os.X_OK))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Could not read the file: {os_reason(error)}.", file=path) from None


def _needed_files(workspace: Workspace, selection: Selection) -> list[Path]:
    """Sources, headers, data, a Python reference with its neighbours, and files that `argv` names."""
    request = build_request(workspace, replace(selection, variant={}))
    run = selected_run(workspace, selection)
    targets = [request.target, *request.libraries(request.target)]
    paths = [Path(path) for name in targets for path in source_texts(replace(request, target=name))]
    if run:
        named = [request.path(name) for name in files_of(run)]
        paths += named + [
            each for path in named if path.suffix == ".py" for each in sorted(path.parent.glob("*.py"))
        ]
        arguments = (request.path(os.path.join(run.cwd or "", word.rpartition("=")[2])) for word in run.argv)  # noqa: PTH118
        paths += [path for path in arguments if path.is_relative_to(request.root)]
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]  # noqa: PTH113 (long names)


def _require_relative(request: BuildRequest, target: str) -> None:
    """The other machine would build its own file of that name, and not the one in the editor."""
    for index, source in enumerate(request.project.targets[target].sources):
        if Path(source).is_absolute():
            message = f"To build on another machine, give {source} relative to the project."
            raise request.document.error(("targets", target, "sources", index), message)


def _program_files(workspace: Workspace, folder: Path, argv: Sequence[str]) -> Iterator[Path]:
    """A program opens files that nothing names, so those in its working folder go too."""
    named = (Path(os.path.normpath(folder / word.rpartition("=")[2])) for word in argv)
    root = workspace.document.root
    yield from (path for path in named if path.is_relative_to(root) and os.path.isfile(path))  # noqa: PTH113
    if folder.is_relative_to(root) and not workspace.document.lone_source:
        for path in sorted(folder.glob("[!.]*")):
            with suppress(OSError):
                if path.is_file() and path.stat().st_size <= _LARGEST_NEIGHBOUR and os.access(path, os.R_OK):
                    yield path
