"""The questions that must be answered before a save or a close can go on."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

_Button = QMessageBox.StandardButton


def _box(parent: QWidget, title: str, text: str, buttons: QMessageBox.StandardButton) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.finished.connect(box.deleteLater)
    return box


def save_before_closing(parent: QWidget, names: list[str]) -> bool | None:
    """True to save, False to discard, None to stay open."""
    text = f"Save the changes to {names[0]}?"
    if len(names) > 1:
        shown = names[:12] + ["…"] * (len(names) > 12)
        text = f"Save the changes to these {len(names)} files?\n\n" + "\n".join(shown)
    box = _box(parent, "Unsaved changes", text, _Button.Save | _Button.Discard | _Button.Cancel)
    box.button(_Button.Discard).setText("Discard")
    box.setDefaultButton(_Button.Save)
    return {_Button.Save.value: True, _Button.Discard.value: False}.get(box.exec())


def confirm(parent: QWidget, title: str, text: str, action: str) -> bool:
    box = _box(parent, title, text, _Button.Save | _Button.Cancel)
    box.button(_Button.Save).setText(action)
    box.setDefaultButton(_Button.Cancel)
    return box.exec() == _Button.Save.value
