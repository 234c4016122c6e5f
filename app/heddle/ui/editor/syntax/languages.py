"""Which language a file is in, and what the editor must know about it."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str = ""
    lexer: str | None = None  # "module:Class"; a leading dot means this package
    comment: str | None = None
    block_openers: str = "{(["


PLAIN = Language("Text", block_openers="")

LANGUAGES = (
    Language("OpenCL C", ".cl .clh .ocl .clcpp", ".c_family:OpenCLLexer", "//"),
    # A plain header is as likely to be included by a kernel as by host code.
    Language("C header", ".h .inc", ".c_family:HeaderLexer", "//"),
    Language("C", ".c .i", ".c_family:CLexer", "//"),
    Language("C++", ".cpp .cc .cxx .c++ .hpp .hh .hxx .inl .ii", ".c_family:CppLexer", "//"),
    Language("CUDA", ".cu .cuh .hip", ".c_family:CudaLexer", "//"),
    Language("TOML", ".toml", "pygments.lexers.configs:TOMLLexer", "#"),
    Language("Python", ".py .pyi", "pygments.lexers.python:PythonLexer", "#", "{([:"),
    Language("JSON", ".json", "pygments.lexers.data:JsonLexer"),
    Language("LLVM IR", ".ll", "pygments.lexers.asm:LlvmLexer", ";"),
    Language("PTX", ".ptx", ".assembly:PtxLexer", "//"),
    Language("Assembly", ".s .asm .sass .isa", ".assembly:AssemblyLexer", "#"),
    Language("SPIR-V", ".spvasm .spt", ".assembly:SpirvLexer", ";"),
)

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_for(suffix: str) -> Language:
    return _BY_SUFFIX.get("." + suffix.lower().lstrip("."), PLAIN)
