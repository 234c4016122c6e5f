"""Linking again when a library has changed, wherever the linker found it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from heddle.build.graph import Action, Outcome, Stage
from heddle.build.hashes import VERSION
from heddle.cancel import CancelToken

_FLAG = "--dependency-file"
_REFUSED = re.compile(rf"(unrecognized|unknown) (option|argument):? \W?{_FLAG}|{_FLAG}=.*: unknown option")


def watching_libraries(link: Stage, root: Path, *, through_driver: bool) -> Stage:
    """`link`, with its linker asked which files it reads. `root` is where the command runs."""
    depfile = Path(f"{link.outputs[0]}.d")
    asking = (*["-Xlinker"] * through_driver, f"{_FLAG}={depfile}")
    action = _RunLink(link.action, link.command, depfile, root)
    return replace(link, command=(*link.command, *asking), action=action)


def parse_link_depfile(text: str) -> list[str]:
    """Linkers write a file on each line. lld escapes it as compilers do; GNU's linkers do not."""
    lines = text.partition("\n\n")[0].split("\n")[1:]
    names = (line.removesuffix(" \\").strip() for line in lines if "\0" not in line)
    return list(dict.fromkeys(re.sub(r"\\([ #])", r"\1", name).replace("$$", "$") for name in names if name))


@dataclass(frozen=True)
class _RunLink:
    action: Action
    plain_command: tuple[str, ...]
    depfile: Path
    root: Path

    def __call__(self, stage: Stage, cancel: CancelToken) -> Outcome:
        try:
            outcome = self.action(stage, cancel)
            if not outcome.ok and _REFUSED.search(outcome.log):  # GNU ld before 2.35
                return self.action(replace(stage, command=self.plain_command), cancel)
            listed = os.fsdecode(self.depfile.read_bytes()) if self.depfile.exists() else ""
        finally:
            self.depfile.unlink(missing_ok=True)
        declared = set(stage.inputs)
        read = (self.root / name for name in parse_link_depfile(listed))
        # What has gone already was a temporary of the link's own.
        found = [path for path in read if declared.isdisjoint((path, path.parent)) and path.is_file()]
        # A runtime can bring in hundreds of megabytes, too much to hash in each new process.
        versions = (Path(f"{path}{VERSION}") for path in found)
        return replace(outcome, dependencies=(*outcome.dependencies, *versions))
