"""Finding a bracket's partner, outside comments and strings."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from heddle.ui.editor.text.buffer import TextBuffer

Place = tuple[int, int]

OPENERS = "([{"
PARTNERS = {"(": ")", "[": "]", "{": "}", ")": "(", "]": "[", "}": "{"}
# This runs at every cursor move, so it gives up on a partner that is very far away.
_BLOCK_REACH = 1000
_EXPRESSION_REACH = 60
_MOST_LINES_LEXED = 200


class TooFar(Exception):
    """The search stopped before it knew whether there is a partner."""


def pair_at(buffer: TextBuffer, code: Callable[[int], str], line: int, column: int) -> tuple[int, ...]:
    """The positions of the bracket beside a place and, if it has one, of its partner."""
    lines = buffer.lines
    # The mirror lags while a compound edit is open.
    if line >= len(lines) or _bracket_beside(lines[line], column) is None:
        return ()
    if (at := _bracket_beside(text := code(line), column)) is None:
        return ()
    try:
        partner = find_partner(lines, code, (line, at), text[at])
    except TooFar:
        return ()
    return tuple(buffer.position(*place) for place in ((line, at), partner) if place)


def _bracket_beside(code: str, column: int) -> int | None:
    return next((at for at in (column, column - 1) if 0 <= at < len(code) and code[at] in PARTNERS), None)


def find_partner(
    lines: Sequence[str], code: Callable[[int], str], place: Place, bracket: str
) -> Place | None:
    """The partner of `bracket` if it stood at `place`. `code` gives a line without comments or strings."""
    line, column = place
    other, forwards = PARTNERS[bracket], bracket in OPENERS
    either = re.compile(f"[{re.escape(bracket + other)}]")
    reach = _BLOCK_REACH if bracket in "{}" else _EXPRESSION_REACH
    depth, lexed = 1, 0
    for number in range(line, len(lines)) if forwards else range(line, -1, -1):
        if abs(number - line) > reach:
            raise TooFar
        if bracket not in lines[number] and other not in lines[number]:
            continue
        lexed += 1 + len(lines[number]) // 200
        if lexed > _MOST_LINES_LEXED:
            raise TooFar
        found = list(either.finditer(code(number)))
        for match in found if forwards else reversed(found):
            if number == line and (match.start() <= column if forwards else match.start() >= column):
                continue
            depth += 1 if match.group() == bracket else -1
            if depth == 0:
                return number, match.start()
    return None
