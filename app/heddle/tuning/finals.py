"""Timing the best variants again, in turns with the untuned run, so that all meet the same machine."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from heddle.errors import Cancelled, ConnectionLost, HeddleError
from heddle.profiling.statistics import estimate, speedup
from heddle.running.variants import Variant
from heddle.tuning.database import variant_key
from heddle.tuning.results import Finalist, Result
from heddle.tuning.search import Meter, MeterMoved

_ATTEMPTS = 3
_FINALISTS = 6
_WITHIN = 1.15  # of the best time
_ROUNDS = (5, 10)
_SECONDS = 0.6
_DRIFT = 0.005  # interleaving cancels most of it


@dataclass
class Finals:
    """`retimed` are the results that changed, by `variant_key`."""

    finalists: list[Finalist] = field(default_factory=list)
    baseline_ms: float | None = None
    retimed: dict[str, Result] = field(default_factory=dict)


def hold_finals(results: list[Result], meter: Meter, *, with_baseline: bool) -> Finals:
    for _ in range(_ATTEMPTS):
        with suppress(MeterMoved):
            return _hold(results, meter, with_baseline)
    raise HeddleError("The device that times the finalists was lost again and again. The results are stored.")


def _hold(results: list[Result], meter: Meter, with_baseline: bool) -> Finals:
    finals = Finals()
    for _ in range(3):  # lucky first times can hide the true best, which then gets its turn
        current = [finals.retimed.get(variant_key(each.parameters), each) for each in results]
        ranked = sorted((each for each in current if each.status == "ok"), key=lambda each: each.time_ms or 0)
        if not ranked or (finals.finalists and ranked[0].parameters == finals.finalists[0].parameters):
            break
        entrants = [
            each for each in ranked[:_FINALISTS] if (each.time_ms or 0) <= _WITHIN * (ranked[0].time_ms or 0)
        ]
        entrants += [
            each
            for each in ranked[len(entrants) :]
            if finals.finalists and each.parameters == finals.finalists[0].parameters
        ]
        _race(entrants, meter, finals, with_baseline)
    return finals


def _race(entrants: list[Result], meter: Meter, finals: Finals, with_baseline: bool) -> None:
    by_key = {variant_key(each.parameters): each for each in entrants}
    variants: dict[str, Variant] = {key: each.parameters for key, each in by_key.items()} | (
        {"": {}} if with_baseline else {}
    )
    blocks: dict[str, list[list[float]]] = {key: [] for key in variants}
    started = time.monotonic()
    for lap in range(_ROUNDS[1]):
        if lap >= _ROUNDS[0] and time.monotonic() - started > _SECONDS:
            break
        for key in list(blocks)[:: -1 if lap % 2 else 1]:
            try:
                blocks[key].append(meter.retime(variants[key]))
            except (Cancelled, ConnectionLost):
                raise
            except HeddleError as error:
                del blocks[key]
                # A fault that is not the variant's own raises here too, and so is never stored as its result.
                again = meter.measure(variants[key], None)
                if key:
                    status = "crash" if again.status == "ok" else again.status
                    finals.retimed[key] = Result(
                        again.parameters, status, None, f"When timed again: {error.message}"
                    )
    baseline = blocks.pop("", None)
    times = {key: estimate(found).median_ms for key, found in blocks.items()}
    order = sorted(times, key=times.__getitem__)
    finals.baseline_ms = estimate(baseline).median_ms if baseline else None
    finals.finalists = []
    for key in order:
        samples = [sample for block in blocks[key] for sample in block]
        finals.retimed[key] = replace(by_key[key], time_ms=times[key], samples_ms=samples)
        tied = key != order[0] and speedup(blocks[key], blocks[order[0]], _DRIFT).change == "none"
        gain = speedup(baseline, blocks[key], _DRIFT) if baseline else None
        finals.finalists.append(Finalist(by_key[key].parameters, times[key], gain, tied))
