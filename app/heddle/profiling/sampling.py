"""How long to measure."""

from __future__ import annotations

import math
from dataclasses import dataclass

from heddle.errors import InputError

_MOST_REPEATS = 100_000


@dataclass(frozen=True)
class Sampling:
    """`repeats` fixes the number of passes, or of a program's runs. Otherwise `seconds` bounds them."""

    seconds: float = 3.0
    repeats: int | None = None
    cold: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise InputError(f"The time limit must be above 0 seconds, not {self.seconds:g}.")
        if self.repeats is not None and not 1 <= self.repeats <= _MOST_REPEATS:
            raise InputError(
                f"The number of repeats must be from 1 to {_MOST_REPEATS:,}, not {self.repeats}."
            )
