"""CSV and other text tables. Titles, headers and empty rows are passed over; doubt is an error."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from heddle import textfile
from heddle.errors import InputError
from heddle.running.datafiles import numerals
from heddle.running.datafiles.fitting import Array, DType, Shape, column_names, columns
from heddle.running.datafiles.titles import chosen_columns

_PLAIN_CHARACTERS = {
    "\xa0": " ",
    "\u202f": " ",
    "\u2009": " ",
    "−": "-",
    "\u200b": "",
    "\ufeff": "",
    "\x1a": "",
}
_SKIPPED = re.compile(r"""[\s,;|"]*$|\s*(#(?![A-Z/0]+[!?]|N/A)|//)|"?sep=""")
_NUMBERS_ONLY = re.compile(r"""(?=.*\d)(?:[-+\d\s.,;|"'’eE]|(?i:nan|inf(?:inity)?))+""")
_FAILED_NUMBER = re.compile(r"[-+$€£(]?[.,]?\d\S*|(?i:#.+|n/?a|null|none|-+|\?)")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][-+]?\d+)?|(?i:[-+]?(nan|inf))")
_SAMPLE_LINES = 200
_CHUNK_ROWS = 65536


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    path: Path, dtype: DType, shape: Shape | None, decimal: str | None, titles: Sequence[str] | None
) -> Array:
    text, _ = textfile.read_text(path)
    for odd, plain in _PLAIN_CHARACTERS.items():
        text = text.replace(odd, plain)
    lines = {n: line for n, line in enumerate(text.split("\n"), 1) if not _SKIPPED.match(line)}
    names = column_names(dtype)
    wants_pairs = len(names) == 2 if names else shape is not None and len(shape) > 1 and shape[-1] == 2
    delimiter = _delimiter(list(lines.items()), decimal, wants_pairs)
    above, rows = _split_header([_Row(n, _cells(n, line, delimiter)) for n, line in lines.items()])
    kept = _data_columns(above[0].cells if above else [], rows)
    headers = [{i: row.cells[i] for i in kept} for row in above if len(row.cells) > kept[-1]]
    kept = chosen_columns(kept, headers, titles, names)
    if kept != list(range(len(rows[0].cells))):
        rows = [_Row(line, [cells[i] for i in kept]) for line, cells in rows]
    cells = ((line, cell) for line, row in rows for cell in row)
    mark = decimal or numerals.decimal_mark(cells, point_is_usual=delimiter != ";")
    if names:
        if len(kept) != len(names):
            raise InputError(
                f"The file has {len(kept)} columns, but the struct needs {len(names)}: {', '.join(names)}."
            )
        result = np.zeros(len(rows), dtype)
        for index, (_, column) in enumerate(columns(result)):
            column[...] = _numbers([_Row(n, [row[index]]) for n, row in rows], mark, column.dtype)
        return result
    numbers = _numbers(rows, mark, dtype)
    return numbers if 1 in (len(rows), len(kept)) else numbers.reshape(len(rows), -1)


def _delimiter(lines: list[tuple[int, str]], decimal: str | None, wants_pairs: bool) -> str:
    """Judged by the rows of numbers, since a title may hold any character."""
    head = lines[:_SAMPLE_LINES]
    sample = [line.strip(" ") for _, line in head if _NUMBERS_ONLY.fullmatch(line)] or [t for _, t in head]
    bare = re.sub(r'"[^"\n]*"', '""', "\n".join(sample))
    for delimiter in (";", "|", "\t"):
        if delimiter in (bare if delimiter != "\t" else re.sub(r",\t|\t,", ",", bare)):
            return delimiter
    if "," not in bare or (decimal == "," and '"' not in bare):
        return " "
    numeric = [(n, line.strip()) for n, line in head if _NUMBERS_ONLY.fullmatch(line)]
    if decimal or not numeric or not all(_DECIMAL_COMMA.fullmatch(w) for _, t in numeric for w in t.split()):
        return ","
    if any(" " in line for _, line in numeric):
        return " "
    # What is left is lines such as 1,5: one number, or two.
    above = [line for n, line in head if n < numeric[0][0]][-1:]
    paired = all("," in line for _, line in numeric)
    if paired and (wants_pairs or (above and re.fullmatch(r'"?\w+"?,"?\w+"?', above[0].strip()))):
        return ","
    later = (line for _, line in lines[_SAMPLE_LINES:])
    if not all(_DECIMAL_COMMA.fullmatch(line.strip()) for line in later):
        return ","
    n, line = next((n, line) for n, line in numeric if "," in line)
    raise InputError(
        f"'{line}' could be two numbers, or one with a decimal comma. {numerals.HOW_TO_SETTLE}.", line=n
    )


