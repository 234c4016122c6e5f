"""The snippets in resources/snippets. `${1:text}` is a field, `$1` repeats it, and `$0` is the end."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass
from functools import cache

from heddle.storage import resource

_FIELD = re.compile(r"\$(?:(\d+)|\{(\d+):([^}]*)\})")
_MODELS = {
    "OpenCL C": ("opencl",),
    "C header": ("opencl", "openmp", "cuda", "sycl"),
    "C": ("openmp",),
    "C++": ("sycl", "openmp"),
    "CUDA": ("cuda",),
}


@dataclass(frozen=True)
class Snippet:
    trigger: str
    title: str
    body: str  # indented by four spaces a level
    statement: bool = False  # it goes inside a function


@dataclass(frozen=True)
class Field:
    number: int
    start: int
    end: int


@cache
def of_model(model: str) -> list[Snippet]:
    table = tomllib.loads(resource("snippets", f"{model}.toml").read_text("utf-8"))
    return [Snippet(name, **each | {"body": each["body"].rstrip("\n")}) for name, each in table.items()]


def has_any(language: str) -> bool:
    return language in _MODELS


def for_language(language: str) -> list[Snippet]:
    return [snippet for model in _MODELS.get(language, ()) for snippet in of_model(model)]


def expand(body: str, margin: str = "", unit: str = "    ") -> tuple[str, list[Field]]:
    """The text, in a file's indentation, and where its fields are."""
    body = re.sub(r"(?m)^(?:    )+", lambda found: unit * (len(found[0]) // 4), body)
    body = re.sub(r"\n(?!\n)", lambda _: "\n" + margin, body)
    defaults = {int(found[2]): found[3] for found in _FIELD.finditer(body) if found[2]}
    text, fields, read = "", [], 0
    for found in _FIELD.finditer(body):
        number = int(found[1] or found[2])
        text += body[read : found.start()]
        value, read = defaults.get(number, ""), found.end()
        fields.append(Field(number, len(text), len(text) + len(value)))
        text += value
    return text + body[read:], fields
