"""The panels to the left of the text. Each paints one thing, line by line."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QTextBlock, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from heddle.ui import theme
from heddle.ui.editor import marks

if TYPE_CHECKING:
    from heddle.ui.editor.code_editor import CodeEditor


class Gutter(QWidget):
    def __init__(self, editor: CodeEditor, name: str) -> None:
        super().__init__(editor)
        self.editor = editor
        self.setAccessibleName(name)

    def wanted_width(self) -> int:
        raise NotImplementedError

    def paint_line(self, painter: QPainter, block: QTextBlock, row: QRectF) -> None:
        raise NotImplementedError

    def block_at(self, y: int) -> QTextBlock:
        return self.editor.cursorForPosition(QPoint(0, y)).block()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.current().color("alternate"))
            painter.setFont(self.editor.font())
            height = self.editor.fontMetrics().height()
            for block, box in self.editor.blocks_in(event.rect()):
                self.paint_line(painter, block, QRectF(0, box.top(), self.width(), height))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.editor.wheelEvent(event)


class LineNumbers(Gutter):
    """A click or a drag selects whole lines."""

    def __init__(self, editor: CodeEditor) -> None:
        super().__init__(editor, "Line numbers")
        self._pressed_line = 0

    def wanted_width(self) -> int:
        digits = max(3, len(str(self.editor.blockCount())))
        return self.editor.fontMetrics().horizontalAdvance("9" * digits) + 8

    def paint_line(self, painter: QPainter, block: QTextBlock, row: QRectF) -> None:
        number = block.blockNumber()
        painter.setPen(theme.current().color("text" if number == self.editor.current_line else "muted"))
        painter.drawText(row.adjusted(0, 0, -6, 0), Qt.AlignmentFlag.AlignRight, str(number + 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_line = self.block_at(int(event.position().y())).blockNumber()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons() & Qt.MouseButton.LeftButton:
            return
        buffer = self.editor.buffer
        line = self.block_at(int(event.position().y())).blockNumber()
        first, last = sorted((self._pressed_line, line))
        start = buffer.position(first)
        end = buffer.position(last, len(buffer.lines[last])) + (last + 1 < len(buffer.lines))
        ends = (end, start) if line < self._pressed_line else (start, end)
        self.editor.setTextCursor(buffer.cursor(*ends))


class DiagnosticGutter(Gutter):
    def __init__(self, editor: CodeEditor) -> None:
        super().__init__(editor, "Diagnostic marks")

    def wanted_width(self) -> int:
        return self.editor.fontMetrics().height() + 2

    def paint_line(self, painter: QPainter, block: QTextBlock, row: QRectF) -> None:
        if found := self.editor.marks.in_block(block):
            inset = row.height() / 8
            marks.paint_symbol(painter, row.adjusted(2, inset, 0, -inset), found[0].diagnostic.severity)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            found = self.editor.marks_at(QPoint(0, event.y()))
            QToolTip.showText(event.globalPos(), marks.describe(found), self)
            return True
        return super().event(event)