def _cells(number: int, line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split() if delimiter == " " else [cell.strip() for cell in line.split(delimiter)]
    try:
        reader = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        raise InputError("A quoted cell is too long to be a number.", line=number) from None


def _split_header(rows: list[_Row]) -> tuple[list[_Row], list[_Row]]:
    """The text above the numbers, nearest first, and the numbers. A damaged row of them is not text."""

    def is_data(row: _Row) -> bool:
        return any(row.cells) and all(numerals.is_number(cell) for cell in row.cells if cell)

    first = next((index for index, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        for row in rows:
            if any(map(numerals.is_number, row.cells)):
                raise _not_a_number(row.line, next(c for c in row.cells if c and not numerals.is_number(c)))
        raise InputError("The file holds no rows of numbers.")
    labels = rows[first].cells
    if labels[:1] == [""] and labels[1:] == [str(i) for i in range(len(labels) - 1)]:
        if rows[first + 1 :] and rows[first + 1].cells[0] == "0":  # pandas numbers its rows and columns
            first += 1
    elif first:
        above = rows[first - 1]
        filled = [cell for cell in above.cells if cell]
        if len(labels) == 1:  # a lone column was split at its spaces
            filled = [" ".join(filled)]
        if len(filled) == sum(map(bool, labels)) and _is_damaged_data(filled, below_text=first > 1):
            raise _not_a_number(above.line, next(cell for cell in filled if not numerals.is_number(cell)))
    return rows[:first][::-1], rows[first:]


def _is_damaged_data(cells: list[str], *, below_text: bool) -> bool:
    if any(map(numerals.is_number, cells)) or all(map(_FAILED_NUMBER.fullmatch, cells)):
        return True
    return below_text and all(any(map(numerals.is_number, cell.split())) for cell in cells)


def _data_columns(header: list[str], rows: list[_Row]) -> list[int]:
    """Unnamed columns that are wholly empty, or that count the rows, hold no data."""
    line, first = rows[0]
    if len(header) == len(first) and any(name and not cell for name, cell in zip(header, first, strict=True)):
        raise _not_a_number(line, "")
    for row in rows:
        while not row.cells[-1] and len(row.cells) > 1:
            row.cells.pop()
        if (found := len(row.cells)) != len(rows[0].cells):
            if word := next((cell for cell in row.cells if cell and not numerals.is_number(cell)), None):
                raise _not_a_number(row.line, word)
            raise InputError(
                f"This row has {found} cells, but line {rows[0].line} has {len(rows[0].cells)}.",
                line=row.line,
            )
    kept = [index for index in range(len(rows[0].cells)) if any(row.cells[index] for row in rows)]
    unnamed = header[:1] == [""] and len(kept) > 1 and len(header) > kept[-1]
    if unnamed and any(all(row.cells[0] == str(i) for i, row in enumerate(rows, start)) for start in (0, 1)):
        return kept[1:]
    return kept


def _numbers(rows: list[_Row], mark: str, dtype: DType) -> Array:
    parse: Callable[[Any], float] = float if dtype.kind == "f" else int
    try:
        with np.errstate(over="raise"):
            if mark == ".":  # the usual file needs no look at each cell
                values = [parse(cell) for row in rows for cell in row.cells]
                if (
                    dtype.kind == "f"
                    or np.iinfo(dtype).min <= min(values) <= max(values) <= np.iinfo(dtype).max
                ):
                    return np.array(values, dtype)
    except (ValueError, ArithmeticError):
        pass
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    low, high = parse(limits.min), parse(limits.max)
    return np.array([_number(n, cell, mark, dtype, low, high) for n, row in rows for cell in row], dtype)


def _number(line: int, cell: str, mark: str, dtype: DType, low: float, high: float) -> float:
    spelled = numerals.to_python(cell, mark)
    if spelled is None:
        if numerals.is_number(cell):
            raise InputError(f"'{cell}' does not fit this file, whose decimal mark is '{mark}'.", line=line)
        raise _not_a_number(line, cell)
    rounded = float(spelled)
    if dtype.kind == "f":
        if not high * (1 + float(np.finfo(dtype).eps) / 4) < abs(rounded) < np.inf:
            return rounded
    elif abs(rounded) < 1e20 and len(spelled.lower().partition("e")[2]) < 6:
        exact = Decimal(spelled)
        if exact == int(exact) and low <= int(exact) <= high:
            return int(exact)
    raise InputError(f"The value {cell} does not fit the type {dtype.name}.", line=line)


def _not_a_number(line: int, cell: str) -> InputError:
    if not cell:
        return InputError("A cell is empty. Fill it with a number, or with nan.", line=line)
    return InputError(f"'{cell[:40]}' is not a number.", line=line)


def write_table(stream: BinaryIO, array: Array, delimiter: str) -> None:
    """A row for each struct or index of the first axis, with digits enough to read back the same."""
    if array.dtype.names:
        named = dict(columns(array.reshape(-1)))
        stream.write(f"{delimiter.join(named)}\n".encode())
        blocks = [column[:, None] for column in named.values()]
    else:
        blocks = [array.reshape(len(array), -1)] if array.size else []
        if delimiter == "," and blocks and blocks[0].shape[1] == 2 and array.dtype.kind != "f":
            delimiter = ", "  # 1,5 would read as one number too
    for start in range(0, len(blocks[0]) if blocks else 0, _CHUNK_ROWS):
        cells = np.hstack([block[start : start + _CHUNK_ROWS].astype(str) for block in blocks])
        stream.write("".join(f"{delimiter.join(row)}\n" for row in cells.tolist()).encode())
