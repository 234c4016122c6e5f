"""The macros whose value can be read off the sources, whatever a compiler predefines."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

_DIRECTIVE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|"""
    r"""^[ \t]*\#[ \t]*(?P<word>\w+)(?P<rest>(?:\\\n|/(?![/*])|[^\n/])*)""",
    re.DOTALL | re.MULTILINE,
)
_ABSENT = re.compile(r"ifndef (\w+)|if !\s*defined[\s(]+(\w+)[\s)]*")


class SourceMacro(NamedTuple):
    """A `guarded` one stands under its own #ifndef, so that -D can set it."""

    text: str
    guarded: bool
    file: str
    line: int


def source_macros(texts: Mapping[str, str], sources: Collection[str]) -> dict[str, SourceMacro]:
    """Those with one value, under no condition but a guard. `texts` also holds the headers."""
    found: defaultdict[str, list[SourceMacro]] = defaultdict(list)
    doubtful: set[str] = set()
    headers_certain = True
    for file, text in texts.items():
        for word, rest, line, guards in _directives(text):
            if word == "include":
                headers_certain &= not guards
            elif word in ("define", "undef") and (parts := re.match(r"(\w+)(.*)", rest)):
                name, value = parts.groups()
                if value[:1].isspace() and set(guards) <= {name}:
                    found[name].append(SourceMacro(value.strip(), bool(guards), file, line))
                else:
                    doubtful.add(name)
    # A bare #define, as in an exported header, wins over a default.
    counting = {
        name: [each for each in macros if not each.guarded] or macros for name, macros in found.items()
    }
    return {
        name: macro
        for name, (macro, *rivals) in counting.items()
        if not rivals and name not in doubtful and (headers_certain or macro.file in sources)
    }


def _directives(text: str) -> Iterator[tuple[str, str, int, list[str | None]]]:
    """Each with the conditions round it: the name in an #ifndef, else None. An include guard is left out."""
    conditions: list[str | None] = []
    line, counted, number, include_guard = 1, 0, 0, False
    for match in _DIRECTIVE.finditer(text):
        if not (word := match["word"]):
            continue
        rest, number = match["rest"].replace("\\\n", " ").strip(), number + 1
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if word.startswith("if"):
            absent = _ABSENT.fullmatch(f"{word} {rest}")
            conditions.append(absent[1] or absent[2] if absent else None)
        elif word.startswith("el") and conditions:
            conditions[-1] = None
            include_guard &= len(conditions) > 1
        elif word == "endif" and conditions:
            conditions.pop()
            include_guard &= bool(conditions)
        elif word == "define" and number == 2 and conditions == [rest]:
            include_guard = True
        else:
            yield word, rest, line, conditions[include_guard:]
