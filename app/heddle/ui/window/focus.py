"""The Edit menu acts on whatever has the focus."""

from __future__ import annotations

from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QApplication


def perform(method: str) -> None:
    """Call it on the focused widget, or on the nearest around it that has it or keeps an `undo_stack`."""
    widget = QApplication.focusWidget()
    while widget is not None:
        stack = getattr(widget, "undo_stack", None)
        for owner in (widget, stack if isinstance(stack, QUndoStack) else None):
            if callable(call := getattr(owner, method, None)):
                call()
                return
        widget = widget.parentWidget()
