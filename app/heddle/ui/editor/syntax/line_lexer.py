"""Runs a Pygments lexer one line at a time, carrying its state from line to line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from pygments.lexer import Lexer, RegexLexer
from pygments.token import Comment, Keyword, Literal, Name, Number, Operator, String, _TokenType

# The lexer's stack, and the text that will end a raw string left open.
State = tuple[tuple[str, ...], str]
# Start and end in characters, and a role in the theme's syntax table.
Span = tuple[int, int, str]

START: State = (("root",), "")
# A rule that yields this has the string's delimiter as its first group.
UNCLOSED_RAW_STRING = String.Unclosed
# Generated files can hold megabytes on one line; those stay plain.
LONGEST_LINE = 4000

_ROLES = {
    Comment.Preproc: "preprocessor",
    Comment: "comment",
    Keyword.Type: "type",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Builtin: "builtin",
    Name.Tag: "builtin",
    Name.Class: "type",
    Name.Exception: "type",
    Name.Decorator: "preprocessor",
    Name.Function: "function",
    Name.Label: "function",
    Name.Variable.Global: "function",
    String: "string",
    Number: "number",
    Literal: "number",
}


@cache
def role_of(token: _TokenType) -> str | None:
    return _ROLES.get(token) or (role_of(token.parent) if token.parent else None)


class LineLexer:
    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self._may_span_lines: re.Pattern[str] | None = getattr(lexer, "may_span_lines", None)
        self._may_hide_code: re.Pattern[str] | None = getattr(lexer, "may_hide_code", None)
        self.lex = lru_cache(maxsize=2048)(self._lex)

    def state_after(self, line: str, state: State) -> State:
        if state == START and self._may_span_lines and not self._may_span_lines.search(line):
            return START
        return self.lex(line, state)[1]

    def code(self, line: str, state: State) -> str:
        """The line with its comments and strings blanked out."""
        if state == START and self._may_hide_code and not self._may_hide_code.search(line):
            return line
        for start, end, role in self.lex(line, state)[0]:
            if role in ("comment", "string"):
                line = line[:start] + " " * (end - start) + line[end:]
        return line

    def _lex(self, line: str, state: State) -> tuple[tuple[Span, ...], State]:
        if len(line) > LONGEST_LINE:
            return (), state
        if not isinstance(self.lexer, RegexLexer):
            return _spans(self.lexer.get_tokens_unprocessed(line + "\n"), len(line)), state
        stack, closer = list(state[0]), state[1]
        tokens: list[tuple[int, _TokenType, str]] = []
        text, position = line + "\n", 0
        if closer:
            if closer not in line:
                return _spans([(0, String, line)], len(line)), state
            position = line.index(closer) + len(closer)
            tokens.append((0, String, line[:position]))
            closer = ""
        # RegexLexer's own loop does not tell where its stack ended, so its compiled rules are run here.
        rules: dict[str, list[Any]] = self.lexer._tokens  # type: ignore[attr-defined]
        while position < len(text):
            for match_at, action, transition in rules[stack[-1]]:
                if match := match_at(text, position):
                    if isinstance(action, _TokenType):
                        tokens.append((position, action, match.group()))
                        if action is UNCLOSED_RAW_STRING:
                            closer = f'){match.group(1)}"'
                    elif action is not None:
                        tokens.extend(action(self.lexer, match))
                    position = match.end()
                    if transition is not None:
                        _move(stack, transition)
                    break
            else:
                if text[position] == "\n":
                    stack = ["root"]
                position += 1
        return _spans(tokens, len(line)), (tuple(stack), closer)


def _move(stack: list[str], transition: int | str | tuple[str, ...]) -> None:
    if isinstance(transition, int):
        del stack[max(1, len(stack) + transition) :]
        return
    for step in (transition,) if isinstance(transition, str) else transition:
        if step != "#pop":
            stack.append(stack[-1] if step == "#push" else step)
        elif len(stack) > 1:
            stack.pop()


def _spans(tokens: Iterable[tuple[int, _TokenType, str]], length: int) -> tuple[Span, ...]:
    spans: list[Span] = []
    for start, token, text in tokens:
        role, end = role_of(token), min(start + len(text), length)
        if role is None or end <= start:
            continue
        if spans and spans[-1][1:] == (start, role):
            start = spans.pop()[0]
        spans.append((start, end, role))
    return tuple(spans)


@cache
def load(reference: str) -> LineLexer:
    module, name = reference.split(":")
    return LineLexer(getattr(import_module(module, __package__), name)())
