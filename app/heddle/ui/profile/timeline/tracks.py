"""A trace indexed so that a frame costs the same for a million events as for a thousand."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from heddle.running.tracing.trace import KINDS, Trace

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

TITLES = ("Directives", "Kernels", "Transfers", "Memory")
_TITLE_OF = {"construct": "Directives", "kernel": "Kernels", "transfer": "Transfers", "fill": "Transfers"}


class Track:
    """One lane's events of one sort, by start. A position counts within the track; times are microseconds."""

    def __init__(self, lane: int, title: str, events: Indices, starts: Floats, ends: Floats) -> None:
        self.lane, self.title = lane, title
        self.events, self.starts, self.ends = events, starts, ends
        # Events may overlap, so each position also knows the latest end so far, and whose that is.
        self._reach = np.maximum.accumulate(ends)
        self._holder = np.maximum.accumulate(np.where(ends == self._reach, np.arange(len(ends)), 0))
        self._busy = np.cumsum(self._reach - np.maximum(starts, np.append(starts[0], self._reach[:-1])))

    def __len__(self) -> int:
        return len(self.events)

    def coverage(self, edges: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Between each two edges: the share of the time that is busy, and whether anything is there."""
        begun = np.searchsorted(self.starts, edges)
        last = np.maximum(begun - 1, 0)
        ahead = np.where(begun > 0, np.maximum(self._reach[last] - edges, 0), 0)
        busy = np.where(begun > 0, self._busy[last] - ahead, 0)
        return np.clip(np.diff(busy) / np.diff(edges), 0, 1), (np.diff(begun) > 0) | (ahead[:-1] > 0)

    def long_events(self, left: float, right: float, least_us: float) -> Indices:
        """The positions of those between the two times that last at least that long."""
        probes = np.append(np.arange(left, right, least_us), right)  # each such event holds one
        last = np.maximum(np.searchsorted(self.starts, probes) - 1, 0)
        found = np.concatenate([last, self._holder[last]])
        starts, ends = self.starts[found], self.ends[found]
        return np.unique(found[(ends - starts >= least_us) & (ends > left) & (starts < right)])

    def nearest(self, time: float) -> int:
        after = int(np.searchsorted(self.starts, time, side="right"))
        before = max(after - 1, 0)
        choices = (before, int(self._holder[before]), min(after, len(self) - 1))
        return min(choices, key=lambda position: self.distance(position, time))

    def distance(self, position: int, time: float) -> float:
        return float(max(self.starts[position] - time, time - self.ends[position], 0))


@dataclass(frozen=True)
class Spot:
    """An event, by its track's number and its position there."""

    track: int
    position: int


class Tracks:
    """Times count from the first event. Making one is slow enough to keep off the UI thread."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.span_us = trace.span_us or 1.0
        self.tracks: list[Track] = []
        events = trace.events
        self._origin = float(events["start_us"].min()) if len(events) else 0.0
        starts = events["start_us"] - self._origin
        ends = starts + np.maximum(events["duration_us"], 0)
        sorts = np.array([TITLES.index(_TITLE_OF.get(kind, "Memory")) for kind in KINDS])
        keys = events["lane"].astype(np.int64) * len(TITLES) + sorts[events["kind"]]
        order = np.argsort(keys, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
            lane, sort = divmod(int(keys[group[0]]), len(TITLES))
            self.tracks.append(Track(lane, TITLES[sort], group, starts[group], ends[group]))

    def event(self, spot: Spot) -> int:
        return int(self.tracks[spot.track].events[spot.position])

    def times(self, spot: Spot) -> tuple[float, float]:
        track = self.tracks[spot.track]
        return float(track.starts[spot.position]), float(track.ends[spot.position])

    def during(self, span: tuple[float, float] | None) -> Trace:
        """The events that touch the span, whole."""
        return (
            self.trace if span is None else replace(self.trace, events=self.trace.events[self._touch(span)])
        )

    def longest(self, kind: str, name: str, span: tuple[float, float] | None) -> Spot:
        """Of the events that have this kind and name and touch the span. There must be one."""
        events = self.trace.events
        wanted = (events["name"] == self.trace.names.index(name)) & (events["kind"] == KINDS.index(kind))
        matches = np.flatnonzero(wanted if span is None else wanted & self._touch(span))
        event = matches[events["duration_us"][matches].argmax()]
        place = (events["lane"][event], _TITLE_OF.get(kind, "Memory"))
        number = [(each.lane, each.title) for each in self.tracks].index(place)
        return Spot(number, int(np.searchsorted(self.tracks[number].events, event)))

    def _touch(self, span: tuple[float, float]) -> NDArray[np.bool_]:
        starts = self.trace.events["start_us"] - self._origin
        return np.asarray((starts < span[1]) & (starts + self.trace.events["duration_us"] > span[0]))
