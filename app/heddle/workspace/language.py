"""What clangd can tell about a project's code, read with the flags of the target that builds it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from heddle import textfile
from heddle.analysis.language import flags, queries
from heddle.analysis.language.client import Client
from heddle.analysis.language.directives import hidden_lines, reachable
from heddle.analysis.language.flags import Unit
from heddle.analysis.language.text import Edit, Place, Position, applied, real, word_at
from heddle.build.request import BuildRequest
from heddle.cancel import CancelToken
from heddle.devices.info import Device
from heddle.errors import Cancelled, HeddleError, InputError
from heddle.project.model import HOST_SUFFIXES
from heddle.toolchains.finding import MissingToolchain, require, survey
from heddle.workspace.configuring import build_request, configurations
from heddle.workspace.selection import Selection, complete
from heddle.workspace.winners import with_winner
from heddle.workspace.workspace import Workspace

SERVER_VARIABLE = "HEDDLE_CLANGD"
_AT_ONCE = 4  # files opened together for a search; a SYCL file takes hundreds of megabytes


def find_server(cancel: CancelToken) -> Path:
    if chosen := os.environ.get(SERVER_VARIABLE):
        if chosen == "off" or not (found := shutil.which(chosen)):
            raise HeddleError(f"There is no clangd, because {SERVER_VARIABLE} is '{chosen}'.")
        return real(Path(found))
    # A relative entry of PATH would run a file of whichever project is the current folder.
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
    toolchains = sorted(
        survey(cancel).toolchains, key=lambda each: each.family != "clang"
    )  # Intel's lacks CUDA
    shipped = next(filter(None, (each.tool("clangd") for each in toolchains)), None)
    if program := shipped or shutil.which("clangd", path=folders):
        return real(Path(program))
    raise MissingToolchain("clangd is not installed.", "llvm", "heddle toolchain install llvm")


@dataclass(frozen=True)
class Renaming:
    """`texts` are the lines that the edits are for. `notes` say what is left for the user to change."""

    old: str
    edits: dict[Path, list[Edit]]
    texts: dict[Path, list[str]]
    notes: list[str]


class Code:
    """Make one for each question: it remembers the files that it read. Paths must be real."""

    def __init__(
        self,
        client: Client,
        workspace: Workspace,
        selection: Selection,
        device: Device | None,
        cancel: CancelToken,
    ) -> None:
        self._client, self._workspace, self._device, self._cancel = client, workspace, device, cancel
        self._project = workspace.project
        self._selection = complete(self._project, selection)
        self._root = real(workspace.document.root)
        self._read: dict[Path, list[str]] = {}

    def lines(self, path: Path) -> list[str]:
        """As in the editor, if it is open there."""
        if path not in self._read:
            self._read[path] = []
            with suppress(InputError):
                self._read[path] = self._client.lines(path) or textfile.read_text(path)[0].split("\n")
        return self._read[path]

    def unit(self, path: Path) -> Unit:
        target, source = self._owner(path)
        request = self._request_for(target)
        model, unchecked = self._project.targets[target].model, ""
        is_host = source.suffix in (*HOST_SUFFIXES, ".cu", ".hpp", ".hh", ".hxx")
        if source.suffix in flags.KERNEL_SUFFIXES or (model == "opencl" and not is_host):
            device = None if self._project.targets[request.target].offload else self._device
            words = flags.kernel_flags(request, target if model == "opencl" else None, source, device)
        elif model == "opencl":
            words = flags.host_flags(request, target, source)
        else:
            chosen, toolchain = self._project.targets[request.target], None
            try:
                toolchain = require(model, self._cancel, wanted=chosen.toolchain, offload=chosen.offload)
            except (MissingToolchain, InputError) as error:
                unchecked = error.message
            words = flags.offload_flags(request, target, source, toolchain)
        compiled = path in self._sources(target)
        if path.suffix in flags.HEADER_SUFFIXES:
            words += ["-Wno-pragma-once-outside-header", "-Wno-unused-function", "-Wno-unused-const-variable"]
        unit = Unit(self._root, tuple(words), compiled, model != "opencl", unchecked)
        is_foreign = source == path and not (compiled or unit.owns(path))
        return replace(unit, unchecked="It is not part of this project.") if is_foreign else unit

    def definition(self, path: Path, at: Position) -> list[Place]:
        """From a definition, its declaration."""
        word = word_at(self.lines(path), at)

        def ask(method: str, *, declarations: bool = True) -> list[Place]:
            found = queries.places(self._client, method, path, at, self._cancel, declarations=declarations)
            return [self._quoted(each) for each in found]

        found, declared = ask("definition"), ask("declaration")
        if not any(self._is_in_doubt(each, path, word, declared) for each in found):
            return found
        with self._searched(path, at, word) as files:
            found = ask("definition")
            if all(each.path in files for each in found):
                return found
            # clangd keeps one definition of a name, and this is another program's.
            uses = ask("references", declarations=False)
            named = [each for each in ask("references") if each.path in files and each not in uses]
        return [each for each in named if not each.code.endswith(";")] or declared

    def references(self, path: Path, at: Position) -> list[Place]:
        word = self._name_at(path, at)
        with self._searched(path, at, word) as files:
            found = queries.places(self._client, "references", path, at, self._cancel)
        # clangd remembers closed files, which may have changed or be another program's.
        return [self._quoted(each) for each in found if each.path in files]

    def rename(self, path: Path, at: Position, name: str) -> Renaming:
        old = self._name_at(path, at)
        if not name.isidentifier():
            raise InputError(f"'{name}' is not a valid name.")
        with self._searched(path, at, old) as files:
            found = queries.renaming(self._client, path, at, name, self._cancel)
        edits = {file: each for file, each in found.items() if file in files}
        for file, each in edits.items():
            if wrong := [edit for edit in each if word_at(self.lines(file), edit.start) != old]:
                message = "The text changed during the search. Nothing was renamed."
                raise HeddleError(message, file=file, line=wrong[0].start.line + 1)
        if not edits:
            raise HeddleError(f"'{old}' cannot be renamed here.")
        texts = {file: self.lines(file) for file in edits}
        return Renaming(old, edits, texts, self._left_over(old, files, edits))

    def _left_over(self, old: str, files: list[Path], edits: dict[Path, list[Edit]]) -> list[str]:
        word, notes, missed = _whole_word(old), [], []
        for file in files:
            lines = applied(self.lines(file), edits.get(file, ()))
            missed += [f"{file.name}:{n + 1}" for n in hidden_lines(lines) if word.search(lines[n])]
        if missed:
            notes.append(f"Check '{old}' in macros and #if branches: {', '.join(missed[:8])}.")
        if any(old in (step.kernel, *step.args) for run in self._project.runs.values() for step in run.steps):
            notes.append(f"A run in heddle.toml still names '{old}'.")
        return notes

    def _name_at(self, path: Path, at: Position) -> str:
        if word := word_at(self.lines(path), at):
            return word
        raise InputError("There is no name here.", file=path, line=at.line + 1)

    def _quoted(self, place: Place) -> Place:
        line = place.position.line
        return replace(place, code="".join(self.lines(place.path)[line : line + 1]).strip())

    def _is_in_doubt(self, place: Place, asked_in: Path, word: str, declared: list[Place]) -> bool:
        """Whether it may be only a declaration, or what clangd remembers of a closed file."""
        unit, code = self._client.unit(asked_in), place.code
        if not (unit and unit.owns(place.path)) or place.position == (0, 0) or code.startswith("#"):
            return False
        if place in declared:
            return ("(" in code and "=" not in code and "{" not in code) or "extern" in code
        moved = word_at(self.lines(place.path), place.position) != word
        return place.path != asked_in and (moved or place.path not in self._program_files(asked_in))

    @contextmanager
    def _searched(self, path: Path, at: Position, word: str) -> Iterator[list[Path]]:
        """Have clangd read every file of the program that holds the word. It keeps no index of its own."""
        pattern, client = _whole_word(word), self._client
        unit = client.unit(path)
        if unit and unit.compiled and queries.is_private(client, path, at, self._cancel):
            yield [path]
            return
        files = [each for each in self._program_files(path) if any(map(pattern.search, self.lines(each)))]
        with client.searching:
            for first in range(0, len(files), _AT_ONCE):
                batch = files[first : first + _AT_ONCE]
                try:
                    for file in batch:
                        client.borrow(file, self.lines(file), self.unit(file))
                        client.catch_up(file)
                    for file in batch:
                        client.review(file, self._cancel)
                finally:
                    client.give_back()
            yield files

    def _program_files(self, path: Path) -> list[Path]:
        """Those of the targets that share the file, or link or are linked by one that does."""
        request = self._request_for(self._selection.target or "")
        users = {name for name in self._project.targets if path in self._reach(name)}
        linked = [[name, *request.libraries(name)] for name in self._project.targets]
        related = {name for group in linked if users.intersection(group) for name in group}
        own = reachable(path, self.unit(path).folders[1:], self.lines)
        return list(dict.fromkeys([*own, *(file for name in sorted(related) for file in self._reach(name))]))

    def _owner(self, path: Path) -> tuple[str, Path]:
        """The target, and the source through which it reads the file. The selected target comes first."""
        selected = self._selection.target or ""
        names = [selected, *self._request_for(selected).libraries(selected), *self._project.targets]
        if listing := next((name for name in names if path in self._sources(name)), None):
            return listing, path
        readers = (
            (name, source)
            for name in names
            for source in self._sources(name)
            if path in self._included(name, source)
        )
        return next(readers, (selected, path))

    def _sources(self, target: str) -> list[Path]:
        return self._sources_by_target[target]

    @cached_property
    def _sources_by_target(self) -> dict[str, list[Path]]:
        return {
            name: [
                real(self._root / each) for each in target.sources if not each.endswith(flags.HEADER_SUFFIXES)
            ]
            for name, target in self._project.targets.items()
        }

    def _included(self, target: str, source: Path) -> list[Path]:
        self._cancel.check()
        request = self._request_for(target)
        given = (word for words in request.settings(target).phases.values() for word in words)
        folders = [Path(flag[2:]) for flag in flags.harmless(request, given) if flag.startswith("-I")]
        return reachable(source, list(dict.fromkeys(folders)), self.lines)

    def _reach(self, target: str) -> list[Path]:
        return [file for source in self._sources(target) for file in self._included(target, source)]

    @cached_property
    def _selected_request(self) -> BuildRequest:
        selection = self._selection
        try:
            selection = with_winner(self._workspace, selection, self._cancel)
        except Cancelled:
            raise
        except HeddleError:
            pass  # the build will say why; the code can be read untuned
        return build_request(self._workspace, selection)

    def _request_for(self, target: str) -> BuildRequest:
        request = self._selected_request
        if target in (request.target, *request.libraries(request.target)):
            return request
        offered = request.configuration in configurations(self._workspace, target)
        return build_request(
            self._workspace, Selection(target, None, request.configuration if offered else None)
        )


def _whole_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(word)}\b")
