"""A stage whose work is to run one command."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from heddle import processes
from heddle.build.depfiles import parse_depfile, shadows, user_folders
from heddle.build.encodings import unreadable_files
from heddle.build.graph import Outcome, Side, Stage
from heddle.build.hashes import stamp, version_of
from heddle.build.logs import parse_log
from heddle.cancel import CancelToken
from heddle.diagnostics import Diagnostic
from heddle.errors import Cancelled, HeddleError
from heddle.textfile import read_text

# What changes the work of a compiler or linker without showing in its command.
RELEVANT_VARIABLES = (
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "CCC_OVERRIDE_OPTIONS",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "ICPXCFG",
    "ICXCFG",
)


def environment_fingerprint() -> dict[str, str]:
    return {f"the variable {name}": os.environ[name] for name in RELEVANT_VARIABLES if name in os.environ}


def tool_identity(tool: str | Path) -> str:
    """Changes when the program is replaced, and costs no process."""
    return version_of(stamp(str(tool)))


@dataclass(frozen=True)
class RunCommand:
    """Runs a stage's command in `root`, the project's folder, against which its log is read.

    The command writes `depfile`, if there is one; it is read and removed, so it is not an output.
    """

    root: Path
    env: Mapping[str, str | None] = field(default_factory=dict)
    depfile: Path | None = None

    def __call__(self, stage: Stage, cancel: CancelToken) -> Outcome:
        env = {"LC_ALL": None, "LC_MESSAGES": "C", "LANGUAGE": None, **self.env}  # logs are parsed in English
        result = processes.run(stage.command, cancel=cancel, env=env, cwd=self.root, merge_output=True)
        if result.status == "cancelled":
            raise Cancelled
        diagnostics = parse_log(result.stdout, self.root, _text_of)
        if unreadable := unreadable_files(diagnostics, self.root):  # gcc only warns, and writes nonsense
            return Outcome(False, result.stdout, tuple(unreadable), self._read(stage, succeeded=False))
        if not result.ok and not any(each.severity == "error" for each in diagnostics):
            said = [line.strip()[:300] for line in result.stdout.strip().splitlines()[-1:]]
            diagnostics.append(Diagnostic("error", " ".join([result.message, *said])))
        return Outcome(result.ok, result.stdout, tuple(diagnostics), self._read(stage, result.ok))

    def _read(self, stage: Stage, succeeded: bool) -> tuple[Path, ...]:
        if self.depfile is None:
            return ()
        try:
            text = os.fsdecode(self.depfile.read_bytes())
            self.depfile.unlink()
        except FileNotFoundError:
            if succeeded:  # to go on would be to miss every later edit of a header
                raise HeddleError(f"{stage.tool} did not list the files that it read.") from None
            return ()
        read = [_located(self.root, name) for name in parse_depfile(text)]
        return (*read, *shadows(read, user_folders(stage.command, self.root), self.root))


def _located(root: Path, name: str) -> Path:
    """Without `..` where that names the same file; after a symbolic link it does not."""
    path = root / name
    if ".." not in path.parts:
        return path
    short = os.path.normpath(path)
    return Path(short) if stamp(short) == stamp(str(path)) else path


def _text_of(file: str) -> str | None:
    try:
        return read_text(Path(file))[0]
    except (ValueError, HeddleError):
        return None


def command_stage(
    *,
    id: str,
    title: str,
    side: Side,
    command: Sequence[str | Path],
    inputs: Iterable[Path],
    outputs: Iterable[Path],
    root: Path,
    group: str = "",
    tool: str | None = None,
    env: Mapping[str, str | None] | None = None,
    depfile: Path | None = None,
    fingerprint: Mapping[str, str] | None = None,
) -> Stage:
    """The stage runs again when its program is replaced or a relevant variable changes.

    `depfile` is where the command was told to list its headers (`-MD -MF`), beside an output.
    `env` is not part of the key: name in `fingerprint` whatever in it decides the result.
    """
    words = tuple(map(str, command))
    return Stage(
        id=id,
        tool=tool or Path(words[0]).name,
        title=title,
        side=side,
        command=words,
        inputs=tuple(inputs),
        outputs=tuple(outputs),
        action=RunCommand(root, env or {}, depfile),
        fingerprint={"the tool": tool_identity(words[0]), **environment_fingerprint(), **(fingerprint or {})},
        group=group,
    )
