"""A document's text, exact to the character, and positions in it.

Qt counts UTF-16 units; lines and columns here count characters, from 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextDocumentLayout

PARAGRAPH = "\u2029"
# Qt takes these for line breaks or byte-order marks, so in an open file unused code points stand in for them.
_RESERVED = PARAGRAPH + "\ufdd0\ufdd1\ufeff\ufffe"


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def line_and_column(cursor: QTextCursor) -> tuple[int, int]:
    before = cursor.block().text().encode("utf-16-le", "surrogatepass")[: 2 * cursor.positionInBlock()]
    return cursor.blockNumber(), len(before.decode("utf-16-le", "surrogatepass"))


def selected_text(cursor: QTextCursor) -> str:
    return cursor.selectedText().replace(PARAGRAPH, "\n")


@contextmanager
def one_undo_step(cursor: QTextCursor) -> Iterator[None]:
    cursor.beginEditBlock()
    try:
        yield
    finally:
        cursor.endEditBlock()


class TextBuffer(QObject):
    """Mirrors the document in `lines`, which is far cheaper to scan or copy than the document."""

    changed = Signal(int)  # the first line that differs

    def __init__(self, text: str) -> None:
        super().__init__()
        self.stand_ins: dict[str, str] = {}
        text = self._disguised(text)
        self.lines = text.split("\n")
        self.document = QTextDocument(self)
        self.document.setDocumentLayout(QPlainTextDocumentLayout(self.document))
        self.document.setPlainText(text)
        self.document.setModified(False)
        self.document.contentsChange.connect(self._mirror)

    def text(self) -> str:
        """What a save writes. Unlike toPlainText(), it keeps no-break spaces and line separators."""
        return restored(self.document.toRawText().replace(PARAGRAPH, "\n"), self.stand_ins)

    def position(self, line: int, column: int = 0) -> int:
        """Qt's position for a line and column, or for the nearest place that exists."""
        block = self.document.findBlockByNumber(max(0, min(line, self.document.blockCount() - 1)))
        return block.position() + utf16_length(block.text()[: max(0, column)])

    def cursor(self, start: int, end: int | None = None) -> QTextCursor:
        cursor = QTextCursor(self.document)
        cursor.setPosition(start)
        if end is not None:
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def replace_text(self, text: str) -> None:
        """One undoable edit that leaves alone the lines that are equal at both ends."""
        old, new = self.lines, self._disguised(text).split("\n")
        if old == new:
            return
        # At least one line of each side is replaced, so that no line break needs special care.
        spare = min(len(old), len(new)) - 1
        head = next((n for n in range(spare) if old[n] != new[n]), spare)
        tail = next((n for n in range(spare - head) if old[-1 - n] != new[-1 - n]), spare - head)
        last = len(old) - 1 - tail
        cursor = self.cursor(self.position(head), self.position(last, len(old[last])))
        with one_undo_step(cursor):
            cursor.insertText("\n".join(new[head : len(new) - tail]))

    def _disguised(self, text: str) -> str:
        kept = {real: stand_in for real, stand_in in self.stand_ins.items() if stand_in not in text}
        unused = (c for c in map(chr, range(0xE000, 0x110000)) if c not in text and c not in kept.values())
        for real in _RESERVED:
            if real in text:
                kept[real] = kept.get(real) or next(unused)
                text = text.replace(real, kept[real])
        self.stand_ins = kept
        return text

    def _mirror(self, position: int, _removed: int, added: int) -> None:
        # Qt's counts can overshoot, so they only pick the lines to read again.
        limit = self.document.characterCount() - 1
        first = self.document.findBlock(min(position, limit))
        last = self.document.findBlock(min(position + added, limit))
        span = self.cursor(first.position(), last.position() + last.length() - 1)
        fresh = span.selectedText().split(PARAGRAPH)
        start = first.blockNumber()
        stop = last.blockNumber() + 1 - (self.document.blockCount() - len(self.lines))
        if self.lines[start:stop] != fresh:
            self.lines[start:stop] = fresh
            self.changed.emit(start)


def restored(text: str, stand_ins: dict[str, str]) -> str:
    for real, stand_in in stand_ins.items():
        text = text.replace(stand_in, real)
    return text
