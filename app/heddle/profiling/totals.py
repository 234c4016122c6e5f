"""A trace added up by kernel and by kind of transfer, and its kernels found in the sources."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from msgspec import Struct

from heddle.running.tracing.trace import KINDS, NO_LOCATION, Location, Trace

_MAX_SEARCHED_NAMES = 500


class Total(Struct, frozen=True):
    kind: str
    name: str
    count: int
    total_us: float
    median_us: float
    bytes: int
    location: Location | None


def totals(trace: Trace) -> list[Total]:
    """Longest first."""
    events = trace.only("kernel", "transfer", "fill").events
    keys = events["name"].astype(np.int64) * len(KINDS) + events["kind"]
    order = np.argsort(keys, kind="stable")
    found = []
    for group in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        first, times = events[group[0]], events["duration_us"][group]
        place = None if first["location"] == NO_LOCATION else trace.locations[first["location"]]
        moved = int(events["bytes"][group].sum())
        what = (KINDS[first["kind"]], trace.names[first["name"]])
        found.append(Total(*what, len(group), float(times.sum()), float(np.median(times)), moved, place))
    return sorted(found, key=lambda each: -each.total_us)


def milliseconds(trace: Trace, kind: str) -> float:
    return float(trace.events["duration_us"][trace.events["kind"] == KINDS.index(kind)].sum()) / 1000


def locate_kernel(name: str, sources: Mapping[str, str]) -> Location | None:
    """Where an OpenCL or CUDA kernel is defined, or where a SYCL kernel's name is given."""
    plain = re.sub(r"<.*", "", re.sub(r"^(void |typeinfo name for )", "", name).partition("(")[0])
    plain = plain.partition("::{lambda")[0]
    word = re.escape(plain.rpartition("::")[2].strip())
    patterns = (
        rf"\b(?:__kernel|kernel|__global__)\b[^;{{]*?\b({word})\s*\([^;{{]*\{{",
        rf"\b(?:parallel_for\w*|single_task)\s*<\s*(?:class\s+|struct\s+)?({word})\b",
        rf"^\w[^;{{}}()]*?\b({word})\s*\([^;{{]*\{{",  # an unnamed SYCL kernel bears its function's name
    )
    for pattern in patterns if word else ():
        for file, text in sources.items():
            if match := re.search(pattern, text, re.MULTILINE):
                return Location(file, text.count("\n", 0, match.start(1)) + 1)
    return None


def with_kernel_lines(trace: Trace, sources: Mapping[str, str]) -> Trace:
    """The trace with a place for those kernels that came without one."""
    events, locations = trace.events.copy(), list(trace.locations)
    placeless = (events["kind"] == KINDS.index("kernel")) & (events["location"] == NO_LOCATION)
    by_name = np.full(len(trace.names), NO_LOCATION)
    for name in np.unique(events["name"][placeless])[:_MAX_SEARCHED_NAMES]:
        if place := locate_kernel(trace.names[name], sources):
            by_name[name] = len(locations)
            locations.append(place)
    events["location"][placeless] = by_name[events["name"][placeless]]
    return replace(trace, events=events, locations=locations)
