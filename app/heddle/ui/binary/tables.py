"""The rows of the pane's two tables. A vendor's library holds thousands of each."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QFrame, QTableView

from heddle.ui.markup import plain_tooltip

Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_NUMBERS = ("Bytes", "Kernels")
_MEASURED_ROWS = 20


class _Rows(QAbstractTableModel):
    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__()
        self.headings = headings
        self.rows: Sequence[Sequence[str]] = []

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.headings)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.rows[index.row()][index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(self.rows[index.row()][index.column()][:2000])
        return self._alignment(index.column()) if role == Qt.ItemDataRole.TextAlignmentRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self.headings[section]
        return self._alignment(section) if role == Qt.ItemDataRole.TextAlignmentRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = (
            Qt.AlignmentFlag.AlignRight if self.headings[column] in _NUMBERS else Qt.AlignmentFlag.AlignLeft
        )
        return side | Qt.AlignmentFlag.AlignVCenter


class Table(QTableView):
    def __init__(self, name: str, headings: Sequence[str]) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._rows = _Rows(headings)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)

    @property
    def rows(self) -> Sequence[Sequence[str]]:
        return self._rows.rows

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """A column that is empty in every row is hidden."""
        self._rows.beginResetModel()
        self._rows.rows = rows
        self._rows.endResetModel()
        self.horizontalHeader().setStretchLastSection(False)  # or it would keep its stretched width
        for column in range(self._rows.columnCount()):
            self.setColumnHidden(column, bool(rows) and not any(row[column] for row in rows))
            self.resizeColumnToContents(column)
            self.setColumnWidth(
                column, min(self.columnWidth(column) + 12, self.fontMetrics().averageCharWidth() * 48)
            )
        self.horizontalHeader().setStretchLastSection(True)
