"""The requests with which a tuner tries variants in a worker."""

from __future__ import annotations

from msgspec import Struct

from heddle.devices.protocol import Request
from heddle.running.plan import Launch


class Prime(Request[None]):
    """Compiles all that the launches need into the driver's disk cache. `sizes` are the buffers' bytes."""

    device: int
    launches: list[Launch]
    sizes: dict[str, int]


class Adopt(Request[None]):
    """Takes what the bench now holds in these buffers as the right results, on later benches too."""

    bench: str
    buffers: list[str]


class TrialOutcome(Struct):
    wrong: str | None
    samples_ms: list[float]


class Trial(Request[TrialOutcome]):
    """Runs from the initial contents, checks, and times for as long as the variant might beat `best_ms`."""

    answer_type = TrialOutcome
    bench: str
    launches: list[Launch]
    timeout: float
    best_ms: float | None
