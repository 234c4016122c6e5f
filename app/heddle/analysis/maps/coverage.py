"""Whether other directives may have put an entry's memory on the device. In doubt the answer is yes."""

from __future__ import annotations

from collections.abc import Iterator

from heddle.analysis.maps import flags
from heddle.analysis.maps.model import ANYWHERE, Construct, Entry, PointerMember, Tables


def may_overlap(first: Entry, second: Entry, *, one_function: bool) -> bool:
    """Two parameters of one function are taken to differ. Another function's may be anything."""
    both = first.origins | second.origins
    if first.origins & second.origins or ANYWHERE in both:
        return True
    return not one_function and any(origin.startswith("*") for origin in both)


class Coverage:
    def __init__(self, tables: Tables) -> None:
        self.resident = tables.resident
        self._holders = [
            each for each in tables.constructs if each.directive in ("target data", "target enter data")
        ]
        self._exits = [each for each in tables.constructs if each.directive == "target exit data"]

    def is_mapped(self, construct: Construct, entry: Entry) -> bool:
        return bool(entry.origins & self.resident) or _among(self._around(construct), construct, entry)

    def is_released(self, construct: Construct, entry: Entry) -> bool:
        return _among(iter(self._exits), construct, entry)

    def is_attached(self, construct: Construct, member: PointerMember) -> bool:
        """Whether this member, of whichever struct, has a section mapped or may hold a device address."""
        entries = [entry for each in (construct, *self._around(construct)) for entry in each.entries]
        for entry in entries:
            if (entry.via and entry.via[1:] == member[1:]) or entry.type & flags.RETURN_PARAM:
                return True
            if not entry.whole and f"{member.name}[" in entry.name:
                return True
            entries += entry.components
        return False

    def _around(self, construct: Construct) -> Iterator[Construct]:
        site = construct.site
        for each in self._holders:
            if each is construct:
                continue
            if each.site.scope != site.scope:
                yield each
            elif each.directive == "target data":
                if each.site.start < site.start < each.site.end:
                    yield each
            elif each.site.start < site.start or (each.site.in_loop and site.in_loop):
                yield each


def _among(others: Iterator[Construct], construct: Construct, entry: Entry) -> bool:
    return any(
        may_overlap(entry, candidate, one_function=other.site.scope == construct.site.scope)
        for other in others
        for candidate in other.entries
        if candidate.bytes != 0
    )
