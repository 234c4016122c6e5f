"""Where each part of the timeline lies, what is in view and selected, and how all that is painted."""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPainter, QPen, QStaticText

from heddle.ui import theme
from heddle.ui.plots.axes import Axis, time_label
from heddle.ui.profile.timeline.tracks import Floats, Indices, Spot, Track, Tracks

_ROLES = {"Directives": "host", "Kernels": "accent", "Transfers": "warning", "Memory": "muted"}
_SHORTEST_VIEW_US = 0.05
_PADDING = 0.01  # of the whole trace, at each end
_OUTLINED_PX, _LABELLED_PX, _REACH_PX = 6, 36, 4
_LABEL_STEP_PX, _KEPT_LABELS = 4, 4096  # laying text out is most of a frame, so labels are reused
_FAINTEST = 0.55  # the opacity of a pixel that is hardly busy
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Scene:
    def __init__(self, tracks: Tracks, metrics: QFontMetrics) -> None:
        self.tracks = tracks
        self.size = QSize(1, 1)
        self.scroll = 0
        self.selected: Spot | None = None
        self.range: tuple[float, float] | None = None
        self.first = -tracks.span_us * _PADDING
        self.whole = max(tracks.span_us * (1 + 2 * _PADDING), _SHORTEST_VIEW_US)
        self.left, self.span = self.first, self.whole
        self._metrics = metrics
        self._label = lru_cache(_KEPT_LABELS)(partial(_lay_out, metrics))
        self.ruler = self.row = metrics.height() + 6
        self.gutter = metrics.horizontalAdvance("Directives") + 22
        self.tops: list[int] = []  # of each track, under the ruler
        self.height, lane = 0, -1
        for track in tracks.tracks:
            self.height += self.row * (track.lane != lane)  # the lane's name
            self.tops.append(self.height)
            self.height, lane = self.height + self.row, track.lane

    @property
    def columns(self) -> int:
        return max(self.size.width() - self.gutter, 1)

    @property
    def pixel_us(self) -> float:
        return self.span / self.columns

    def x(self, time: float) -> float:
        """Far-off times come out just beside the view, as painting overflows on them."""
        return min(
            max(self.gutter + (time - self.left) / self.pixel_us, self.gutter - 4), self.size.width() + 4
        )

    def time(self, x: float) -> float:
        return self.left + (x - self.gutter) * self.pixel_us

    def bounded(self, span: float) -> float:
        return min(max(span, _SHORTEST_VIEW_US, self.whole * 1e-11), self.whole)

    def look_at(self, left: float, span: float) -> None:
        self.span = self.bounded(span)
        self.left = min(max(left, self.first), self.first + self.whole - self.span)

    def box(self, spot: Spot) -> QRectF:
        start, end = map(self.x, self.tracks.times(spot))
        return QRectF(start, self._y(spot.track) + 2, max(end - start, 1), self.row - 4)

    def spot_at(self, point: QPointF) -> Spot | None:
        y = point.y() - self.ruler + self.scroll
        number = bisect_right(self.tops, y) - 1
        if (
            point.x() < self.gutter
            or point.y() < self.ruler
            or number < 0
            or y > self.tops[number] + self.row
        ):
            return None
        track, time = self.tracks.tracks[number], self.time(point.x())
        position = track.nearest(time)
        return Spot(number, position) if track.distance(position, time) <= _REACH_PX * self.pixel_us else None

    def paint(self, painter: QPainter) -> None:
        colors, width = theme.current(), self.size.width()
        painter.fillRect(0, 0, width, self.size.height(), colors.color("base"))
        field = QRectF(self.gutter, self.ruler, self.columns, self.size.height())
        if self.range:
            painter.fillRect(self._range_box().intersected(field), colors.color("selection"))
        edges = self.left + np.arange(self.columns + 1) * self.pixel_us
        first = max(bisect_right(self.tops, self.scroll) - 1, 0)
        for number in range(first, bisect_right(self.tops, self.scroll + self.size.height())):
            painter.setClipping(False)
            self._paint_names(painter, number)
            painter.setClipRect(field)
            self._paint_track(painter, number, edges)
        painter.setClipRect(field)
        painter.setPen(QPen(colors.color("text"), 2))
        if self.selected:
            painter.drawRect(self.box(self.selected).adjusted(-1, -1, 1, 1))
        if self.range:
            painter.setPen(QPen(colors.color("text"), 1, Qt.PenStyle.DashLine))
            painter.drawRect(self._range_box())
        painter.setClipping(False)
        self._paint_ruler(painter)

    def _y(self, number: int) -> int:
        return self.ruler + self.tops[number] - self.scroll

    def _range_box(self) -> QRectF:
        assert self.range
        start, end = map(self.x, self.range)
        return QRectF(start, 0, end - start, self.size.height() + 1)

    def _paint_names(self, painter: QPainter, number: int) -> None:
        colors, tracks, y = theme.current(), self.tracks.tracks, self._y(number)
        if number == 0 or tracks[number - 1].lane != tracks[number].lane:
            top, width = y - self.row, self.size.width()
            painter.setPen(colors.color("border"))
            painter.drawLine(0, top, width, top)
            painter.setPen(colors.color("text"))
            painter.drawStaticText(
                6, top + 3, self._label(self.tracks.trace.lanes[tracks[number].lane], width - 12)
            )
        painter.setPen(colors.color("muted"))
        painter.drawStaticText(14, y + 3, self._label(tracks[number].title, self.gutter))

    def _paint_track(self, painter: QPainter, number: int, edges: Floats) -> None:
        colors, track, trace = theme.current(), self.tracks.tracks[number], self.tracks.trace
        top, height = self._y(number) + 2, self.row - 4
        positions = track.long_events(edges[0], edges[-1], _OUTLINED_PX * self.pixel_us)
        lefts = np.clip((track.starts[positions] - self.left) / self.pixel_us, -1, self.columns - 1).astype(
            int
        )
        rights = np.minimum(
            (track.ends[positions] - self.left) / self.pixel_us, np.append(lefts[1:], self.columns)
        )
        painter.drawImage(
            QRectF(self.gutter, top, self.columns, height), _strip(track, edges, lefts[lefts >= 0])
        )
        wide = rights - lefts >= _LABELLED_PX
        names = trace.events["name"][track.events[positions[wide]]]
        rooms = (rights - lefts - 6)[wide].astype(int) // _LABEL_STEP_PX * _LABEL_STEP_PX
        painter.setPen(colors.color("on_accent"))
        for left, room, name in zip(lefts[wide].tolist(), rooms.tolist(), names.tolist(), strict=True):
            painter.drawStaticText(self.gutter + left + 4, top + 1, self._label(trace.names[name], room))

    def _paint_ruler(self, painter: QPainter) -> None:
        colors = theme.current()
        painter.fillRect(0, 0, self.size.width(), self.ruler, colors.color("alternate"))
        axis = Axis(self.left / 1000, (self.left + self.span) / 1000, label=time_label)
        widest = max((self._metrics.horizontalAdvance(text) for _, text in axis.ticks(12)), default=0)
        painter.setPen(colors.color("muted"))
        for milliseconds, text in axis.ticks(self.columns / (widest + 24)):
            x = self.x(milliseconds * 1000)
            painter.drawLine(QLineF(x, 4, x, self.ruler))
            if x + 4 + self._metrics.horizontalAdvance(text) <= self.size.width():
                painter.drawText(QRectF(x + 4, 0, self.columns, self.ruler), _LEFT, text)


def _lay_out(metrics: QFontMetrics, text: str, room: int) -> QStaticText:
    label = QStaticText(metrics.elidedText(text[:300], Qt.TextElideMode.ElideRight, room))
    label.setTextFormat(Qt.TextFormat.PlainText)
    return label


def _strip(track: Track, edges: Floats, gaps: Indices) -> QImage:
    """A pixel for each column, the stronger the busier. `gaps` are the columns that part two events."""
    busy, occupied = track.coverage(edges)
    opacity = (np.where(occupied, _FAINTEST + (1 - _FAINTEST) * busy, 0) * 255).round().astype(np.uint32)
    opacity[gaps] = 0
    pixels = opacity << 24 | theme.current().color(_ROLES[track.title]).rgb() & 0xFFFFFF
    return QImage(pixels.tobytes(), len(pixels), 1, QImage.Format.Format_ARGB32).copy()
