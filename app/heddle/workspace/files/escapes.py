"""The escapes in a regular expression's replacement, the same in the editor and across files."""

from __future__ import annotations

import re
from collections.abc import Callable

_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


def expand_escapes(template: str, group: Callable[[int], str]) -> str:
    return re.sub(r"\\([0-9nt\\])", lambda code: _ESCAPES.get(code[1]) or group(int(code[1])), template)
