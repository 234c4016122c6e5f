"""The panels to the left of the text. Each paints one thing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QFontMetricsF,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTextBlock,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from heddle.diagnostics import Severity
from heddle.ui import theme
from heddle.ui.editor import marks

if TYPE_CHECKING:
    from heddle.ui.editor.code_editor import CodeEditor


class Gutter(QWidget):
    def __init__(self, editor: CodeEditor, name: str) -> None:
        super().__init__(editor)
        self.editor = editor
        self.setAccessibleName(name)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def wanted_width(self) -> int:
        raise NotImplementedError

    def paint_area(self, painter: QPainter, area: QRect) -> None:
        raise NotImplementedError

    def block_at(self, y: int) -> QTextBlock:
        return self.editor.cursorForPosition(QPoint(0, y)).block()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme.current().color("alternate"))
            self.paint_area(painter, event.rect())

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

    def paint_area(self, painter: QPainter, area: QRect) -> None:
        painter.setFont(self.editor.font())
        metrics = QFontMetricsF(self.editor.font())
        right, digit, ascent = self.width() - 6, metrics.horizontalAdvance("9"), metrics.ascent()
        current, other = theme.current().color("text"), theme.current().color("muted")
        for block, box in self.editor.blocks_in(area):
            line = block.blockNumber()
            label = str(line + 1)
            painter.setPen(current if line == self.editor.current_line else other)
            painter.drawText(QPointF(right - digit * len(label), box.top() + ascent), label)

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

    def paint_area(self, painter: QPainter, area: QRect) -> None:
        height = self.editor.fontMetrics().height()
        gravest: dict[float, Severity] = {}
        for mark, _, box in self.editor.marks_in(area):
            gravest.setdefault(box.top(), mark.diagnostic.severity)
        for top, severity in gravest.items():
            marks.paint_symbol(painter, QRectF(2, top + height / 8, height, height * 0.75), severity)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            found = self.editor.marks_at(QPoint(0, event.y()))
            QToolTip.showText(event.globalPos(), marks.describe(found), self)
            return True
        return super().event(event)
