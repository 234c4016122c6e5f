"""Values mapped to pixels, and round values to mark."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def multiples(step: float, low: float, high: float) -> list[float]:
    return [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def plain_label(value: float, step: float) -> str:
    return f"{value:,.{_decimals(step)}f}"


def number_label(value: float, step: float) -> str:
    """For values of any size."""
    if not value:
        return "0"
    if 1e-4 <= abs(value) < 1e9:
        return plain_label(value, step)
    return f"{value:.{_decimals(step / 10.0 ** math.floor(math.log10(abs(value)) + 1e-9))}e}"


def time_label(milliseconds: float, step: float) -> str:
    """With the digits that tell it from a neighbour `step` away."""
    if not milliseconds:
        return "0"
    size = abs(milliseconds)
    unit, scale = ("s", 1e3) if size >= 1e3 else ("ms", 1.0) if size >= 1 else ("µs", 1e-3)
    return f"{plain_label(milliseconds / scale, step / scale)} {unit}"


def _decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step) + 1e-9))


@dataclass(frozen=True)
class Axis:
    """`low` is below `high`, and above 0 if `log`. `label` gets a tick and the step between ticks."""

    low: float
    high: float
    title: str = ""
    log: bool = False
    whole: bool = False  # ticks at whole numbers only
    label: Callable[[float, float], str] = plain_label

    def share(self, value: float) -> float:
        """0 at `low` and 1 at `high`."""
        if self.log:
            return math.log(value / self.low, self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self, most: float) -> list[tuple[float, str]]:
        most = max(most, 2)
        if self.log:
            low, high = math.log10(self.low), math.log10(self.high)
            values = [10**power for power in multiples(math.ceil((high - low) / most), low, high)]
            return [(value, self.label(value, value)) for value in values]
        step = round_step(max((self.high - self.low) / most, self.whole))
        return [(value, self.label(value, step)) for value in multiples(step, self.low, self.high)]
