"""Bringing a file's numbers to a buffer's type and shape, or saying what would be lost."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from heddle.errors import InputError

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]
Shape = tuple[int, ...]


def fit_shape(array: Array, shape: Shape | None) -> Array:
    """Axes may be split or merged, but (2, 3) is not (3, 2)."""
    if shape is None:
        return array
    if array.size != math.prod(shape):
        raise InputError(
            f"The file has shape {list(array.shape)} ({array.size:,} elements), "
            f"but the buffer has shape {list(shape)} ({math.prod(shape):,}). "
            "Change that shape, or leave it out to take the file's."
        )
    found, wanted = ({1, *accumulate(lengths, mul)} for lengths in (array.shape, shape))
    if not (found <= wanted or wanted <= found):
        advice = " It looks transposed." if array.shape == shape[::-1] else ""
        raise InputError(
            f"The file has shape {list(array.shape)}, but the buffer has shape {list(shape)}.{advice}"
        )
    return array.reshape(shape)


def fit_type(array: Array, dtype: DType) -> Array:
    """Floats may round. Nothing may wrap, lose its fraction or overflow."""
    if array.dtype == dtype:
        return np.ascontiguousarray(array)
    if dtype.names:
        return _fit_fields(array, dtype) if array.dtype.names else _fit_columns(array, dtype)
    if array.dtype.kind not in "biuf":
        held = {"V": "structs", "c": "complex numbers"}.get(array.dtype.kind, f"values of type {array.dtype}")
        raise InputError(f"The file holds {held}, but the buffer holds {dtype.name}.")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        if np.can_cast(array.dtype, dtype):
            return converted
        if dtype.kind == "f":
            lost = np.isinf(converted) & np.isfinite(array)
        else:
            lost = (converted != array) | ((converted < 0) != (array < 0))
    if lost.any():
        index = tuple(map(int, np.unravel_index(lost.argmax(), lost.shape)))
        raise InputError(f"The value {array[index]} at {list(index)} does not fit the type {dtype.name}.")
    return converted


def columns(array: Array) -> Iterator[tuple[str, Array]]:
    """A view of each number in a struct, in order, named like `mass` or `position[2]`."""
    for name in array.dtype.names or ():
        for index in np.ndindex(array.dtype[name].shape):
            label, part = name + "".join(f"[{i}]" for i in index), array[name][(..., *index)]
            if part.dtype.names:
                yield from ((f"{label}.{inner}", column) for inner, column in columns(part))
            else:
                yield label, part


def column_names(dtype: DType) -> list[str]:
    return [name for name, _ in columns(np.zeros(0, dtype))]


def _fit_fields(array: Array, dtype: DType) -> Array:
    result = np.zeros(array.shape, dtype)
    found, wanted = dict(columns(array)), dict(columns(result))
    if found.keys() != wanted.keys():
        raise InputError(
            f"The file has the fields {', '.join(found)}, but the struct has {', '.join(wanted)}."
        )
    for name, column in wanted.items():
        try:
            column[...] = fit_type(found[name], column.dtype)
        except InputError as error:
            raise InputError(f"Field '{name}': {error.message}") from None
    return result


def _fit_columns(array: Array, dtype: DType) -> Array:
    names = column_names(dtype)
    if array.shape[-1] != len(names):
        raise InputError(
            f"The file has {array.shape[-1]} columns, but the struct needs {len(names)}: {', '.join(names)}."
        )
    result = np.zeros(array.shape[:-1] or (1,), dtype)
    for index, (_, column) in enumerate(columns(result)):
        column[...] = fit_type(np.atleast_2d(array)[..., index], column.dtype)
    return result
