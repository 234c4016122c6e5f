"""What a file is, by its first bytes where it has been written and by its name otherwise."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from heddle.analysis.intermediates import readers
from heddle.analysis.intermediates.spirv import read_spirv


@dataclass(frozen=True)
class Kind:
    """`suffix` names the language of its text. A `compiled` kind has lines only from debug information."""

    title: str
    suffix: str = ""
    reader: readers.Reader = readers.read_plain
    compiled: bool = False


PREPROCESSED = Kind("Preprocessed source", ".ii", readers.read_preprocessed)
GENERATED = Kind("Generated source", ".cpp", readers.read_preprocessed)
HEADER = Kind("Integration header", ".hpp")
FOOTER = Kind("Integration footer", ".hpp")
LLVM_TEXT = Kind("LLVM IR", ".ll", readers.read_llvm, compiled=True)
BITCODE = Kind("LLVM bitcode", ".ll", readers.read_llvm, compiled=True)
SPIRV = Kind("SPIR-V", ".spvasm", read_spirv, compiled=True)
PTX = Kind("PTX", ".ptx", readers.read_assembly, compiled=True)
CUBIN = Kind("SASS", ".sass", readers.read_sass, compiled=True)
ASSEMBLY = Kind("Assembly", ".s", readers.read_assembly, compiled=True)
AMD_OBJECT = Kind("AMD ISA", ".s", readers.read_objdump, compiled=True)
OBJECT = Kind("Machine code", ".s", readers.read_objdump, compiled=True)
CONTAINER = Kind("Device images")
JSON = Kind("JSON", ".json")
TEXT = Kind("Text")
BINARY = Kind("Binary data")

_MAGIC = {
    b"BC\xc0\xde": BITCODE,
    b"\xde\xc0\x17\x0b": BITCODE,
    b"\x03\x02\x23\x07": SPIRV,
    b"\x07\x23\x02\x03": SPIRV,
    b"\x10\xff\x10\xad": CONTAINER,
    b"\x50\xed\x55\xba": CONTAINER,
    b"__CLANG_OFFLOAD_BUNDLE__": CONTAINER,
    b"!<arch>\n": OBJECT,
}
_ELF_MACHINES = {190: CUBIN, 224: AMD_OBJECT}
_TEXT_SUFFIXES = {
    **dict.fromkeys((".i", ".ii", ".cui"), PREPROCESSED),
    **dict.fromkeys((".c", ".cpp", ".h", ".hpp", ".gpu"), GENERATED),
    ".ll": LLVM_TEXT,
    ".ptx": PTX,
    ".s": ASSEMBLY,
    ".json": JSON,
}
_HEAD_BYTES = 2048


def kind_of(path: Path) -> Kind:
    """Raises OSError."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(b"\x7fELF"):
        return _ELF_MACHINES.get(int.from_bytes(head[18:20], "little"), OBJECT)
    if kind := next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), None):
        return kind
    if b"\0" in head:
        return BINARY
    if b"\n.target sm_" in head:  # clang names its PTX .s
        return PTX
    if path.suffix in (".h", ".hpp") and "header" in path.name:
        return HEADER
    if path.suffix in (".h", ".hpp") and "footer" in path.name:
        return FOOTER
    return _TEXT_SUFFIXES.get(path.suffix, TEXT)
