"""Real clangd, for tests."""

import pytest

from heddle.analysis.language.text import Position
from support.toolchains import needs

needs_clangd = [needs("llvm"), pytest.mark.usefixtures("clangd_on")]


def place_of(text, word, occurrence=0):
    """Where a word starts in a text."""
    index = -1
    for _ in range(occurrence + 1):
        index = text.index(word, index + 1)
    return Position(text.count("\n", 0, index), index - text.rfind("\n", 0, index) - 1)
