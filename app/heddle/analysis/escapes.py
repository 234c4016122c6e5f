"""The backslash escapes in the names that compilers print."""

from __future__ import annotations

import re
from typing import Literal

_ESCAPES = {8: re.compile(rb"\\(?:([0-3][0-7]{2})|(.))"), 16: re.compile(rb"\\(?:([0-9A-Fa-f]{2})|(.))")}


def unescape(text: bytes, base: Literal[8, 16]) -> bytes:
    """Preprocessors and assemblers write a byte in octal, and LLVM's IR in hexadecimal."""
    return _ESCAPES[base].sub(lambda found: found[2] or bytes([int(found[1], base)]), text)
