"""A table of names and values whose last row is always free for a new pair."""

from __future__ import annotations

from collections import Counter

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QPalette
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)


class _FreeRowHint(QStyledItemDelegate):
    def initStyleOption(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        super().initStyleOption(option, index)
        if index.column() == 0 and index.row() == index.model().rowCount() - 1:
            option.text = "Add…"
            option.features |= QStyleOptionViewItem.ViewItemFeature.HasDisplay
            option.palette.setColor(QPalette.ColorRole.Text, option.palette.placeholderText().color())


class PairsEditor(QTableWidget):
    """`changed` is emitted for the user's edits, not for `set_pairs`."""

    changed = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(1, 2, parent)
        self.setAccessibleName("Names and values")
        self.setAccessibleDescription("Type in the last row to add a pair. Delete removes a row.")
        self.setHorizontalHeaderLabels(["Name", "Value"])
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        )
        self.horizontalHeader().setHighlightSections(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setEditTriggers(self.editTriggers() | QAbstractItemView.EditTrigger.SelectedClicked)
        self.setItemDelegate(_FreeRowHint(self))
        remove = QAction("Remove Row", self)
        remove.setShortcut(QKeySequence.StandardKey.Delete)
        remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        remove.triggered.connect(self._remove_selected)
        self.addAction(remove)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.clicked.connect(self._edit_if_empty)
        self.itemChanged.connect(self._edited)

    def set_pairs(self, pairs: dict[str, str]) -> None:
        blocked = self.blockSignals(True)
        self.setRowCount(0)
        self.setRowCount(len(pairs) + 1)
        for row, pair in enumerate(pairs.items()):
            for column, text in enumerate(pair):
                self.setItem(row, column, QTableWidgetItem(text))
        self.blockSignals(blocked)

    def pairs(self) -> dict[str, str]:
        return {name: value for name, value in self._rows() if name}

    def problem(self) -> str | None:
        """What `pairs` would leave out, if anything."""
        rows = self._rows()
        if orphans := [value for name, value in rows if value and not name]:
            return f"The value '{orphans[0]}' needs a name."
        counts = Counter(name for name, _ in rows if name)
        return next((f"'{name}' is listed twice." for name, count in counts.items() if count > 1), None)

    def _rows(self) -> list[tuple[str, str]]:
        return [(self._text(row, 0).strip(), self._text(row, 1)) for row in range(self.rowCount())]

    def _text(self, row: int, column: int) -> str:
        item = self.item(row, column)
        return item.text() if item else ""

    def _edit_if_empty(self, index: QModelIndex) -> None:
        if not index.data() and self.state() != QAbstractItemView.State.EditingState:
            self.edit(index)

    def _edited(self) -> None:
        if any(self._rows()[-1]):
            self.insertRow(self.rowCount())
        self.changed.emit()

    def _remove_selected(self) -> None:
        rows = {index.row() for index in self.selectedIndexes()} - {self.rowCount() - 1}
        for row in sorted(rows, reverse=True):
            self.removeRow(row)
        if rows:
            self.changed.emit()
