"""The workspace's calls, for a selection whose device is remote. Nothing that a host sends is trusted."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

from heddle.build.results import RemoteBuild
from heddle.cancel import CancelToken
from heddle.devices.protocol import Answer
from heddle.devices.ssh.link import Channel
from heddle.errors import Cancelled, ConnectionLost, HeddleError
from heddle.running.results import KernelRun
from heddle.workspace.building import BuildFailed
from heddle.workspace.events import Listener, Output, Progress
from heddle.workspace.remote import messages
from heddle.workspace.remote.builds import BuildEvents
from heddle.workspace.remote.bundle import manifest_for
from heddle.workspace.remote.sending import for_host, send_wanted
from heddle.workspace.selection import Selection, complete
from heddle.workspace.winners import with_winner
from heddle.workspace.workspace import Workspace

if TYPE_CHECKING:
    from heddle.profiling.sampling import Sampling
    from heddle.profiling.session import Profile
    from heddle.running.executables.results import ProgramRun


class Conversation:
    def __init__(self, channel: Channel, job: messages.Job, host: str, listener: Listener) -> None:
        self.channel, self.builds = channel, BuildEvents(host, job.selection, listener)
        self._handlers = {
            **self.builds.handlers(),
            Progress: listener,
            Output: listener,
            messages.Wanted: lambda wanted: send_wanted(
                job.manifest, wanted, channel, lambda text: listener(Progress(text))
            ),
        }

    def answer(self, kind: type[Answer]) -> Answer:
        try:
            answer: Answer = self.channel.answer(kind, self._handlers)
        except (Cancelled, ConnectionLost):
            raise
        except HeddleError:
            if self.builds.last and not self.builds.last.ok:
                raise BuildFailed(self.builds.last) from None
            raise
        return answer


class Remote:
    """One job on the selection's host. Making it connects."""

    def __init__(
        self, workspace: Workspace, selection: Selection, cancel: CancelToken, listener: Listener
    ) -> None:
        self._workspace, self._cancel, self._listener = workspace, cancel, listener
        self._selection = complete(workspace.project, selection)
        self.host = workspace.host_of(selection) or ""
        self._link = workspace.devices.remotes.link(self.host, cancel, lambda text: listener(Progress(text)))

    @contextmanager
    def conversation(
        self, kind: type[messages.Job], *details: Any, argv: Sequence[str] = ()
    ) -> Iterator[Conversation]:
        # Winners are stored on this machine.
        selection = with_winner(self._workspace, self._selection, self._cancel)
        manifest = for_host(manifest_for(self._workspace, selection, argv), self._workspace, self.host)
        job = kind(manifest, selection, *details)
        with self._link.channel(job, self._cancel) as channel:
            yield Conversation(channel, job, self.host, self._listener)

    def ask(self, answer: type[Answer], kind: type[messages.Job], *details: Any) -> Answer:
        with self.conversation(kind, *details) as talk:
            return talk.answer(answer)

    def build(self) -> RemoteBuild:
        with self.conversation(messages.Build) as talk:
            talk.answer(type(None))
        if talk.builds.last is None:
            raise HeddleError(f"{self.host} reported no build.")
        return talk.builds.last

    def run_kernels(self, repeats: int | None, sanitize: bool, one_device: bool) -> KernelRun:
        result = self.ask(KernelRun, messages.RunKernels, repeats, sanitize, one_device)
        # Saved buffers and pictures take these names.
        names = [*(each.name for each in result.buffers), *(each.buffer for each in result.pictures)]
        if result.device.host != self.host or any("/" in name or not name.isprintable() for name in names):
            raise HeddleError(f"{self.host} named a device or a buffer that is not this run's.")
        return result

    def run_program(self, argv: Sequence[str] | None, env: Mapping[str, str] | None) -> ProgramRun:
        from heddle.workspace.remote.traces import PackedRun

        words = None if argv is None else [*argv]
        with self.conversation(messages.RunProgram, words, dict(env or {}), argv=argv or ()) as talk:
            return talk.answer(PackedRun).unpacked()

    def profile(self, sampling: Sampling) -> Profile:
        from heddle.profiling.session import Profile
        from heddle.workspace.remote.traces import PackedProfile

        packed = self.ask(PackedProfile, messages.MeasureProfile, sampling)
        session = msgspec.structs.replace(
            packed.session,
            id=uuid.uuid4().hex[:8],  # it names the session's file
            created=datetime.now(UTC),
            device=f"{packed.session.device} ({self.host})",
        )
        return Profile(session, packed.trace.unpacked())
