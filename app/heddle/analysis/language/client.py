"""The files that clangd has open, kept in step with their text and reopened if it dies.

Any thread may call. Only `ask` and `review` wait.
"""

from __future__ import annotations

import itertools
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from heddle.analysis.language import reviews
from heddle.analysis.language.flags import Unit
from heddle.analysis.language.protocol import POLL_SECONDS, Connection, ServerGone
from heddle.analysis.language.reviews import Review
from heddle.analysis.language.text import Json, difference, path_of
from heddle.cancel import CancelToken
from heddle.errors import HeddleError

PATIENCE_SECONDS = 120
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 60.0
_ARGUMENTS = (
    # A project's .clangd or compile_commands.json could add any flag.
    "--enable-config=false",
    "--compile_args_from=lsp",
    # Indexing would compete with the kernels that are being timed.
    "--background-index=false",
    "--clang-tidy=false",
    "--pch-storage=memory",
    "--use-dirty-headers",
    "--header-insertion=never",
    "--header-insertion-decorators=false",
    "--completion-style=bundled",
    "--limit-references=0",
    "--rename-file-limit=0",
    "--log=error",
)
_CAPABILITIES = {
    # UTF-32 columns are characters, as everywhere in Heddle. clangd 20 and older know only the second key.
    "general": {"positionEncodings": ["utf-32"]},
    "offsetEncoding": ["utf-32"],
    "textDocument": {
        "publishDiagnostics": {"codeActionsInline": True, "relatedInformation": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}},
        "inactiveRegionsCapabilities": {"inactiveRegions": True},
    },
}


@dataclass(frozen=True)
class Health:
    """`problem` is empty when the server is up."""

    problem: str = ""


@dataclass
class _Document:
    lines: list[str]
    unit: Unit
    version: int
    review: Review | None = None
    was_clean: bool = False
    borrowed: bool = False
    behind: bool = False  # a header has changed since it was opened

    @property
    def reviewed(self) -> bool:
        return self.review is not None and self.review.version == self.version


