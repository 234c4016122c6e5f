"""Hiding lines. Every view of a document has the same folds; the lines' visibility is their only record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from time import perf_counter

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QTextBlock

from heddle.ui.editor.text.buffer import TextBuffer
from heddle.ui.editor.text.highlighter import Highlighter
from heddle.ui.editor.text.regions import Regions

_SLICE_SECONDS = 0.01
_OUTWARD_REACH = 2000


def next_visible(block: QTextBlock) -> QTextBlock:
    after = block.next()
    if after.isValid() and not after.isVisible():  # hidden lines take no line numbers in the layout
        after = block.document().findBlockByLineNumber(after.firstLineNumber())
        return after if after.isVisible() and after.position() > block.position() else QTextBlock()
    return after


def is_folded(block: QTextBlock) -> bool:
    return (after := block.next()).isValid() and not after.isVisible()


class Folds(QObject):
    changed = Signal()

    def __init__(self, buffer: TextBuffer, highlighter: Highlighter, language: str) -> None:
        super().__init__(buffer)
        self._buffer, self._highlighter = buffer, highlighter
        self._document = buffer.document
        self.any = False  # while it is false, editing pays nothing for folding
        self._steps: Iterator[None] = iter(())
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._work)
        self.regions = Regions(buffer.lines, highlighter.code, language)
        self._document.contentsChange.connect(self._edited)

    def set_language(self, language: str) -> None:
        self.regions = Regions(self._buffer.lines, self._highlighter.code, language)

    def toggle(self, line: int) -> None:
        if is_folded(self._block(line)):
            self.unfold(line)
        else:
            self.fold_at([line])

    def fold_around(self, line: int) -> None:
        """Fold the innermost open region that holds the line."""
        for start in range(line, max(-1, line - _OUTWARD_REACH), -1):
            if self.regions.opens(start) and (block := self._block(start)).isVisible():
                last = self.regions.last_line(start)
                if last > start and last + 1 >= line and not is_folded(block):
                    self.fold_at([start])
                    return

    def fold_at(self, lines: Iterable[int]) -> None:
        self._start(self._fold_each(lines))

    def fold_all(self) -> None:
        """The outermost regions, but for `#if`: an include guard would take the whole file."""
        lines = self._buffer.lines
        self.fold_at(n for n, text in enumerate(lines) if not text.lstrip().startswith("#"))

    def unfold(self, line: int) -> None:
        self.reveal(self._block(line + 1))

    def unfold_all(self) -> None:
        self._start(self._set_visible(self._document.firstBlock(), len(self._buffer.lines), True))

    def reveal(self, block: QTextBlock) -> None:
        """Open the fold that hides this line, if one does."""
        if block.isValid() and not block.isVisible():
            self._timer.stop()
            while (before := block.previous()).isValid() and not before.isVisible():
                block = before
            while block.isValid() and not block.isVisible():
                _show(block, True)
                block = block.next()
            self._announce()

    def folded_lines(self) -> list[int]:
        found, block = [], self._document.firstBlock()
        while self.any and block.isValid():
            if is_folded(block):
                found.append(block.blockNumber())
            block = next_visible(block)
        return found

    def _block(self, line: int) -> QTextBlock:
        return self._document.findBlockByNumber(line)

    def _fold_each(self, lines: Iterable[int]) -> Iterator[None]:
        last = -1
        for line in lines:
            if last < line < len(self._buffer.lines):
                last = self.regions.last_line(line)
                if last > line:
                    yield from self._set_visible(self._block(line + 1), last - line, False)
                yield

    def _set_visible(self, block: QTextBlock, count: int, visible: bool) -> Iterator[None]:
        for _ in range(count):
            _show(block, visible)
            block = block.next()
            yield

    def _start(self, steps: Iterator[None]) -> None:
        self._steps = steps
        self._work()

    def _work(self) -> None:
        deadline = perf_counter() + _SLICE_SECONDS
        for _ in self._steps:
            if perf_counter() > deadline:
                self._timer.start()
                break
        self._announce()

    def _announce(self) -> None:
        self.any = self._timer.isActive() or self._document.lineCount() < self._document.blockCount()
        layout = self._document.documentLayout()
        layout.documentSizeChanged.emit(layout.documentSize())
        self.changed.emit()

    def _edited(self, position: int, _removed: int, added: int) -> None:
        """An edit opens the folds that it touches, so no change is out of sight."""
        if not self.any:
            return
        self._timer.stop()
        block = self._document.findBlock(position)
        while block.isValid() and block.position() <= position + added:
            self.reveal(block)
            block = block.next()
        self.reveal(block)


def _show(block: QTextBlock, visible: bool) -> None:
    block.setVisible(visible)
    block.setLineCount(int(visible))
