"""Which of a project's files a host needs, and sending those that it asks for."""

from __future__ import annotations

import os
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from heddle.build.request import BuildRequest
from heddle.devices.ssh.link import Channel
from heddle.errors import HeddleError, InputError, os_reason
from heddle.storage import digest, write_atomic
from heddle.tuning.keys import files_of
from heddle.units import counted, format_bytes
from heddle.workspace.configuring import build_request
from heddle.workspace.remote.bundle import needed_files, project_file
from heddle.workspace.remote.messages import Manifest, Part, Wanted
from heddle.workspace.selection import Selection, runs_executable
from heddle.workspace.winners import selected_run
from heddle.workspace.workspace import Workspace

_PART_BYTES = 2**20
_LARGEST_NEIGHBOUR = 16 * 2**20


class _Sent(Struct):
    """Every file that the host's copy may hold. Without this record, the host starts a new copy."""

    token: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    paths: list[str] = []


def manifest_for(workspace: Workspace, selection: Selection, host: str, argv: Sequence[str] = ()) -> Manifest:
    request, run = build_request(workspace, selection), selected_run(workspace, selection)
    file, text = project_file(workspace)
    folders = [request.path(run.cwd)] if run and run.cwd else []
    paths = needed_files(workspace, selection)
    if runs_executable(workspace.project, selection):
        paths += _program_files(workspace, next(iter(folders), request.root), argv)
    for name in (request.target, *request.libraries(request.target)):
        _require_relative(request, name)
        folders += map(request.path, request.project.targets[name].include_dirs)
    on_host = {file, *(Path(name) for name in (files_of(run) if run else ()))}  # by their absolute paths
    hashes = workspace.cache.hashes
    files = {str(path): hashes.of(str(path)) for path in paths if path not in on_host}
    sent = _recorded(workspace.document.work_dir / "remote" / f"{host}.json", [*files])
    return Manifest(
        digest(os.fsencode(f"{sent.token}{request.root}")),
        str(request.root),
        str(workspace.document.file),
        text,
        files,
        [path for path in sent.paths if path not in files and not os.path.isfile(path)],  # noqa: PTH113
        [str(folder) for folder in folders if os.path.isdir(folder)],  # noqa: PTH112 (long names)
    )


def send_wanted(manifest: Manifest, wanted: Wanted, channel: Channel, say: Callable[[str], None]) -> None:
    if stray := next((path for path in wanted.paths if path not in manifest.files), None):
        raise HeddleError(f"The host asked for {stray!r}, which this job does not use. It was not sent.")
    try:
        size = sum(Path(path).stat().st_size for path in wanted.paths)
        say(f"Sending {counted(len(wanted.paths), 'file')}, {format_bytes(size)}")
        for path in wanted.paths:
            with Path(path).open("rb") as stream:
                while data := stream.read(_PART_BYTES):
                    channel.send(Part(zlib.compress(data, 1)))
            channel.send(Part(b"", os.access(path, os.X_OK)))
    except OSError as error:
        raise InputError(f"Could not read the file: {os_reason(error)}.", file=error.filename) from None


def _require_relative(request: BuildRequest, target: str) -> None:
    """The host would build its own file of that name, and not the one in the editor."""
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


def _recorded(record: Path, paths: list[str]) -> _Sent:
    try:
        sent = msgspec.json.decode(record.read_bytes(), type=_Sent)
    except (OSError, msgspec.DecodeError):
        sent = _Sent()
    if not (record.exists() and set(paths) <= set(sent.paths)):
        sent.paths = sorted({*sent.paths, *paths})
        write_atomic(record, msgspec.json.encode(sent), durable=False)
    return sent
