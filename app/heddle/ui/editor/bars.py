"""The small strips around the text: a notice about the file, and go to line."""

from __future__ import annotations

import re
from collections.abc import Callable

from PySide6.QtCore import QRegularExpression, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QRegularExpressionValidator
from PySide6.QtWidgets import QHBoxLayout, QLabel, QLineEdit, QPushButton, QToolButton, QWidget

from heddle.ui import theme
from heddle.ui.editor.view.code_editor import CodeEditor
from heddle.ui.widgets import toggle_button, tool_button


def search_options() -> list[QToolButton]:
    names = {"Aa": "Match case", "Word": "Whole words only", ".*": "Regular expression"}
    return [toggle_button(text, name) for text, name in names.items()]


class NoticeBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.buttons: dict[str, QPushButton] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(10, 4, 6, 4)
        self._row.addWidget(self.label, 1)
        self.setAccessibleName("File notice")
        self.hide()

    def offer(self, message: str, choices: dict[str, Callable[[], object]]) -> None:
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self.label.setText(message)
        self.buttons = {text: QPushButton(text) for text in choices}
        for text, button in self.buttons.items():
            button.clicked.connect(lambda _checked=False, act=choices[text]: act())
            self._row.addWidget(button)
        self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.current().color("match"))


class GoToBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._editor: CodeEditor | None = None
        self.field = QLineEdit()
        self.field.setAccessibleName("Go to line")
        self.field.setValidator(QRegularExpressionValidator(QRegularExpression(r"\d{0,9}(:\d{0,9})?"), self))
        self.field.returnPressed.connect(self._go)
        close = tool_button("✕", "Close (Esc)", self.dismiss)
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 4, 6, 4)
        row.addWidget(QLabel("Go to line"))
        row.addWidget(self.field, 1)
        row.addWidget(close)
        self.hide()

    def open_for(self, editor: CodeEditor) -> None:
        self._editor = editor
        self.field.clear()
        self.field.setPlaceholderText(f"1 to {editor.blockCount()}, or line:column")
        self.show()
        self.field.setFocus()

    def dismiss(self) -> None:
        editor, self._editor = self._editor, None
        if editor:
            editor.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)

    def _go(self) -> None:
        if self._editor and (place := re.match(r"(\d+):?(\d*)", self.field.text())):
            self._editor.go_to(int(place[1]), int(place[2] or 1))
        self.dismiss()
