"""What a target region does with its variables. The host's copy of the region stands for the device's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from heddle.analysis.maps.ir import NAME, Module
from heddle.analysis.maps.model import stem

_FIELD = re.compile(
    rf"\n  (%{NAME}) = getelementptr inbounds (?:nuw )?(%{NAME}), ptr [^,]+, i32 0, i32 (\d+)"
)
_STEP = re.compile(rf"\n  (%{NAME}) = getelementptr [^\n]*?, ptr (%{NAME})")
_LOAD = re.compile(rf"\n  (%{NAME}) = load ptr, ptr (%{NAME})")
_STORE = re.compile(rf"store ptr ([^,\n]+), ptr (%{NAME})")
_COMPARISON = re.compile(rf"icmp \w+ ptr (%{NAME}), (null)?")
_BY_REFERENCE = re.compile(rf"dereferenceable\(8\) %({NAME})")
_REDUCED = re.compile(rf"ptr %\.omp\.reduction\.red_list\d*, i64 [^\n]*\n  store ptr %({NAME})")

_Field = tuple[str, int]  # a struct's type in the IR, and the field's number


class Regions:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._fields: dict[str, tuple[dict[_Field, str], set[_Field]]] = {}
        self._bodies: dict[str, list[str]] = defaultdict(list)  # with its teams and parallel parts
        for name, body in module.functions.items():
            if "__omp_offloading_" in name:
                self._bodies[name.strip('@"').partition("_debug__")[0]].append(body)

    def reduced(self, region: str) -> frozenset[str]:
        """The stems of its reductions' names. One whose size only a run can tell is called "vla"."""
        bodies = self._bodies[region.strip('@"')]
        return frozenset(stem(name) for body in bodies for name in _REDUCED.findall(body))

    def reassigned(self, region: str) -> frozenset[str]:
        """The pointers that it aims at something else, so that their values on entry may not matter."""
        return frozenset(name for body in self._bodies[region.strip('@"')] for name in _reassigned(body))

    def followed(self, region: str) -> frozenset[tuple[str, int]]:
        """Stem and offset of the pointer members that it follows, and neither sets nor tests for null."""
        reached = [region] if region in self._module.functions else []
        seen = set(reached)
        for name in reached:
            fresh = self._module.mentions(name) - seen
            reached += fresh
            seen |= fresh
        uses = [self._field_uses(name) for name in reached]
        excused = set().union(*(each for _, each in uses))
        return frozenset(
            (stem(name[1:]), self._module.step(*field)[0] or 0)
            for loaded, _ in uses
            for field, name in loaded.items()
            if field not in excused
        )

    def _field_uses(self, function: str) -> tuple[dict[_Field, str], set[_Field]]:
        """The pointer members that a function loads, with their names, and those that it sets or tests."""
        if function not in self._fields:
            body = self._module.functions[function]
            fields = {name: (kind, int(index)) for name, kind, index in _FIELD.findall(body)}
            loads, compared = dict(_LOAD.findall(body)), dict(_COMPARISON.findall(body))
            loaded = [address for value, address in loads.items() if value not in compared]
            excused = [loads.get(value) for value, null in compared.items() if null]
            excused += [address for _, address in _STORE.findall(body)]
            self._fields[function] = (
                {fields[name]: name for name in loaded if name in fields},
                {fields[name] for name in excused if name in fields},
            )
        return self._fields[function]


def _reassigned(body: str) -> Iterator[str]:
    """A captured variable `p` is a parameter that is kept in `%p.addr`, by value or by reference."""
    stores = [(value, address) for value, address in _STORE.findall(body) if address != f"{value}.addr"]
    if not stores:
        return
    loads, steps = dict(_LOAD.findall(body)), dict(_STEP.findall(body))
    by_reference = _BY_REFERENCE.findall(body.partition("\n")[0])

    def variable_at(address: str) -> str:
        slot = loads.get(address, address)
        name = slot[1:].removesuffix(".addr") if slot.endswith(".addr") else ""
        return name if (address in loads) == (name in by_reference) else ""

    for value, address in stores:
        if name := variable_at(address):
            source = steps.get(value, value)
            if variable_at(loads.get(source, "")) != name:  # p++ still needs p
                yield name
