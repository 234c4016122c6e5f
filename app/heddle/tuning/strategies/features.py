"""Points as vectors, so that variants which tend to run alike lie close together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from heddle.project.model import Define
from heddle.running.resolving.names import number_in

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_MOST_LABELS = 40


class Features:
    """Columns come in groups, and a model gives each group one weight. `groups` has each column's."""

    def __init__(self, parameters: Mapping[str, Sequence[Define]]) -> None:
        self._tables: list[tuple[int, Floats]] = []
        groups: list[int] = []
        usual: list[float] = []
        for axis, values in enumerate(parameters.values()):
            for table, weight in _views(values) if len(values) > 1 else ():
                self._tables.append((axis, table))
                groups += [len(usual)] * table.shape[1]
                usual.append(weight)
        self.groups: Indices = np.array(groups, np.intp)
        self.usual_weights: Floats = np.array(usual)

    def of(self, points: Indices) -> Floats:
        return np.hstack([table.take(points[:, axis], axis=0) for axis, table in self._tables])


def _views(values: Sequence[Define]) -> Iterator[tuple[Floats, float]]:
    """Ways in which a parameter's values differ, each a row for every value, with its usual weight."""
    numbers = [number for value in values if (number := number_in(value)) is not None]
    ordered = len(numbers) == len(values) > 2
    if ordered or len(values) > _MOST_LABELS:
        order = sorted(range(len(values)), key=numbers.__getitem__) if ordered else range(len(values))
        yield np.argsort(order)[:, None] / (len(values) - 1), 1.0
    if len(values) <= _MOST_LABELS:
        yield np.eye(len(values)) / np.sqrt(2), 0.1 if ordered else 0.3
    if ordered:
        powers = [isinstance(number, int) and number.bit_count() == 1 for number in numbers]
        if 0 < sum(powers) < len(powers):
            yield np.array(powers, float)[:, None], 0.1
