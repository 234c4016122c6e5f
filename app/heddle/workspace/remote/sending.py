"""Keeping a host's copy of the project up to date."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec import Struct

from heddle.devices.ssh.link import Channel
from heddle.errors import HeddleError
from heddle.storage import digest, write_atomic
from heddle.units import counted, format_bytes
from heddle.workspace.remote.bundle import parts_of, size_of
from heddle.workspace.remote.messages import Manifest, Wanted
from heddle.workspace.workspace import Workspace


class _Sent(Struct):
    """Every file that the host's copy may hold. Without this record, the host starts a new copy."""

    token: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    paths: list[str] = []


def for_host(manifest: Manifest, workspace: Workspace, host: str) -> Manifest:
    """A host keeps its copy, so it is told which one is meant, and which files have been deleted since."""
    sent = _recorded(workspace.document.work_dir / "remote" / f"{host}.json", [*manifest.files])
    gone = [path for path in sent.paths if not os.path.isfile(path)]  # noqa: PTH113 (long names)
    return msgspec.structs.replace(
        manifest, copy=digest(os.fsencode(f"{sent.token}{manifest.root}")), gone=gone
    )


def send_wanted(manifest: Manifest, wanted: Wanted, channel: Channel, say: Callable[[str], None]) -> None:
    if stray := next((path for path in wanted.paths if path not in manifest.files), None):
        raise HeddleError(f"The host asked for {stray!r}, which this job does not use. It was not sent.")
    say(f"Sending {counted(len(wanted.paths), 'file')}, {format_bytes(sum(map(size_of, wanted.paths)))}")
    for path in wanted.paths:
        for part in parts_of(path):
            channel.send(part)


def _recorded(record: Path, paths: list[str]) -> _Sent:
    try:
        sent = msgspec.json.decode(record.read_bytes(), type=_Sent)
    except (OSError, msgspec.DecodeError):
        sent = _Sent()
    if not (record.exists() and set(paths) <= set(sent.paths)):
        sent.paths = sorted({*sent.paths, *paths})
        write_atomic(record, msgspec.json.encode(sent), durable=False)
    return sent
