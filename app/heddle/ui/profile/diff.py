"""What differs between two sessions. A double-click or Enter opens the new source at that line."""

from __future__ import annotations

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QSyntaxHighlighter
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from heddle.ui import theme

_SAME = "The sources, options, values and device are the same."
_MOST_LINES, _LONGEST_LINE = 1000, 500
_NEW_FILE = "+++ new "
_ROLES = {_NEW_FILE: "muted", "--- old ": "muted", "+": "success", "-": "error", "@@": "accent"}
_HUNK = re.compile(r"@@ \S+ \+(\d+)")


class _Colours(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        if role := next((role for start, role in _ROLES.items() if text.startswith(start)), None):
            self.setFormat(0, self.currentBlock().length(), theme.current().color(role))


class DiffView(QPlainTextEdit):
    line_activated = Signal(str, int)

    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setAccessibleName("Differences in source and options")
        self.setFont(theme.monospace())
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self._colours = _Colours(self.document())
        theme.notifier.changed.connect(self._colours.rehighlight)

    def show_diff(self, diff: str | None) -> None:
        lines = (diff or "").splitlines()
        if (left_out := len(lines) - _MOST_LINES) > 0:
            lines[_MOST_LINES:] = [f"… and {left_out:,} more lines, which heddle sessions --compare prints."]
        self.setPlaceholderText("What differs appears here." if diff is None else _SAME)
        self.setPlainText("\n".join(line[:_LONGEST_LINE] for line in lines))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        super().mouseDoubleClickEvent(event)
        self._activate()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate()
        else:
            super().keyPressEvent(event)

    def _activate(self) -> None:
        *above, chosen = self.toPlainText().split("\n")[: self.textCursor().blockNumber() + 1]
        file, number = "", 0
        for line in above:
            if line.startswith(_NEW_FILE):
                file = line.removeprefix(_NEW_FILE)
            elif hunk := _HUNK.match(line):
                number = int(hunk[1])
            elif not line.startswith("-"):
                number += 1
        if hunk := _HUNK.match(chosen):
            number = int(hunk[1])
        is_setting = file.startswith("(")
        if file and not is_setting and not chosen.startswith((_NEW_FILE, "--- old ")):
            self.line_activated.emit(file, max(number, 1))
