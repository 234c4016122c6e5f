"""The sanitizer: Oclgrind as far as it can go, and guard zones on a real device for the rest."""

from __future__ import annotations

from dataclasses import replace

from heddle.cancel import CancelToken
from heddle.devices.worker import WorkerCrashed, WorkerTimedOut
from heddle.diagnostics import Diagnostic
from heddle.errors import Cancelled, HeddleError
from heddle.running.backends import Backend, Buffers, Done, Work, Workload
from heddle.running.backends.oclgrind import BUDGET, OclgrindBackend
from heddle.running.backends.opencl import OpenCLBackend

_SLOWDOWN = 3  # of the run's timeout


class Sanitizer(Backend):
    """`simulator` is Oclgrind, or the backend that stands for its absence."""

    def __init__(self, real: OpenCLBackend, simulator: Backend) -> None:
        self.id, self.name = real.id, "the sanitizer"
        self._guarded = replace(real, guarded=True, repeats=0)
        if isinstance(simulator, OclgrindBackend):
            simulator = replace(simulator, budget=BUDGET, sanitize=True, timeout=real.timeout * _SLOWDOWN)
        self._simulator = simulator

    def refusal(self, step: Work, cancel: CancelToken) -> str | None:
        return self._guarded.refusal(step, cancel)

    def workload(self, step: Work) -> Workload:
        def run(buffers: Buffers) -> Done:
            simulated = self._simulate(step, buffers)
            # A faulty kernel could crash or hang a real device, and what was found would go with it.
            if simulated.finished or any(each.severity == "error" for each in simulated.diagnostics):
                return simulated
            done = self._guarded.workload(step)(buffers)
            return replace(done, diagnostics=[*simulated.diagnostics, *done.diagnostics])

        return run

    def _simulate(self, step: Work, buffers: Buffers) -> Done:
        try:
            reason = self._simulator.refusal(step, buffers.cancel)
            if reason is None:
                return self._simulator.workload(step)(buffers)
        except Cancelled:
            raise
        except (WorkerCrashed, WorkerTimedOut) as error:  # the buffers that it held are gone too
            raise HeddleError(f"The sanitizer did not finish. {error} Try a smaller size.") from None
        except HeddleError as error:
            reason = str(error)
        if isinstance(self._simulator, OclgrindBackend):
            reason = f"Oclgrind cannot run '{step.name}'. {reason}"
        limits = "Guard zones show only stray writes, so reads, races and barriers went unchecked."
        return Done([], diagnostics=[Diagnostic("warning", f"{reason} {limits}")], finished=False)
