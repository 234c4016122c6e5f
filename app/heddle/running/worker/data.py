"""A problem's data in the worker's memory. What the last problem had in common with it is kept."""

from __future__ import annotations

import copy
from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace

from heddle.build.hashes import stamp
from heddle.errors import HeddleError, InputError
from heddle.project.expressions import names_in
from heddle.project.model import DataFile, Expression
from heddle.running.arrays import view
from heddle.running.datafiles.fitting import Array
from heddle.running.plan import BufferSpec, DataProblem, Problem, Store
from heddle.running.results import Check
from heddle.running.worker.compare import compare, make_poison_wrong
from heddle.running.worker.expected import expected_bytes
from heddle.running.worker.inputs import GENERATORS, initial_bytes
from heddle.storage import digest
from heddle.system import calls
from heddle.units import format_bytes


class BadData(Exception):
    def __init__(self, problem: DataProblem) -> None:
        self.problem = problem


class Data:
    """`initial`, `expected` and `results` hold bytes by buffer name."""

    def __init__(self, problem: Problem, earlier: dict[str, Array]) -> None:
        _require_memory(problem)
        self.problem = problem
        self.specs = {spec.name: spec for spec in problem.buffers}
        self.initial: dict[str, Array] = {}
        self.expected: dict[str, Array] = {}
        self.results: dict[str, Array] = {}
        self.made: dict[str, Array] = {}  # by a key of all that went into it
        self.filled = {spec.name for spec in problem.buffers if spec.init is not None}  # and not poison
        self._origins: dict[str, str] = {}
        self._earlier, self._keys = earlier, dict[str, str]()
        self._inputs: dict[str, Any] = {}
        self._names = ChainMap(self._inputs, problem.names)
        for spec in problem.buffers:
            self._make_initial(spec)
        for name in problem.expect:
            self._make_expected(self.specs[name])
        earlier.clear()

    def typed(self, name: str, raw: Array) -> Array:
        return view(raw, self.specs[name].type, self.specs[name].shape)

    def result(self, name: str) -> Array:
        return self.results.get(name, self.initial[name])

    def continued(self) -> Data:
        """The same data, starting from the results so far. New results reach both."""
        later = copy.copy(self)
        later.initial = {name: self.result(name) for name in self.specs}
        later.filled = self.filled | self.results.keys()
        return later

    def compared(self, name: str) -> tuple[Array, Array, Array | None]:
        """The result, the right answer, and the poison of an output."""
        poison = self.typed(name, self.initial[name]) if self.specs[name].init is None else None
        return self.typed(name, self.result(name)), self.typed(name, self.expected[name]), poison

    def checks(self) -> list[Check]:
        found = []
        for name, expectation in self.problem.expect.items():
            check = compare(name, *self.compared(name), expectation)
            if source := self._origins.get(name):
                check = replace(check, source=source, message=f"{check.message} Reference: {source}.")
            found.append(check)
        return found

    def store(self, part: Store) -> None:
        name, size = part.buffer, self.specs[part.buffer].bytes
        held = {"result": self.results, "initial": self.initial, "expected": self.expected}[part.contents]
        if part.start == 0:
            held[name] = np.empty(size, np.uint8)
        stop = part.start + len(part.data)
        held[name][part.start : stop] = np.frombuffer(part.data, np.uint8)
        if part.contents == "expected" and stop == size:
            self._origins[name] = part.source
            self._adjust_poison(name)

    def _adjust_poison(self, name: str) -> None:
        _, expected, poison = self.compared(name)
        if poison is not None:
            make_poison_wrong(poison, expected, self.problem.expect[name])

    def _make_initial(self, spec: BufferSpec) -> None:
        place, init = ("buffers", spec.name, "init"), spec.init
        if isinstance(init, DataFile):
            origin: object = stamp(init.file)
        else:
            origin = None if init in GENERATORS else self._sources(init, place)
        key = self._keys[spec.name] = digest(repr((spec, origin)).encode())
        # Poison is adjusted to each check, so it is never shared.
        self.initial[spec.name] = self._make(
            None if init is None else key, place, lambda: initial_bytes(spec, self._names)
        )
        if init is not None:
            self._inputs[spec.name] = self.typed(spec.name, self.initial[spec.name])

    def _make_expected(self, spec: BufferSpec) -> None:
        name, place = spec.name, ("expect", spec.name)
        expectation = self.problem.expect[name]
        if expectation.needs_backend:  # its answer is stored later
            return
        origin = stamp(expectation.file) if expectation.file else self._sources(expectation.value, place)
        # What a Python function reads cannot be known, so it always runs.
        key = None if expectation.python else digest(repr((spec, expectation, origin)).encode())
        self.expected[name] = self._make(key, place, lambda: expected_bytes(spec, expectation, self._names))
        self._adjust_poison(name)

    def _sources(self, expression: Expression | None, place: tuple[str, ...]) -> Iterable[object]:
        used = [] if expression is None else sorted(names_in(expression))
        for name in used:
            if name in self.specs and self.specs[name].init is None:
                message = f"'{name}' has no init, so it has no initial contents for an expression to read."
                raise BadData(DataProblem(place, message))
        return [self._keys.get(name) or self.problem.names.get(name) for name in used]

    def _make(self, key: str | None, place: tuple[str, ...], make: Callable[[], Array]) -> Array:
        try:
            raw = self._earlier[key] if key in self._earlier else make()
        except InputError as error:
            if error.file:
                raise
            raise BadData(DataProblem(place, f"{'.'.join(place)}: {error.message}")) from None
        if key:
            self.made[key] = raw
        return raw


def _require_memory(problem: Problem) -> None:
    """The host holds each buffer's initial contents and result, and each expected result."""
    needed = sum(spec.bytes * (2 + (spec.name in problem.expect)) for spec in problem.buffers)
    if needed > (present := calls.memory_bytes()):
        raise HeddleError(
            f"The run needs {format_bytes(needed)} of host memory; there is {format_bytes(present)}."
        )
