"""A buffer as curves over its elements. However long it is, only its outline in view is drawn."""

from __future__ import annotations

from itertools import zip_longest

import numpy as np
import pyqtgraph
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from heddle.ui import theme
from heddle.ui.runner.results.channels import Array, Channels
from heddle.ui.runner.results.latest import Latest
from heddle.ui.tasks import Tasks
from heddle.ui.widgets import ShortNote, pack

_BINS = 600
_DOTTED = 100  # up to this many points each get a dot
_LARGEST = 1e150  # Qt cannot scale a range whose square overflows
_COLOURS = ("accent", "warning", "success", "host", "device", "error")

Curves = dict[str, tuple[Array, Array]]


def outline(array: Array, start: int, stop: int) -> tuple[Array, Array]:
    """The points from `start` to `stop`, or the least and greatest of each bin, so that no spike is lost."""
    values = array.reshape(-1)[start:stop]
    places = np.arange(start, start + values.size, max(values.size // _BINS, 1))
    with np.errstate(invalid="ignore"):
        if places.size < values.size:
            ends = [extreme.reduceat(values, places - start) for extreme in (np.fmin, np.fmax)]
            places, values = np.repeat(places, 2), np.stack(ends, axis=1).reshape(-1)
        values = values.astype(np.float64)
    return places, np.where(np.isfinite(values), values.clip(-_LARGEST, _LARGEST), np.nan)


class BufferPlot(QWidget):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__(accessibleName="Buffer plot")
        self._channels: Channels = {}
        self._size = 0
        self._latest = Latest(tasks, self)
        self.plot = pyqtgraph.PlotWidget(enableMenu=False)
        self.plot.setToolTip("Scroll to zoom, drag to move, double-click to see all")
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.hideButtons()
        self._items = [self.plot.plot(symbolSize=5, symbolPen=None, symbol=None) for _ in _COLOURS]
        self._legend = [ShortNote(role=role) for role in _COLOURS]
        self._timer = QTimer(self, singleShot=True, interval=30)
        self._timer.timeout.connect(self._sample)
        self.plot.sigXRangeChanged.connect(lambda: self._timer.start())
        self.plot.scene().sigMouseClicked.connect(lambda click: self._show_all() if click.double() else None)
        names, column = QHBoxLayout(), QVBoxLayout(self)
        pack(names, *self._legend, spacing=4)
        names.setContentsMargins(4, 0, 4, 0)
        column.addLayout(names)
        pack(column, self.plot)
        self._recolour()
        theme.notifier.changed.connect(self._recolour)

    def show_channels(self, channels: Channels) -> None:
        self._channels = dict(list(channels.items())[: len(_COLOURS)])
        for note, name in zip_longest(self._legend, self._channels):
            note.say(f"— {name}" if name else "")
        size = next((array.size for array in channels.values()), 0)
        self._draw({})
        if size and size != self._size:
            self._size = size
            self.plot.setLimits(xMin=-0.5, xMax=size - 0.5, minXRange=1)
            self._show_all()
        self._sample()

    def _show_all(self) -> None:
        self.plot.setXRange(-0.5, self._size - 0.5, padding=0)

    def _sample(self) -> None:
        self._timer.stop()
        left, right = self.plot.viewRange()[0]
        channels, start, stop = self._channels, max(int(left), 0), int(right) + 2
        self._latest.start(
            lambda: {name: outline(each, start, stop) for name, each in channels.items()}, self._draw
        )

    def _draw(self, curves: Curves) -> None:
        for item, role, curve in zip_longest(self._items, _COLOURS, curves.values()):
            if curve is None or not np.isfinite(curve[1]).any():
                item.setData([], [])
                continue
            colour, dot = theme.current().color(str(role)), "o" if curve[0].size <= _DOTTED else None
            item.setData(*curve, pen=colour, symbol=dot, symbolBrush=colour, connect="finite")

    def _recolour(self) -> None:
        colours = theme.current()
        self.plot.setBackground(colours.color("base"))
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(colours.color("muted"))
            self.plot.getAxis(side).setTextPen(colours.color("muted"))
        self._sample()
