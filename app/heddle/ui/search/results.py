"""The matches under their files. With a replacement, this is the preview, and rows can be unticked."""

from __future__ import annotations

import os
from pathlib import Path

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from heddle.ui import theme
from heddle.workspace.files.replacing import by_file
from heddle.workspace.files.searching import Match

_Index = QModelIndex | QPersistentModelIndex
_Role, _State = Qt.ItemDataRole, Qt.CheckState
_NO_PARENT = QModelIndex()
_BEFORE, _LONGEST = 60, 200  # characters of a long line that are shown


def _shown(text: str) -> str:
    return text[:_LONGEST].replace("\t", " ").replace("\n", "↵")


def _pieces(match: Match) -> tuple[str, str, str, str]:
    """What comes before the match, the match, its replacement and what comes after."""
    start = max(0, match.start - _BEFORE)
    before = "…" * bool(start) + match.text[start : match.start].lstrip()
    old, after = match.text[match.start : match.end], match.text[match.end : match.end + _LONGEST]
    return _shown(before), _shown(old), _shown(match.replacement or ""), _shown(after)


class Results(QAbstractListModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.rows: list[Path | Match] = []
        self.files: dict[Path, list[Match]] = {}
        self._unticked: set[int] = set()
        self._root = Path()

    def show(self, root: Path, matches: list[Match]) -> None:
        self.beginResetModel()
        self._root, self.files, self._unticked = root, by_file(matches), set()
        self.rows = []
        for path, found in self.files.items():
            self.rows += [path, *found]
        self.endResetModel()

    def ticked(self) -> list[Match]:
        return [row for n, row in enumerate(self.rows) if isinstance(row, Match) and n not in self._unticked]

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def flags(self, index: _Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        row = self.rows[index.row()]
        if role == _Role.AccessibleTextRole:
            if isinstance(row, Path):
                return f"{os.path.relpath(row, self._root)} ({len(self.files[row]):,})"
            before, old, _, after = _pieces(row)
            return f"{row.line}: {before}{old}{after}"
        if role == _Role.CheckStateRole and next(iter(self.files.values()))[0].replacement is not None:
            covered = self._covered(index.row())
            left_out = len(self._unticked.intersection(covered))
            return {0: _State.Checked, len(covered): _State.Unchecked}.get(left_out, _State.PartiallyChecked)
        return None

    def setData(self, index: _Index, value: object, role: int = _Role.EditRole) -> bool:
        ticking = _State(value) == _State.Checked
        (self._unticked.difference_update if ticking else self._unticked.update)(self._covered(index.row()))
        self.dataChanged.emit(self.index(0), self.index(len(self.rows) - 1))
        return True

    def _covered(self, number: int) -> range:
        row = self.rows[number]
        if isinstance(row, Path):
            return range(number + 1, number + 1 + len(self.files[row]))
        return range(number, number + 1)


class RowPainter(QStyledItemDelegate):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._results = results

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        super().paint(painter, option, index)
        row, colors, style = self._results.rows[index.row()], theme.current(), option.widget.style()
        self.initStyleOption(option, index)
        area = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, option.widget)
        area.setLeft(area.left() + 4)
        painter.save()
        painter.setClipRect(area)
        font = option.font if isinstance(row, Path) else theme.monospace()
        font.setPointSizeF(option.font.pointSizeF())

        def write(
            text: str, role: str = "text", ground: QColor | None = None, *, struck: bool = False
        ) -> None:
            font.setStrikeOut(struck)
            box = QRect(area.left(), area.top(), QFontMetrics(font).horizontalAdvance(text), area.height())
            if ground:
                painter.fillRect(box.adjusted(0, 1, 0, -1), ground)
            painter.setFont(font)
            painter.setPen(colors.color(role))
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
            area.setLeft(box.left() + box.width())

        if isinstance(row, Path):
            font.setBold(True)
            write(index.data(_Role.AccessibleTextRole))
        else:
            before, old, new, after = _pieces(row)
            write(f"{row.line:>5}  ", "muted")
            write(before)
            if option.checkState == _State.Checked:
                write(old, "error", struck=True)
                write(new, ground=colors.color("match"))
            else:
                write(old, ground=colors.color("match"))
            write(after)
        painter.restore()
