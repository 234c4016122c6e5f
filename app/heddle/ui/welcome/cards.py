"""A list of two-line entries that one click, or Enter, opens."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from heddle.ui import theme
from heddle.ui.icons import icon
from heddle.ui.markup import plain_tooltip

_Index = QModelIndex | QPersistentModelIndex
_PAD = 8


@dataclass(frozen=True)
class Card:
    value: str
    title: str
    detail: str
    icon: str


class _Painter(QStyledItemDelegate):
    def __init__(self, owner: CardList) -> None:
        super().__init__(owner)
        self._owner = owner

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        return QSize(100, 2 * (option.fontMetrics.height() + _PAD) + 2)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        card, colours, line = self._owner.cards[index.row()], theme.current(), option.fontMetrics.height()
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(option.rect, colours.color("selection"))
        elif option.state & QStyle.StateFlag.State_MouseOver:
            painter.fillRect(option.rect, colours.color("current_line"))
        icon(card.icon).paint(painter, QRect(option.rect.left() + _PAD, option.rect.top() + _PAD, 16, line))
        area = option.rect.adjusted(16 + 2 * _PAD, _PAD, -_PAD, 0)
        for text, role in ((card.title, "accent"), (card.detail, "muted")):
            painter.setPen(colours.color(role))
            painter.drawText(
                area, option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
            )
            area.translate(0, line + 2)


class CardList(QListWidget):
    chosen = Signal(str)

    def __init__(self, name: str, empty: str) -> None:
        super().__init__()
        self.cards: list[Card] = []
        self._empty = empty
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setItemDelegate(_Painter(self))
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.itemClicked.connect(self._choose)

    def set_cards(self, cards: list[Card]) -> None:
        self.clear()
        self.cards = cards
        for card in cards:
            QListWidgetItem(f"{card.title}, {card.detail}", self).setToolTip(plain_tooltip(card.detail))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentRow() >= 0:
            self._choose()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """The first click has already chosen."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cards:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.current().color("muted"))
                painter.drawText(
                    self.viewport().rect().adjusted(0, _PAD, 0, 0), Qt.TextFlag.TextWordWrap, self._empty
                )

    def _choose(self) -> None:
        self.chosen.emit(self.cards[self.currentRow()].value)