class Client:
    """`listener` may be called on any thread, and must not wait.

    clangd learns the names in headers in the background. A `serial` one does so before it answers anything.
    """

    def __init__(
        self,
        program: Path,
        listener: Callable[[Review | Health], None] = lambda _: None,
        *,
        serial: bool = False,
    ) -> None:
        self.program = program
        self._command = [str(program), *_ARGUMENTS, *(["--sync"] if serial else [])]
        self._listener = listener
        self._changed = threading.Condition()
        self._documents: dict[Path, _Document] = {}
        self._versions = itertools.count(1)
        self._server: Connection | None = None  # once it has answered
        self._failures = 0
        self._problem = ""
        self._closing = CancelToken()
        self.searching = threading.Lock()  # held while files are opened for one question
        threading.Thread(target=self._keep_running, daemon=True).start()

    @property
    def pid(self) -> int | None:
        server = self._server
        return server.pid if server and server.alive else None

    def close(self) -> None:
        with self._changed:
            self._closing.cancel()
            self.restart()

    def restart(self) -> None:
        with self._changed:
            if self._server:
                self._server.kill()
            self._changed.notify_all()

    def lines(self, path: Path) -> list[str] | None:
        document = self._documents.get(path)
        return document.lines if document else None

    def unit(self, path: Path) -> Unit | None:
        document = self._documents.get(path)
        return document.unit if document else None

    def update(self, path: Path, lines: list[str], unit: Unit) -> int:
        """Open the file, or send what changed as one edit. Returns the version. `lines` is kept."""
        with self._changed:
            document = self._documents.get(path)
            if document is None or document.unit != unit:
                self.forget(path)
                document = self._documents[path] = _Document(lines, unit, next(self._versions))
                self._open(path)
            elif lines != document.lines:
                edit = difference(document.lines, lines)
                span = {"start": edit.start.written(), "end": edit.end.written()}
                # Asking skips clangd's own delay, but then it parses every version: ask only when it is idle.
                hurry = {"wantDiagnostics": True} if document.reviewed else {}
                document.lines, document.version = lines, next(self._versions)
                changes = [{"range": span, "text": edit.text}]
                self._notify(
                    "didChange", path, {"version": document.version}, contentChanges=changes, **hurry
                )
                for other in self._documents.values():
                    other.behind |= other is not document and not unit.compiled
            elif document.review and document.reviewed:
                self._listener(document.review)
            document.borrowed = False
            return document.version

    def forget(self, path: Path) -> None:
        with self._changed:
            if self._documents.pop(path, None):
                self._notify("didClose", path, {})

    def borrow(self, path: Path, lines: list[str], unit: Unit) -> None:
        """Open a file for one question, unless it is open."""
        with self._changed:
            if path not in self._documents:
                self.update(path, lines, unit)
                self._documents[path].borrowed = True

    def give_back(self) -> None:
        with self._changed:
            for path in [path for path, each in self._documents.items() if each.borrowed]:
                self.forget(path)

    def headers_changed(self) -> None:
        """Have every open file look at its headers again."""
        with self._changed:
            for path in list(self._documents)[:1]:
                self._notify("didSave", path, {})

    def catch_up(self, path: Path) -> None:
        """clangd answers from old headers while it reads new ones. A reopened file cannot."""
        with self._changed:
            if (document := self._documents.get(path)) and document.behind:
                self._notify("didClose", path, {})
                document.behind, document.review = False, None
                self._open(path)

    def review(self, path: Path, cancel: CancelToken) -> Review:
        """Wait for the review of the latest text."""

        def latest() -> Review | None:
            if (document := self._documents.get(path)) is None:
                raise HeddleError("The file was closed.", file=path)
            return document.review if document.reviewed else None

        with self._changed:
            self._wait(latest, cancel, PATIENCE_SECONDS)
            found = latest()
        assert found
        return found

    def ask(
        self, method: str, path: Path, params: Json, cancel: CancelToken, seconds: float = PATIENCE_SECONDS
    ) -> Json:
        with self._changed:
            self._wait(lambda: self.pid, cancel, seconds)
            server = self._server
        assert server
        params = {"textDocument": {"uri": path.as_uri()}, **params}
        return server.request(f"textDocument/{method}", params, cancel, seconds)

    def _wait(self, condition: Callable[[], object], cancel: CancelToken, seconds: float) -> None:
        deadline, failures = time.monotonic() + seconds, self._failures
        while not condition():
            cancel.check()
            self._closing.check()
            if self._failures > failures + 1:  # one death may be chance
                raise ServerGone(self._problem)
            if time.monotonic() > deadline:
                raise HeddleError(f"clangd did not answer within {seconds:g} s.")
            self._changed.wait(POLL_SECONDS)

    def _notify(self, method: str, path: Path, about: Json, **params: Json) -> None:
        if self._server:
            identity = {"uri": path.as_uri(), **about}
            self._server.notify(f"textDocument/{method}", {"textDocument": identity, **params})

    def _open(self, path: Path) -> None:
        if self._server:
            document = self._documents[path]
            words = [str(self.program.with_name("clang")), *document.unit.flags, str(path)]  # never run
            command = {"workingDirectory": str(document.unit.root), "compilationCommand": words}
            settings = {"compilationDatabaseChanges": {str(path): command}}
            self._server.notify("workspace/didChangeConfiguration", {"settings": settings})
            about = {"languageId": "cpp", "version": document.version, "text": "\n".join(document.lines)}
            self._notify("didOpen", path, about)

    def _keep_running(self) -> None:
        pause = _FIRST_PAUSE
        while not self._closing.cancelled:
            started = time.monotonic()
            try:
                self._serve()
                problem = "clangd stopped."
            except HeddleError as error:
                problem = error.message
            with self._changed:
                self._server, self._problem = None, problem
                self._failures += 1
                if not self._closing.cancelled:
                    self._listener(Health(problem))
                    ran_long = time.monotonic() - started > _LONGEST_PAUSE
                    pause = _FIRST_PAUSE if ran_long else min(pause * 2, _LONGEST_PAUSE)
                    self._changed.wait(pause)

    def _serve(self) -> None:
        ended = threading.Event()
        server = Connection(self._command, self._notified, ended.set)
        try:
            hello = {"processId": os.getpid(), "rootUri": None, "capabilities": _CAPABILITIES}
            answer = server.request("initialize", hello, self._closing, PATIENCE_SECONDS)
            if "utf-32" not in (answer.get("offsetEncoding"), answer["capabilities"].get("positionEncoding")):
                raise HeddleError(f"{self.program} cannot count columns in characters.")
            server.notify("initialized", {})
            with self._changed:
                self._closing.check()
                self._server = server
                for path in self._documents:
                    self._open(path)
                self._listener(Health())
                self._changed.notify_all()
            ended.wait()
        finally:
            server.kill()

    def _notified(self, method: str, params: Json) -> None:
        with self._changed:
            if method == "textDocument/publishDiagnostics":
                review = self._diagnosed(path_of(params["uri"]), params)
            elif method == "textDocument/inactiveRegions":
                review = self._dimmed(path_of(params["textDocument"]["uri"]), params["regions"])
            else:
                return
            if review:
                self._documents[review.path].review = review
                self._listener(review)
                self._changed.notify_all()

    def _diagnosed(self, path: Path, params: Json) -> Review | None:
        document = self._documents.get(path)
        if document is None or params.get("version") != document.version:
            return None
        found = params["diagnostics"]
        document.was_clean |= not reviews.has_errors(found)
        return reviews.review_of(path, document.version, found, document.unit, was_clean=document.was_clean)

    def _dimmed(self, path: Path, regions: Json) -> Review | None:
        """These carry no version. They follow the diagnostics of theirs."""
        document = self._documents.get(path)
        if not (document and document.review and document.reviewed):
            return None
        inactive = reviews.inactive_lines(regions, document.lines, document.unit)
        return replace(document.review, inactive=() if document.review.unchecked else inactive)
