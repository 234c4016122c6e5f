"""The user's choices of font and indentation."""

from __future__ import annotations

from msgspec import Struct

SIZES = range(6, 41)
WIDTHS = range(1, 17)


class EditorStyle(Struct, frozen=True):
    font: str = ""  # the system's fixed-width font
    points: int = 10
    tab_width: int = 4
    indent_width: int = 4
    indent_with_tabs: bool = False
    detect_indent: bool = True  # a file that is indented already decides

    def __post_init__(self) -> None:
        if self.points not in SIZES or self.tab_width not in WIDTHS or self.indent_width not in WIDTHS:
            raise ValueError("A size is out of range")

    @property
    def indent_unit(self) -> str:
        return "\t" if self.indent_with_tabs else " " * self.indent_width
