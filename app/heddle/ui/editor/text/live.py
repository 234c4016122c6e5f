"""What is known of the text as it is typed: its problems, and the lines that the preprocessor skips."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QPainter, QTextCursor

from heddle.diagnostics import Diagnostic
from heddle.ui import theme
from heddle.ui.editor.text.buffer import TextBuffer
from heddle.ui.editor.text.marks import Marks

if TYPE_CHECKING:
    from heddle.ui.editor.view.code_editor import CodeEditor

_VEIL_OPACITY = 0.45
_MOST_REGIONS = 500  # Qt moves every anchor at every keystroke


class LiveMarks:
    """Shared by the views of one document. Unlike a build's marks, these are placed by the unsaved text."""

    def __init__(self, buffer: TextBuffer) -> None:
        self._buffer = buffer
        self.marks = Marks(buffer)
        self._inactive: list[QTextCursor] = []

    def replace(self, diagnostics: Iterable[Diagnostic], inactive: Iterable[range]) -> bool:
        """False when there was nothing to show and still is not."""
        buffer, lines, had_any = self._buffer, self._buffer.lines, self.marks.diagnostics or self._inactive
        self.marks = Marks(buffer, diagnostics)
        self._inactive = [
            buffer.cursor(buffer.position(span[0]), buffer.position(span[-1], len(lines[span[-1]])))
            for span in list(inactive)[:_MOST_REGIONS]
            if span and span[-1] < len(lines)
        ]
        return bool(had_any or self.marks.diagnostics or self._inactive)

    def is_inactive(self, position: int) -> bool:
        return any(each.selectionStart() <= position <= each.selectionEnd() for each in self._inactive)

    def dim(self, editor: CodeEditor, area: QRect) -> None:
        if not self._inactive or not (rows := list(editor.blocks_in(area))):
            return
        first, last = rows[0][0].position(), rows[-1][0].position()
        near = [e for e in self._inactive if e.selectionEnd() >= first and e.selectionStart() <= last]
        veil = theme.current().color("base")
        veil.setAlphaF(_VEIL_OPACITY)
        with QPainter(editor.viewport()) as painter:
            for block, box in rows:
                if any(each.selectionStart() <= block.position() <= each.selectionEnd() for each in near):
                    painter.fillRect(QRectF(area.left(), box.top(), area.width(), box.height()), veil)
