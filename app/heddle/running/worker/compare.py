"""Checking a result against the right answer."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heddle.project.model import Expectation
from heddle.running.arrays import leaves
from heddle.running.datafiles.fitting import Array
from heddle.running.results import Check, Mismatch
from heddle.running.worker.inputs import bits

_DEFAULT_RTOL = {2: 5e-3, 4: 1e-5, 8: 1e-12}
_SHOWN = 20
_CHUNK = 2**16  # its temporaries stay in the processor's cache


def tolerances(expectation: Expectation, expected: Array) -> tuple[float, float]:
    """By default integers are exact, and floats may lose a few roundings of a typical element near zero."""
    if expected.dtype.kind != "f":
        return expectation.rtol or 0.0, expectation.atol or 0.0
    rtol = _DEFAULT_RTOL[expected.itemsize] if expectation.rtol is None else expectation.rtol
    if expectation.atol is not None:
        return rtol, expectation.atol
    sample = np.abs(expected.flat[:: expected.size // 4096 | 1].astype(np.float64))
    sample = sample[np.isfinite(sample)]
    typical = float(np.median(sample)) if sample.size else 0.0
    return rtol, min(8 * float(np.finfo(expected.dtype).eps), rtol) * typical


def make_poison_wrong(poison: Array, expected: Array, expectation: Expectation) -> None:
    """An integer's poison could be the right answer by chance, so there it is changed."""
    for (_, held), (_, right) in zip(leaves(poison), leaves(expected), strict=True):
        if held.dtype.kind != "f":
            rtol, atol = tolerances(expectation, right)
            lucky = ~_judge(held, right, rtol, atol, equal_nan=False)[0]
            held[lucky] = ~held[lucky]


def compare(name: str, got: Array, expected: Array, poison: Array | None, expectation: Expectation) -> Check:
    tally = _Tally()
    poisons = dict(leaves(poison)) if poison is not None else {}
    for (path, part), (_, right) in zip(leaves(got), leaves(expected), strict=True):
        tally.add(path, part, right, poisons.get(path), expectation)
    return Check(
        buffer=name,
        ok=not tally.wrong,
        message=tally.message(name),
        compared=tally.compared,
        wrong=tally.wrong,
        unwritten=tally.unwritten,
        max_abs_error=tally.worst[0],
        max_rel_error=tally.worst[1],
        max_ulp_error=tally.worst[2],
        rtol=tally.rtol,
        atol=tally.atol,
        first_wrong=sorted(tally.first, key=lambda each: each.index)[:_SHOWN],
    )


def wrong_places(
    got: Array, expected: Array, poison: Array | None, expectation: Expectation
) -> tuple[Array, Array]:
    """Masks of the wrong numbers, and of those among them that were never written."""
    rtol, atol = tolerances(expectation, expected)
    wrong = _judge(got, expected, rtol, atol, equal_nan=expectation.equal_nan)[0]
    unwritten = np.zeros_like(wrong) if poison is None else bits(got) == bits(poison)
    if got.dtype.kind == "f":
        wrong |= unwritten
    return wrong, wrong & unwritten


def _judge(
    got: Array, right: Array, rtol: float, atol: float, *, equal_nan: bool
) -> tuple[Array, Array, Array]:
    """Which are wrong, the absolute errors, and the sizes of the right answers."""
    with np.errstate(all="ignore"):
        if got.dtype.kind == "f":
            wide = np.promote_types(got.dtype, np.float32)
            error, size = np.abs(np.subtract(got, right, dtype=wide)), np.abs(right, dtype=wide)
        else:  # subtracted as unsigned, which is exact for 64 bits too
            error = (bits(np.maximum(got, right)) - bits(np.minimum(got, right))).astype(np.float64)
            size = np.abs(right.astype(np.float64))
        close = (got == right) | ((error <= atol + rtol * size) & np.isfinite(error))
    if equal_nan and got.dtype.kind == "f":
        close |= np.isnan(got) & np.isnan(right)
    return ~close, error, size


def _largest(values: Array) -> float:
    top = float(values.max())
    return top if np.isfinite(top) else float(values.max(where=np.isfinite(values), initial=0))


@dataclass
class _Tally:
    compared: int = 0
    wrong: int = 0
    unwritten: int = 0
    rtol: float = 0.0
    atol: float = 0.0
    worst: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    first: list[Mismatch] = field(default_factory=list)

    def add(
        self, path: str, got: Array, expected: Array, poison: Array | None, expectation: Expectation
    ) -> None:
        rtol, atol = tolerances(expectation, expected)
        self.rtol, self.atol = max(self.rtol, rtol), max(self.atol, atol)
        self.compared += got.size
        shape, listed = got.shape, 0
        got, expected, poison = (
            got.reshape(-1),
            expected.reshape(-1),
            None if poison is None else poison.reshape(-1),
        )
        for start in range(0, got.size, _CHUNK):
            span = slice(start, start + _CHUNK)
            part, right = got[span], expected[span]
            wrong, error, size = _judge(part, right, rtol, atol, equal_nan=expectation.equal_nan)
            unwritten = np.zeros(part.size, bool) if poison is None else bits(part) == bits(poison[span])
            if part.dtype.kind == "f":
                wrong |= unwritten  # equal_nan must not let the poison pass
            self._note_errors(error, size, right)
            if wrong.any():
                self.wrong += int(np.count_nonzero(wrong))
                self.unwritten += int(np.count_nonzero(wrong & unwritten))
                for at in np.flatnonzero(wrong)[: _SHOWN - listed]:
                    index = tuple(map(int, np.unravel_index(start + at, shape)))
                    self.first.append(
                        Mismatch(index, path, part[at].item(), right[at].item(), bool(unwritten[at]))
                    )
                    listed += 1

    def _note_errors(self, error: Array, size: Array, right: Array) -> None:
        with np.errstate(all="ignore"):
            steps = error / np.abs(np.spacing(right)) if right.dtype.kind == "f" else error
            found = [_largest(each) for each in (error, error / size, steps)]
        self.worst = [max(pair) for pair in zip(self.worst, found, strict=True)]

    def message(self, name: str) -> str:
        if not self.wrong:
            return f"'{name}' is right: {self.compared:,} checked, largest error {self.worst[0]:.3g}."
        first = min(self.first, key=lambda each: each.index)
        place = f"{name}{list(first.index)}{'.' if first.field else ''}{first.field}"
        found = "was never written" if first.unwritten else f"is {_shown(first.got)}"
        unwritten = f" ({self.unwritten:,} never written)" if self.unwritten else ""
        return (
            f"'{name}' is wrong in {self.wrong:,} of {self.compared:,} places{unwritten}. "
            f"The first, {place}, {found} and should be {_shown(first.expected)}."
        )


def _shown(number: float) -> str:
    return f"{number:.9g}" if isinstance(number, float) else str(number)
