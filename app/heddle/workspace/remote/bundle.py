"""What another machine needs of a project, and a copy of the project made from that."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path, PurePosixPath

from heddle.errors import HeddleError
from heddle.project.model import FILE_NAME
from heddle.running.resolving.names import source_texts
from heddle.tuning.keys import files_of
from heddle.workspace.configuring import build_request
from heddle.workspace.selection import Selection
from heddle.workspace.winners import selected_run
from heddle.workspace.workspace import Workspace


def needed_files(workspace: Workspace, selection: Selection) -> list[Path]:
    """Sources, headers, data, a Python reference with its neighbours, and files that `argv` names."""
    request, run = (
        build_request(workspace, replace(selection, variant={})),
        selected_run(workspace, selection),
    )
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


def project_file(workspace: Workspace) -> tuple[Path, bytes]:
    """Where the copy's heddle.toml goes, and its text. A lone source gets one beside it."""
    return workspace.document.root / FILE_NAME, workspace.document.text.encode()


def mirrored_path(mirror: Path, path: str) -> Path:
    """A copy keeps each file's whole path under `mirror`, so that relative paths between them still hold."""
    parts = PurePosixPath(path).parts
    if parts[:1] != ("/",) or ".." in parts or "\0" in path:
        raise HeddleError(f"{path!r} is not a plain absolute path.")
    return mirror.joinpath(*parts[1:])
