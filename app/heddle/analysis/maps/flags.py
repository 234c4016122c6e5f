"""The bits of a map type, as LLVM's OpenMPOffloadMappingFlags has them."""

from __future__ import annotations

TO = 0x1
FROM = 0x2
ALWAYS = 0x4
DELETE = 0x8
PTR_AND_OBJ = 0x10
TARGET_PARAM = 0x20
RETURN_PARAM = 0x40
PRIVATE = 0x80
LITERAL = 0x100
IMPLICIT = 0x200
CLOSE = 0x400
PRESENT = 0x1000
OMPX_HOLD = 0x2000
ATTACH = 0x4000
NON_CONTIG = 1 << 44
_MEMBER_SHIFT = 48

_NAMES = {
    TO: "TO",
    FROM: "FROM",
    ALWAYS: "ALWAYS",
    DELETE: "DELETE",
    PTR_AND_OBJ: "PTR_AND_OBJ",
    TARGET_PARAM: "TARGET_PARAM",
    RETURN_PARAM: "RETURN_PARAM",
    PRIVATE: "PRIVATE",
    LITERAL: "LITERAL",
    IMPLICIT: "IMPLICIT",
    CLOSE: "CLOSE",
    PRESENT: "PRESENT",
    OMPX_HOLD: "OMPX_HOLD",
    ATTACH: "ATTACH",
    NON_CONTIG: "NON_CONTIG",
}
_KNOWN = sum(_NAMES)


def member_of(bits: int) -> int | None:
    """The number, from 1, of the entry that this one belongs to."""
    return bits >> _MEMBER_SHIFT or None


def unknown_bits(bits: int) -> int:
    return bits & ~_KNOWN & ((1 << _MEMBER_SHIFT) - 1)


def flag_names(bits: int) -> list[str]:
    """A bit that has no name is given in hexadecimal."""
    names = [name for bit, name in _NAMES.items() if bits & bit]
    if unknown := unknown_bits(bits):
        names += [hex(1 << shift) for shift in range(_MEMBER_SHIFT) if unknown >> shift & 1]
    return [*names, "MEMBER_OF"] if member_of(bits) else names
