"""Lexers for what compilers emit: PTX, host and GPU assembly, and SPIR-V as text."""

from __future__ import annotations

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, inherit
from pygments.lexers import ptx
from pygments.token import Comment, Keyword, Name, Number, Punctuation, String, Whitespace

from heddle.ui.editor.syntax.c_family import BLOCK_COMMENT

_STRING = r'"(?:\\.|[^"\\\n])*"?'
_NUMBER = r"-?\d(?:[eEpP][+-]|[\w.])*"


class PtxLexer(ptx.PtxLexer):
    """Adds the block comments and hexadecimal floats that compilers write."""

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [(r"/\*", Comment, "block-comment"), (r"0[fFdD][0-9a-fA-F]+\b", Number), inherit],
        "block-comment": BLOCK_COMMENT,
    }


class AssemblyLexer(RegexLexer):
    """GNU-style assembly for any processor. Pygments' own loses its place after a trailing comment."""

    name = "Assembly"
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", Whitespace),
            (r"/\*", Comment, "block-comment"),
            (r"(?:[#;]|//).*", Comment),
            (r"[\w.$@]+:", Name.Label),
            (r"@!?\w+", Name.Variable),
            (r"\.[\w.]+", Comment.Preproc, "operands"),
            (r"[\w.]+", Keyword, "operands"),
            (r".", Punctuation),
        ],
        "operands": [
            (r"\n", Whitespace, "#pop"),
            (r"/\*", Comment, "block-comment"),
            (r"[$#]?" + _NUMBER, Number),
            (r"(?:[#;]|//).*", Comment),
            (_STRING, String),
            (r"%\w+|(?:[svxwrR]|UR|P)\d+\b", Name.Builtin),
            (r"[\w.$@]+", Name),
            (r".", Punctuation),
        ],
        "block-comment": BLOCK_COMMENT,
    }


class SpirvLexer(RegexLexer):
    """Both spirv-dis's form and `llvm-spirv -to-text`'s, where a line starts with its word count."""

    name = "SPIR-V"
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r";.*", Comment),
            (_STRING, String),
            (r"%[\w.]+", Name.Variable),
            (r"\b(?:Op)?Type[A-Z]\w*", Keyword.Type),
            (r"\bOp[A-Z]\w*|(?:(?<=^\d )|(?<=^\d\d ))[A-Z]\w*", Keyword),
            (_NUMBER, Number),
            (r"\w+", Name.Builtin),
            (r"\s+", Whitespace),
            (r".", Punctuation),
        ]
    }
