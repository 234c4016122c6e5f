"""The text widget: a view of one buffer, with its gutters and keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QPoint, QRect, QRectF, QRegularExpression, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QHelpEvent,
    QKeyEvent,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QToolTip

from heddle.diagnostics import Diagnostic
from heddle.ui import theme
from heddle.ui.editor import brackets, decorations, editing
from heddle.ui.editor.buffer import TextBuffer, line_and_column, selected_text
from heddle.ui.editor.gutters import DiagnosticGutter, Gutter, LineNumbers
from heddle.ui.editor.highlighter import Highlighter
from heddle.ui.editor.marks import Mark, Marks, describe
from heddle.ui.editor.syntax.languages import Language

_BASE_POINTS = 10
_WHEEL_NOTCH = 120


class CodeEditor(QPlainTextEdit):
    zoom_requested = Signal(int)  # steps

    def __init__(self, text: str, language: Language, path: Path | None = None) -> None:
        super().__init__()
        self.path = path
        self.language = language
        self.buffer = TextBuffer(text)
        self.buffer.setParent(self)
        self.highlighter = Highlighter(self.buffer, language)
        self.marks = Marks(self.buffer)
        self.indent_unit = editing.detect_indent_unit(self.buffer.lines)
        self.search_pattern: QRegularExpression | None = None
        self.bracket_positions: tuple[int, ...] = ()  # a pair, or one that has no partner
        self.current_line = 0
        self.line_tint: Callable[[int], QColor | None] | None = None  # by line, from 0
        self.gutters: list[Gutter] = [DiagnosticGutter(self), LineNumbers(self)]
        self._decorated_lines = {0}
        self._wheel_travel = 0

        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setDocument(self.buffer.document)
        self.set_zoom(0)
        self.blockCountChanged.connect(self._lay_out_gutters)
        self.updateRequest.connect(self._update_gutters)
        self.cursorPositionChanged.connect(self._follow_cursor)
        self.textChanged.connect(self._follow_cursor)
        self.textChanged.connect(self._review_marks)
        self.highlighter.caught_up.connect(self._repaint_all)
        theme.notifier.changed.connect(self._repaint_all)

    def set_language(self, language: Language) -> None:
        self.language = language
        self.highlighter.set_language(language)
        self._repaint_all()

    def set_read_only(self, read_only: bool) -> None:
        self.setReadOnly(read_only)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )

    def set_zoom(self, steps: int) -> None:
        font = theme.monospace()
        font.setPointSize(_BASE_POINTS + steps)
        self.setFont(font)
        self.document().setDefaultFont(font)
        self.setTabStopDistance(editing.TAB_WIDTH * QFontMetricsF(font).horizontalAdvance(" "))
        self._lay_out_gutters()

    def set_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.marks = Marks(self.buffer, diagnostics)
        self._repaint_all()

    def set_search_pattern(self, pattern: QRegularExpression | None) -> None:
        self.search_pattern = pattern
        self.viewport().update()

    def location(self) -> tuple[int, int]:
        """The cursor's line and column in characters, from 1."""
        line, column = line_and_column(self.textCursor())
        return line + 1, column + 1

    def go_to(self, line: int, column: int | None = None) -> None:
        self.select(self.buffer.position(line - 1, (column or 1) - 1))

    def select(self, start: int, end: int | None = None) -> None:
        """A place that was off screen comes to the middle."""
        top = self.firstVisibleBlock().blockNumber()
        self.setTextCursor(self.buffer.cursor(start, end))
        if self.firstVisibleBlock().blockNumber() != top:
            self.centerCursor()

    def replace_text(self, text: str) -> None:
        """Show other text without losing the reader's place."""
        place = line_and_column(self.textCursor())
        scrolled = [(bar, bar.value()) for bar in (self.verticalScrollBar(), self.horizontalScrollBar())]
        self.buffer.replace_text(text)
        self.setTextCursor(self.buffer.cursor(self.buffer.position(*place)))
        for bar, value in scrolled:
            bar.setValue(value)

    def blocks_in(self, area: QRect) -> Iterator[tuple[QTextBlock, QRectF]]:
        """The lines that cross an area of the viewport, each with its rectangle."""
        first = self.firstVisibleBlock()
        block, offset, bottom = first, self.contentOffset(), area.bottom()
        if area.top() > 0:
            block = self.cursorForPosition(QPoint(0, area.top() - 1)).block()
        top = self.blockBoundingGeometry(block).top() + offset.y()
        while block.isValid() and top <= bottom:
            box = self.blockBoundingRect(block).translated(offset.x(), top)
            yield block, box
            top += box.height()
            block = block.next()

    def marks_in(self, area: QRect) -> Iterator[tuple[Mark, QTextBlock, QRectF]]:
        """The marks on the lines that cross an area, the gravest first, each with its line."""
        if self.marks.diagnostics:
            ends = (self.cursorForPosition(QPoint(0, y)).block() for y in (area.top(), area.bottom()))
            for mark in self.marks.in_blocks(*ends):
                block = self.document().findBlock(mark.anchor.selectionStart())
                yield mark, block, self._box_of(block)

    def _box_of(self, block: QTextBlock) -> QRectF:
        return self.blockBoundingGeometry(block).translated(self.contentOffset())

    def marks_at(self, point: QPoint) -> list[Mark]:
        """The marks on the line at that height."""
        return [mark for mark, _, box in self.marks_in(QRect(point, point)) if point.y() < box.bottom()]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._handle_key(event):
            self.ensureCursorVisible()
        else:
            super().keyPressEvent(event)
        # Colouring now, not while painting, saves a second repaint.
        self._colour_viewport()

    def _handle_key(self, event: QKeyEvent) -> bool:
        key, held = event.key(), event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if event.text() == "}" and not self.isReadOnly():
            return editing.close_block(self)
        if held & ~Qt.KeyboardModifier.ShiftModifier:
            return False
        if key == Qt.Key.Key_Home:
            editing.go_home(self, select=bool(held))
        elif self.isReadOnly():
            return False
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            editing.break_line(self)
        elif key == Qt.Key.Key_Backtab or (key == Qt.Key.Key_Tab and held):
            editing.unindent(self)
        elif key == Qt.Key.Key_Tab:
            editing.indent(self)
        else:
            return key == Qt.Key.Key_Backspace and editing.erase_indent(self)
        return True

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self._wheel_travel += event.angleDelta().y()
        if steps := int(self._wheel_travel / _WHEEL_NOTCH):
            self._wheel_travel -= steps * _WHEEL_NOTCH
            self.zoom_requested.emit(steps)

    def createMimeDataFromSelection(self) -> QMimeData:
        # Qt's own copy turns no-break spaces into spaces.
        data = QMimeData()
        data.setText(selected_text(self.textCursor()))
        return data

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            position = self.cursorForPosition(event.pos()).position()
            under = [
                mark
                for mark in self.marks_at(event.pos())
                if mark.anchor.selectionStart() <= position <= mark.anchor.selectionEnd()
            ]
            QToolTip.showText(event.globalPos(), describe(under), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._colour_viewport()
        decorations.paint_under_text(self, event.rect())
        super().paintEvent(event)
        decorations.paint_squiggles(self, event.rect())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lay_out_gutters()

    def _colour_viewport(self) -> None:
        self.highlighter.colour(self.firstVisibleBlock(), self._rows())

    def _rows(self) -> int:
        """At least as many lines as fit on screen."""
        return self.viewport().height() // max(1, self.fontMetrics().height() - 1) + 2

    def _lay_out_gutters(self) -> None:
        left = 0
        for gutter in self.gutters:
            gutter.setGeometry(left, 0, gutter.wanted_width(), self.viewport().height())
            gutter.update()
            left += gutter.width()
        if left != self.viewportMargins().left():
            self.setViewportMargins(left, 0, 0, 0)

    def _update_gutters(self, area: QRect, scrolled: int) -> None:
        # A smaller area is the caret or an edit within a line, which no gutter shows.
        if scrolled or area.height() >= self.viewport().height():
            for gutter in self.gutters:
                gutter.update()

    def _repaint_all(self) -> None:
        for widget in (self.viewport(), *self.gutters):
            widget.update()

    def _review_marks(self) -> None:
        """An edit withdraws the marks of its line, and undoing it brings them back."""
        if self.marks.diagnostics and self.marks.any_in(block := self.textCursor().block()):
            row = self._box_of(block).toAlignedRect()
            for gutter in self.gutters:
                gutter.update(0, row.top(), gutter.width(), row.height())

    def _follow_cursor(self) -> None:
        line, column = line_and_column(self.textCursor())
        positions = self._brackets_at(line, column)
        if (line, positions) == (self.current_line, self.bracket_positions):
            return
        # Lines, unlike positions, stay put while the user types within one.
        lines = {line, *(self.document().findBlock(position).blockNumber() for position in positions)}
        top = self.firstVisibleBlock().blockNumber()
        end = min(top + self._rows(), self.blockCount())
        gutters = self.gutters if line != self.current_line else []
        for number in lines | self._decorated_lines:
            if top <= number < end:
                row = self._box_of(self.document().findBlockByNumber(number)).toAlignedRect()
                for widget in (self.viewport(), *gutters):
                    widget.update(0, row.top(), widget.width(), row.height())
        self.current_line, self.bracket_positions, self._decorated_lines = line, positions, lines

    def _brackets_at(self, line: int, column: int) -> tuple[int, ...]:
        lines = self.buffer.lines
        # The mirror lags while a compound edit is open.
        if line >= len(lines) or brackets.bracket_beside(lines[line], column) is None:
            return ()
        code = self.highlighter.code(line)
        if (at := brackets.bracket_beside(code, column)) is None:
            return ()
        try:
            partner = brackets.find_partner(lines, self.highlighter.code, (line, at), code[at])
        except brackets.TooFar:
            return ()
        return tuple(self.buffer.position(*place) for place in ((line, at), partner) if place)
