"""How busy other programs keep the processors during a measurement."""

from __future__ import annotations

import time

from heddle.system.calls import others_processor_seconds


class OtherLoad:
    """Counts from when it is made. `helper` is a running process whose work is part of the measurement."""

    def __init__(self, helper: int | None = None) -> None:
        self._helper = helper
        self._began, self._before = time.monotonic(), others_processor_seconds(helper)

    @property
    def share(self) -> float | None:
        now, seconds = others_processor_seconds(self._helper), time.monotonic() - self._began
        if self._before is None or now is None or seconds < 1:  # the system counts in coarse ticks
            return None
        return min(max((now - self._before) / seconds, 0), 1)
