"""Characters in a path that compilers and runtimes stumble on, with errors that point elsewhere."""

from __future__ import annotations

from pathlib import Path

from heddle.build.request import BuildRequest
from heddle.diagnostics import Diagnostic
from heddle.errors import InputError

_TROUBLE = {'"': "a double quote", ",": "a comma", ";": "a semicolon", "$": "a dollar sign"}


def refuse_undecodable(root: Path) -> None:
    try:
        str(root).encode()
    except UnicodeEncodeError:
        raise InputError("The folder's path is not valid UTF-8. Rename it.", file=root) from None


def path_notes(request: BuildRequest, *, failed: bool) -> list[Diagnostic]:
    target = request.project.targets[request.target]
    if target.model == "opencl" and not target.offload:  # a driver compiles a copy of the files
        return []
    for path in (request.root, *map(request.path, target.sources)):
        if target.model == "openmp" and ";" in str(path):  # it splits a source location at them
            message = f"The path {path} holds a semicolon, at which OpenMP's runtime aborts. Rename it."
            return [Diagnostic("warning", message)]
        if failed and (held := [name for character, name in _TROUBLE.items() if character in str(path)]):
            message = (
                f"The path {path} holds {' and '.join(held)}, which some compilers cannot handle. "
                "If the errors are not in your code, rename it."
            )
            return [Diagnostic("warning", message)]
    return []
