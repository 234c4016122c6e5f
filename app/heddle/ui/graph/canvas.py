"""A scroll area that pans and zooms over a plane."""

from __future__ import annotations

import math

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget

from heddle.ui.focus_ring import WANTS_RING

_ZOOM_RANGE = 0.02, 4.0
_ZOOM_STEP = 1.2
_READABLE_ZOOM = 0.7


class Canvas(QAbstractScrollArea):
    """Until the user zooms, it fits its contents as far as they stay readable."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setProperty(WANTS_RING, True)
        self.zoom = 1.0
        self._bounds = QRectF()
        self._fit_floor: float | None = _READABLE_ZOOM
        self._grip: QPointF | None = None
        self._dragging = False
        self.setFrameShape(QFrame.Shape.NoFrame)

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 60)

    def set_bounds(self, bounds: QRectF) -> None:
        if self._fit_floor is not None:
            self._fit_floor = _READABLE_ZOOM
        self._bounds = bounds
        self._rescale()

    def refit(self) -> None:
        """Forget the user's zoom, for contents that are about to be something else."""
        self._fit_floor = _READABLE_ZOOM

    def fit(self) -> None:
        self._fit_floor = _ZOOM_RANGE[0]
        self._rescale()

    def zoom_by(self, steps: float, anchor: QPointF | None = None) -> None:
        anchor = QRectF(self.viewport().rect()).center() if anchor is None else anchor
        spot = self.transform().inverted()[0].map(anchor)
        self._fit_floor = None
        self.zoom = min(max(self.zoom * _ZOOM_STEP**steps, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        self._rescale()
        self.pan(anchor - self.transform().map(spot))

    def pan(self, shift: QPointF) -> None:
        for bar, distance in ((self.horizontalScrollBar(), shift.x()), (self.verticalScrollBar(), shift.y())):
            bar.setValue(bar.value() - round(distance))

    def ensure_visible(self, box: QRectF) -> None:
        shown, port = self.transform().mapRect(box).adjusted(-24, -24, 24, 24), self.viewport()
        x = max(min(0, port.width() - shown.right()), -shown.left())
        y = max(min(0, port.height() - shown.bottom()), -shown.top())
        self.pan(QPointF(x, y))

    def transform(self) -> QTransform:
        """From the plane to the viewport."""
        spare = self.viewport().size().toSizeF() - self._bounds.size() * self.zoom
        x = max(spare.width() / 2, 0) - self.horizontalScrollBar().value() - self._bounds.left() * self.zoom
        y = max(spare.height() / 2, 0) - self.verticalScrollBar().value() - self._bounds.top() * self.zoom
        return QTransform(self.zoom, 0, 0, self.zoom, round(x), round(y))

    def clicked(self, position: QPointF) -> None:
        """The left button went down and up without a drag."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._rescale()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(turn.x()) > abs(turn.y()):
            self.pan(QPointF(turn) / 2)
        else:
            self.zoom_by(turn.y() / 120, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton):
            self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is None:
            return
        shift = event.position() - self._grip
        if self._dragging or shift.manhattanLength() >= QApplication.startDragDistance():
            self._dragging, self._grip = True, event.position()
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.pan(shift)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and not self._dragging and event.button() == Qt.MouseButton.LeftButton:
            self.clicked(event.position())
        self._grip, self._dragging = None, False
        self.viewport().unsetCursor()

    def _rescale(self) -> None:
        size = self._bounds.size()
        if self._fit_floor is not None and not size.isEmpty():
            room = self.maximumViewportSize()
            self.zoom = max(
                min(1, room.width() / size.width(), room.height() / size.height()), self._fit_floor
            )
        shown, port = size * self.zoom, self.viewport().size()
        if self.maximumViewportSize().width() + 1 > shown.width() and (
            self.maximumViewportSize().height() + 1 > shown.height()
        ):
            port = self.maximumViewportSize()  # or each scroll bar would keep the other in place
        for bar, length, page in (
            (self.horizontalScrollBar(), shown.width(), port.width()),
            (self.verticalScrollBar(), shown.height(), port.height()),
        ):
            bar.setRange(0, max(math.floor(length) - page, 0))
            bar.setPageStep(page)
            bar.setSingleStep(24)
        self.viewport().update()
