"""A whole tuning: the search, the finals, and keeping the winner."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from heddle.cancel import CancelToken
from heddle.errors import Cancelled, InputError
from heddle.running.variants import Variant
from heddle.tuning.database import Database, variant_key
from heddle.tuning.finals import Finals, hold_finals
from heddle.tuning.keys import Keys
from heddle.tuning.local_sizes import best_of_each_step
from heddle.tuning.results import Outcome, Result, Search, Tuned
from heddle.tuning.search import Meter, Report, Searcher
from heddle.tuning.space import Space


@dataclass(frozen=True)
class Setup:
    """What to tune, as plain data. `untuned` is the point that the project stands at."""

    name: str
    device: str
    space: Space
    untuned: Variant
    by_launch: bool = False  # the space is of work-group sizes
    notes: tuple[str, ...] = ()
    where: str | None = None  # the kind of device, if it is not this machine's


class Tuner:
    def __init__(self, setup: Setup, meter: Meter, database: Database, keys: Keys) -> None:
        self._setup, self._meter, self._database, self._keys = setup, meter, database, keys

    def tune(self, search: Search, cancel: CancelToken, report: Report, say: Callable[[str], None]) -> Tuned:
        """Stop gives what was found so far, and leaves the stored winner as it was."""
        setup, started, finals, stopped = self._setup, time.monotonic(), Finals(), False
        searcher = Searcher(setup.space, search, self._meter, cancel, report)
        if search.fresh:
            self._database.forget_results(self._keys.results)
        try:
            self._search(searcher, search)
            say("Timing the finalists")
            finals = self._hold_finals(searcher.results)
        except (Cancelled, KeyboardInterrupt):
            cancel.cancel()
            stopped = True
        results = [finals.retimed.get(variant_key(each.parameters), each) for each in searcher.in_order()]
        if not (results or stopped):
            raise InputError("No point of the search space was found that meets the constraints.")
        tuned = Tuned(
            setup.name,
            setup.device,
            setup.space.parameters,
            results,
            finals.finalists,
            finals.baseline_ms,
            stopped,
            time.monotonic() - started,
            [*setup.notes, *_about_the_gain(finals)],
            setup.by_launch,
        )
        if not stopped:
            self._crown(tuned)
        return tuned

    def _search(self, searcher: Searcher, search: Search) -> None:
        setup, stored = self._setup, self._database.results(self._keys.results)
        first = setup.space.point(setup.untuned)
        searcher.run([first] if first else [], stored, self._keep)
        self._meter.settle()
        extras = [best_of_each_step(searcher.results, setup.untuned)] if setup.by_launch else []
        # An earlier winner keeps its place unless beaten, so that a short search cannot undo a long one.
        earlier = None if search.fresh else self._database.winner(self._keys.winner)
        if earlier and (
            setup.space.point(earlier) or (setup.by_launch and earlier.keys() == setup.untuned.keys())
        ):
            extras.append(earlier)
        for variant in extras:
            if all(variant != each.parameters for each in searcher.results):
                result = stored.get(variant_key(variant)) or self._meter.measure(variant, None)
                if searcher.would_lead(result):
                    self._keep(result)
                    searcher.add(result)

    def _hold_finals(self, results: list[Result]) -> Finals:
        untuned_fails = any(
            each.parameters == self._setup.untuned and each.status != "ok" for each in results
        )
        finals = hold_finals(results, self._meter, with_baseline=not untuned_fails)
        for result in finals.retimed.values():
            self._keep(result)
        return finals

    def _crown(self, tuned: Tuned) -> None:
        key, winner = self._keys.winner, tuned.winner
        self._database.set_winner(key, winner.parameters if winner else None)
        self._database.set_outcome(
            key, Outcome(tuned.device, tuned.finalists, tuned.baseline_ms, tuned.notes)
        )

    def _keep(self, result: Result) -> None:
        self._database.add(self._keys.results, result)


def _about_the_gain(finals: Finals) -> list[str]:
    if not finals.finalists:
        return []
    if (gain := finals.finalists[0].gain) is None:
        return ["The untuned run fails, so there is no gain to report."]
    if gain.change == "slower":
        return ["The untuned run is faster than every variant tried, so later runs stay untuned."]
    return []
