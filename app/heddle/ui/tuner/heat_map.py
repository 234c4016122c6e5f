"""The best time at each pair of values of two parameters."""

from __future__ import annotations

import math
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from heddle.running.variants import describe
from heddle.tuning.results import Result, Tuned
from heddle.ui import theme
from heddle.ui.plots.plot import write
from heddle.ui.tuner.shown import STATUS, value_text
from heddle.ui.widgets import plain_tip
from heddle.units import format_ms

_CENTRE = Qt.AlignmentFlag.AlignCenter
_PALEST_AT = 4  # times the best, so that one very slow variant does not flatten the rest
_LONGEST_LABEL = 130


@dataclass(frozen=True)
class Grid:
    """`cells` hold the fastest right variant at (column, row), or else one that failed."""

    columns: list[str]
    rows: list[str]
    cells: dict[tuple[int, int], Result]


def grid_of(tuned: Tuned, across: str, down: str) -> Grid:
    """With `down` empty there is one row."""
    columns, rows = (
        {value: index for index, value in enumerate(tuned.parameters.get(name, [""]))}
        for name in (across, down)
    )
    cells: dict[tuple[int, int], Result] = {}
    for result in sorted(tuned.results, key=_time):
        column, row = (
            columns.get(result.parameters.get(across, "")),
            rows.get(result.parameters.get(down, "")),
        )
        if column is not None and row is not None:
            cells.setdefault((column, row), result)
    labels = [value_text(down, each) for each in rows] if down else [""]
    return Grid([value_text(across, each) for each in columns], labels, cells)


def _time(result: Result) -> float:
    return max(result.time_ms or 0, 1e-9) if result.status == "ok" else math.inf


class HeatMap(QWidget):
    picked = Signal(object)  # a Result

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Heat map")
        self.setMinimumSize(240, 90)
        self.grid = Grid([""], [""], {})
        theme.notifier.changed.connect(self.update)

    def show_grid(self, grid: Grid) -> None:
        self.grid = grid
        best = min(grid.cells.values(), key=_time, default=None)
        self.setAccessibleDescription(f"The fastest cell: {_about(best)}" if best else "")
        self.update()

    def box(self, column: int, row: int) -> QRectF:
        return self._box(self._area(), column, row)

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, area = theme.current(), self._area()
        times = [time for time in map(_time, self.grid.cells.values()) if time < math.inf]
        best = min(times, default=1)
        span = math.log(min(max(max(times, default=1) / best, 1.1), _PALEST_AT))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.color("base"))
            for place, result in self.grid.cells.items():
                box, time = self._box(area, *place), _time(result)
                strength = 1 - 0.88 * min(math.log(time / best) / span, 1)
                self._draw_cell(
                    painter, box.adjusted(0, 0, -1, -1) if box.height() > 5 else box, time, strength
                )
                if time == best:
                    painter.setPen(QPen(colors.color("text"), 2))
                    painter.drawRect(box.adjusted(1, 1, -2, -2))
            self._draw_labels(painter, area)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if result := self._at(event.position()):
            self.picked.emit(result)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            result = self._at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tip(_about(result)) if result else "", self)
            return True
        return super().event(event)

    def _draw_cell(self, painter: QPainter, box: QRectF, time: float, strength: float) -> None:
        colors, failed = theme.current(), time == math.inf
        fill = QColor(colors.color("error" if failed else "accent"))
        fill.setAlphaF(0.12 if failed else strength)
        painter.fillRect(box, fill)
        text, metrics = "✗" if failed else format_ms(time), self.fontMetrics()
        if box.height() >= metrics.ascent() and box.width() > metrics.horizontalAdvance(text):
            painter.setPen(colors.color("error" if failed else "on_accent" if strength > 0.68 else "text"))
            painter.drawText(box, _CENTRE | Qt.TextFlag.TextDontClip, text)

    def _draw_labels(self, painter: QPainter, area: QRectF) -> None:
        """As many as fit."""
        grid, metrics, whole = self.grid, self.fontMetrics(), QRectF(self.rect())
        cell, line = self._box(area, 0, 0), metrics.height()
        room = max(int(cell.width()) - 6, _LONGEST_LABEL)
        widest = min(max(map(metrics.horizontalAdvance, grid.columns)), room)
        for column in range(0, len(grid.columns), math.ceil((widest + 5) / cell.width())):
            centre = QPointF(self._box(area, column, 0).center().x(), area.bottom() + line / 2 + 1)
            text = metrics.elidedText(grid.columns[column], Qt.TextElideMode.ElideMiddle, room)
            write(painter, text, centre, whole, "muted")
        for row in range(0, len(grid.rows), math.ceil(metrics.ascent() / cell.height())):
            text = metrics.elidedText(grid.rows[row], Qt.TextElideMode.ElideMiddle, _LONGEST_LABEL)
            left = area.left() - 6 - metrics.horizontalAdvance(text) / 2
            write(painter, text, QPointF(left, self._box(area, 0, row).center().y()), whole, "muted")

    def _area(self) -> QRectF:
        metrics = self.fontMetrics()
        left = min(max(map(metrics.horizontalAdvance, self.grid.rows)), _LONGEST_LABEL)
        return QRectF(self.rect()).adjusted(left + 12, 4, -6, -metrics.height() - 4)

    def _box(self, area: QRectF, column: int, row: int) -> QRectF:
        width, height = area.width() / len(self.grid.columns), area.height() / len(self.grid.rows)
        return QRectF(area.left() + column * width, area.top() + row * height, width, height)

    def _at(self, point: QPointF) -> Result | None:
        first = self.box(0, 0)
        offset = point - first.topLeft()
        return self.grid.cells.get((int(offset.x() // first.width()), int(offset.y() // first.height())))


def _about(result: Result) -> str:
    outcome = format_ms(result.time_ms or 0) if result.status == "ok" else STATUS[result.status]
    return f"{outcome} with {describe(result.parameters)}"
