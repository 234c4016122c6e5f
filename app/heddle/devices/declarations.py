"""The names of struct members in OpenCL C. Only names: sizes, offsets and types come from the device."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from heddle.devices.programs import Compile, Recipe, compile_units

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"""
    r"""(?P<kept>^[ \t]*\#(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S)""",
    re.DOTALL | re.MULTILINE,
)
_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_QUALIFIERS = {"const", "volatile", "restrict", "__private", "private"}


@dataclass(frozen=True)
class Member:
    name: str
    dimensions: int
    members: tuple[Member, ...]


@dataclass(frozen=True)
class _Group:
    opener: str
    items: list[str | _Group]


def tokens(text: str) -> Iterator[str]:
    """Without comments. A directive is one token."""
    return (match["kept"] for match in _TOKEN.finditer(text) if match["kept"])


def all_code(recipe: Recipe) -> str:
    """Every source and header, as tokens between spaces."""
    texts = (text for unit in compile_units(recipe) for text in unit.files.values())
    return " ".join(token for text in texts for token in tokens(text))


def kernel_body(code: str, name: str) -> str | None:
    """`code` is tokens between spaces. None if a macro hides the kernel."""
    if not (start := re.search(rf"\b{name} \( [^;{{]*\{{", code)):
        return None
    rest, depth = code[start.end() :], 1
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return rest[: brace.start()]
    return None


def without_function_bodies(text: str) -> str:
    """All that can bear on a type's layout, so that editing a kernel's body needs no new probe."""
    kept: list[str] = []
    depth, previous = 0, ""
    for token in tokens(text):
        if depth and not token.lstrip().startswith("#"):
            depth += (token == "{") - (token == "}")
        elif token == "{" and previous == ")" and not _opens_record(kept):
            depth = 1
        else:
            kept.append(token)
        previous = token
    return " ".join(kept)


def _opens_record(before: list[str]) -> bool:
    """Whether the brace after these tokens follows `struct __attribute__((...))`."""
    depth = 0
    for token in reversed(before):
        depth += (token == ")") - (token == "(")
        if depth == 0 and token not in ("(", "__attribute__"):
            return token in ("struct", "union")
    return False


def preprocess(unit: Compile, predefined: list[str]) -> str:
    import pcpp

    class Quiet(pcpp.Preprocessor):  # type: ignore[misc]
        def on_file_open(self, is_system_include: bool, path: str) -> io.StringIO:
            if (text := unit.files.get(os.path.normpath(path))) is None:
                raise FileNotFoundError(path)
            return io.StringIO(text)

        def on_error(self, file: str, line: int, message: str) -> None:
            pass  # the real compiler has already accepted this text

    preprocessor = Quiet()
    preprocessor.line_directive = None
    for flag in [*(f"-D{macro}" for macro in predefined), *unit.flags]:
        if flag.startswith("-D"):
            name, has_value, value = flag[2:].partition("=")
            preprocessor.define(f"{name} {value if has_value else 1}")
        elif flag.startswith("-I"):
            preprocessor.add_path(flag[2:])
    output = io.StringIO()
    for source in unit.sources:
        preprocessor.parse(unit.files[source], source)
        preprocessor.write(output)
    return output.getvalue()


def find_records(preprocessed: str) -> dict[str, tuple[Member, ...]]:
    """Members by "struct Tag" and by typedef name. A record with bit fields is left out."""
    records: dict[str, tuple[Member, ...]] = {}
    code = (token for token in tokens(preprocessed) if not token.lstrip().startswith("#"))
    for statement in _statements(_nest(code)):
        members, declared = _declaration([item for item in statement if item != "typedef"], records)
        if "typedef" in statement and members:
            records |= {each.name: members for each in declared if each.members and not each.dimensions}
    return records


def _nest(stream: Iterator[str]) -> list[str | _Group]:
    stack = [_Group("", [])]
    for token in stream:
        if token in _CLOSERS:
            group = _Group(token, [])
            stack[-1].items.append(group)
            stack.append(group)
        elif token == _CLOSERS.get(stack[-1].opener):
            stack.pop()
        else:
            stack[-1].items.append(token)
    return stack[0].items


def _opener(item: str | _Group | None) -> str:
    return item.opener if isinstance(item, _Group) else ""


def _statements(items: list[str | _Group]) -> Iterator[list[str | _Group]]:
    statement: list[str | _Group] = []
    for item in items:
        last = statement[-1] if statement else None
        if item == ";":
            yield statement
            statement = []
        elif _opener(item) == "{" and _opener(last) == "(":
            statement = []  # a function
        elif last == "__attribute__":
            statement.pop()
        elif isinstance(item, _Group) or item not in _QUALIFIERS:
            statement.append(item)


def _declaration(
    items: list[str | _Group], records: dict[str, tuple[Member, ...]]
) -> tuple[tuple[Member, ...], list[Member]]:
    """The members of the declaration's type, and the names that it declares."""
    if not items:
        return (), []
    type_name, rest = items[0], items[1:]
    is_record = type_name in ("struct", "union")
    if is_record and rest and isinstance(rest[0], str):
        type_name, rest = f"{type_name} {rest[0]}", rest[1:]
    members = records.get(type_name, ()) if isinstance(type_name, str) else ()
    if is_record and rest and isinstance(body := rest[0], _Group) and body.opener == "{":
        members, rest = _members(body, records), rest[1:]
        if members and " " in str(type_name):
            records[str(type_name)] = members
    declared, name, dimensions, pointer = [], "", 0, False
    for item in [*rest, ","]:
        if item == ",":
            if name:
                declared.append(Member(name, dimensions, () if pointer else members))
            name, dimensions, pointer = "", 0, False
        elif isinstance(item, str) and item.isidentifier():
            name = item
        dimensions += _opener(item) == "["
        pointer |= item == "*"
    return members, declared


def _members(body: _Group, records: dict[str, tuple[Member, ...]]) -> tuple[Member, ...]:
    found: list[Member] = []
    for statement in _statements(body.items):
        if ":" in statement:
            return ()
        members, declared = _declaration(statement, records)
        found += declared or members  # an anonymous struct or union lends its members
    return tuple(found)
