"""Working out conditions. pcpp does the arithmetic, slowly, so each answer is kept."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

from heddle.analysis.includes.expansion import Lookup, Unreadable, expand

_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*([\w$]+)\s*\)|([\w$]+))")
_HAS_INCLUDE = re.compile(r'\b__has_include(_next)?\s*\(\s*("[^"]+"|<[^>]+>)\s*\)')
_QUESTION = re.compile(r"\b__(?:has|is)_\w+\s*\([^()]*\)")
_DIGIT_SEPARATOR = re.compile(r"(?<=[0-9a-fA-F])'(?=[0-9a-fA-F]{2})")
_WORDS = {"true": "1", "and": "&&", "or": "||", "not": "!"}
_SPELLING = re.compile(rf"\b(?:(0[xX][\da-fA-F]+|0[bB][01]+|\d+)([uUlL]*)|{'|'.join(_WORDS)})\b")
_VERDICTS_KEPT = 4
_BUILT_IN = ("__has_include", "__has_include_next")


def defined_by(flags: Iterable[str]) -> dict[str, str | None]:
    """From joined -D and -U flags."""
    macros: dict[str, str | None] = {}
    for flag in flags:
        if flag.startswith(("-D", "-U")):
            head, has_value, value = flag[2:].partition("=")
            name, bracket, parameters = head.partition("(")
            macros[name] = f"{bracket}{parameters} {value if has_value else 1}" if flag[1] == "D" else None
    return macros


def is_defined(name: str, lookup: Lookup) -> bool:
    return lookup(name) is not None or name in _BUILT_IN


def holds(condition: str, lookup: Lookup, exists: Callable[[str, bool], bool]) -> bool:
    """`exists` answers __has_include and, given True, __has_include_next."""
    known = _verdicts(condition)
    for names, values, verdict in known:
        if tuple(map(lookup, names)) == values:
            return verdict
    asked: dict[str, str | None] = {}
    verdict = _work_out(condition, lambda name: asked.setdefault(name, lookup(name)), exists)
    if not any("__has_include" in text for text in (condition, *filter(None, asked.values()))):
        known[:] = [(tuple(asked), tuple(asked.values()), verdict), *known[: _VERDICTS_KEPT - 1]]
    return verdict


@lru_cache(2**16)
def _verdicts(condition: str) -> list[tuple[tuple[str, ...], tuple[str | None, ...], bool]]:
    """Each with the macros that it rests on, and their definitions."""
    return []


def _work_out(condition: str, lookup: Lookup, exists: Callable[[str, bool], bool]) -> bool:
    def answered(text: str) -> str:
        if "defined" in text:
            text = _DEFINED.sub(lambda each: " 1 " if is_defined(each[1] or each[2], lookup) else " 0 ", text)
        if "__has_include" in text:
            text = _HAS_INCLUDE.sub(lambda each: " 1 " if exists(each[2], bool(each[1])) else " 0 ", text)
        return text

    return _evaluate(answered(expand(answered(condition), lookup)))


@cache
def _pcpp() -> Any:
    import pcpp
    from pcpp.evaluator import Value

    # pcpp shifts before it clamps to 64 bits, so that 1 << 99999999999 would take all memory.
    shift = Value.__lshift__
    Value.__lshift__ = lambda left, right: shift(left, Value(64) if int(right) > 64 else right)

    class Strict(pcpp.Preprocessor):  # type: ignore[misc]
        def on_error(self, file: str, line: int, message: str) -> None:
            raise Unreadable(message)

    return Strict()


@lru_cache(2**16)
def _evaluate(text: str) -> bool:
    if text.strip() in ("0", "1"):
        return text.strip() == "1"
    preprocessor = _pcpp()
    preprocessor.macros = {}
    text = _SPELLING.sub(_plainly, _QUESTION.sub("0", _DIGIT_SEPARATOR.sub("", text)))
    try:
        return bool(preprocessor.evalexpr(preprocessor.tokenize(text))[0])
    except Exception as error:  # pcpp has no error type, and malformed text trips it in many ways
        raise Unreadable from error


def _plainly(found: re.Match[str]) -> str:
    """pcpp reads neither binary numbers, the suffix LL nor the operators that C++ spells as words."""
    if (digits := found[1]) is None:
        return _WORDS[found[0]]
    return (hex(int(digits, 2)) if digits[1:2] in ("b", "B") else digits) + "U" * ("u" in found[2].lower())
