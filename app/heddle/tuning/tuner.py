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
from heddle.tuning.results import Result, Search, Tuned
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
        self.setup, self.meter, self.database, self.keys = setup, meter, database, keys
        self.space, self.untuned, self.notes = setup.space, setup.untuned, list(setup.notes)

    def tune(self, search: Search, cancel: CancelToken, report: Report, say: Callable[[str], None]) -> Tuned:
        """Stop gives what was found so far, and leaves the stored winner as it was."""
        started, finals, stopped = time.monotonic(), Finals(), False
        searcher = Searcher(self.space, search, self.meter, cancel, report)
        if search.fresh:
            self.database.forget_results(self.keys.results)
        try:
            finals = self._search(searcher, search, say)
        except (Cancelled, KeyboardInterrupt):
            cancel.cancel()
            stopped = True
        results = [finals.retimed.get(variant_key(each.parameters), each) for each in searcher.in_order()]
        if not (results or stopped):
            raise InputError("No point of the search space meets the constraints.")
        seconds = time.monotonic() - started
        return Tuned(
            self.setup.name,
            self.setup.device,
            self.space.parameters,
            results,
            finals.finalists,
            finals.baseline_ms,
            stopped,
            seconds,
            self.notes,
        )

    def _search(self, searcher: Searcher, search: Search, say: Callable[[str], None]) -> Finals:
        stored = self.database.results(self.keys.results)
        first = self.space.point(self.untuned)
        searcher.run([first] if first else [], stored, self._keep)
        self.meter.settle()
        earlier = self.database.winner(self.keys.winner)
        if earlier and (search.fresh or not self.space.point(earlier)):
            earlier = None
        # An earlier winner keeps its place unless beaten, so that a short search cannot undo a long one.
        joined = best_of_each_step(searcher.results, self.untuned) if self.setup.by_launch else []
        for variant in [*joined, *filter(None, [earlier])]:
            if all(variant != each.parameters for each in searcher.results):
                result = stored.get(variant_key(variant)) or self.meter.measure(variant, None)
                if result.status == "ok" and (result.time_ms or 0) <= (
                    (searcher.best and searcher.best.time_ms) or float("inf")
                ):
                    self._keep(result)
                    searcher.add(result)
        say("Timing the finalists")
        failed = next(
            (each for each in searcher.results if each.parameters == self.untuned and each.status != "ok"),
            None,
        )
        finals = hold_finals(searcher.results, self.meter, with_baseline=failed is None)
        for result in finals.retimed.values():
            self._keep(result)
        self._crown(finals)
        return finals

    def _crown(self, finals: Finals) -> None:
        winner = finals.finalists[0] if finals.finalists else None
        if winner and winner.gain is None:
            self.notes.append("The untuned run fails, so there is no gain to report.")
        elif winner and winner.gain and winner.gain.change == "slower":
            self.notes.append(
                "The untuned run is faster than every variant tried, so later runs stay untuned."
            )
            winner = None
        self.database.set_winner(self.keys.winner, winner.parameters if winner else None)

    def _keep(self, result: Result) -> None:
        self.database.add(self.keys.results, result)
