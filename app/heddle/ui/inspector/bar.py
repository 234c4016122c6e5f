"""The inspector's controls: which file, against which configuration, and how much of it."""

from __future__ import annotations

from collections import Counter

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSizePolicy, QWidget

from heddle.analysis.intermediates.catalog import Intermediate
from heddle.ui.inspector.session import Wish
from heddle.ui.markup import plain_tooltip
from heddle.ui.widgets import toggle_button


def _box(name: str, characters: int) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.setMinimumContentsLength(characters)
    box.setMaxVisibleItems(24)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


class InspectorBar(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files, self.compare = _box("Intermediate to show", 12), _box("Configuration to compare with", 11)
        self.files.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.files.setPlaceholderText("Nothing has been built")
        self.files.view().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.whole = toggle_button("All", "Show debug information and system headers too")
        self.kernels = toggle_button("Registers", "Registers, spills and memory per kernel")
        row = QHBoxLayout(self)
        row.setContentsMargins(4, 3, 2, 3)
        row.setSpacing(3)
        for box in (self.files, self.compare):
            box.activated.connect(self.changed)
            row.addWidget(box)
        for button in (self.whole, self.kernels):
            button.clicked.connect(self.changed)
            row.addWidget(button)

    def wish(self) -> Wish:
        file = self.files.currentData() or ""
        return Wish(file, self.whole.isChecked(), self.compare.currentData(), self.kernels.isChecked())

    def show_wish(self, wish: Wish, configurations: list[str]) -> None:
        """`configurations` are those to compare with."""
        _fill(self.compare, [("No diff", None), *((f"Diff from {name}", name) for name in configurations)])
        self.compare.setCurrentIndex(max(self.compare.findData(wish.compare), 0))
        self.whole.setChecked(wish.whole)
        self.kernels.setChecked(wish.kernels)

    def show_files(self, items: list[Intermediate], current: Intermediate | None) -> None:
        uses = Counter(each.path.name for each in items)
        labels = [
            each.path.name if uses[each.path.name] == 1 else "/".join(each.path.parts[-2:]) for each in items
        ]
        _fill(
            self.files,
            [
                (f"{label}  ·  {each.kind.title}", each.name)
                for label, each in zip(labels, items, strict=True)
            ],
        )
        self.files.setCurrentIndex(self.files.findData(current.name) if current else -1)
        self.files.setToolTip(plain_tooltip(str(current.path)) if current else "")
        self.setEnabled(bool(items))


def _fill(box: QComboBox, entries: list[tuple[str, str | None]]) -> None:
    if [(box.itemText(index), box.itemData(index)) for index in range(box.count())] != entries:
        box.clear()
        for text, value in entries:
            box.addItem(text, value)
        longest = max((text for text, _ in entries), key=len, default="")
        box.view().setMinimumWidth(min(box.fontMetrics().horizontalAdvance(longest) + 48, 900))
