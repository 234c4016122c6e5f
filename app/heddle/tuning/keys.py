"""What stored results are valid for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from heddle.build.request import BuildRequest
from heddle.project.model import DataFile, Run
from heddle.running.resolving.names import Overrides, source_texts
from heddle.storage import digest

_READ_UP_TO = 2**20


@dataclass(frozen=True)
class Keys:
    """The winner's key also holds the untuned defines and the constraints, so that an edit takes effect."""

    results: str
    winner: str


def tuning_keys(request: BuildRequest, run: Run | None, overrides: Overrides, *more: object) -> Keys:
    """`request` has no variant in it. `more` names the device and driver, and whatever else matters."""
    tuned = set(run.tune.parameters) if run and run.tune else set()
    targets = [request.target, *request.libraries(request.target)]
    # Paths are left out, so that results move with their project.
    texts = [list(source_texts(replace(request, target=name)).values()) for name in targets]
    flags = [
        (phase, flag)
        for name in targets
        for phase, found in request.settings(name).phases.items()
        for flag in found
    ]
    fixed = [
        each for each in flags if not (each[1].startswith("-D") and each[1][2:].partition("=")[0] in tuned)
    ]
    work = run and msgspec.structs.replace(run, tune=None, flops=None, bytes=None)
    files = [_identity(request.path(name)) for name in files_of(run)] if run else []
    target = request.project.targets[request.target]
    results = digest(
        msgspec.json.encode([texts, fixed, work, files, sorted(overrides.items()), target.offload, more])
    )
    constraints = run.tune.constraints if run and run.tune else []
    return Keys(results, digest(msgspec.json.encode([results, flags, *constraints])))


def files_of(run: Run) -> list[str]:
    names = [buffer.init.file for buffer in run.buffers.values() if isinstance(buffer.init, DataFile)]
    names += [each.file or (each.python or "").rpartition(":")[0] for each in run.expect.values()]
    return [*filter(None, [*names, run.expect_output.file if run.expect_output else None])]


def _identity(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return (
            digest(path.read_bytes())
            if status.st_size <= _READ_UP_TO
            else (status.st_size, status.st_mtime_ns)
        )
    return None
