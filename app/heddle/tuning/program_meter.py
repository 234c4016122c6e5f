"""Measuring variants of an executable: build through the cache, run, and add up its traced kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from heddle.errors import HeddleError
from heddle.running.executables.results import ProgramRun
from heddle.running.variants import Variant
from heddle.tuning.results import Result, Status

_HANG_FACTOR = 20  # times the slowest run that was right
_HANG_SECONDS = 10
_FIRST_SECONDS = 600


@dataclass
class ProgramMeter:
    """`run` builds and starts a variant within a time limit. It gives the first error if the build fails."""

    run: Callable[[Variant, float], ProgramRun | str]
    _longest: float = 0.0

    def lookahead(self, *, adaptive: bool) -> int:
        return 1  # a build uses every core, and must not overlap a run

    def expect(self, variant: Variant) -> None:
        pass

    def choose(self, expected: Sequence[Variant]) -> int:
        return 0

    def measure(self, variant: Variant, best_ms: float | None) -> Result:
        ran = self.run(
            variant, max(_HANG_SECONDS, _HANG_FACTOR * self._longest) if self._longest else _FIRST_SECONDS
        )
        if isinstance(ran, str):
            return Result(dict(variant), "compile", message=ran)
        if ran.failure:
            crashed = (ran.process.exit_code or 0) < 0
            status: Status = "timeout" if ran.process.status == "timeout" else "crash" if crashed else "wrong"
            return Result(dict(variant), status, message=ran.failure)
        if not (ran.steps and ran.complete):
            reasons = " ".join(each.message for each in ran.diagnostics[:1])
            return Result(
                dict(variant), "invalid", message=f"Its kernels could not all be timed. {reasons}".strip()
            )
        self._longest = max(self._longest, ran.process.seconds)
        return Result(dict(variant), "ok", ran.kernel_ms, samples_ms=[ran.kernel_ms])

    def settle(self) -> None:
        pass

    def retime(self, variant: Variant) -> list[float]:
        if (result := self.measure(variant, None)).status != "ok":
            raise HeddleError(result.message)
        return result.samples_ms
