"""Light and dark colours. Widgets that paint call `current()` and repaint on `notifier.changed`."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from heddle.storage import resource


@dataclass(frozen=True)
class Theme:
    name: str
    colors: dict[str, str]
    syntax: dict[str, str]

    def color(self, role: str) -> QColor:
        return QColor(self.colors[role])


class _Notifier(QObject):
    changed = Signal()
    theme_name = "light"


notifier = _Notifier()

_PALETTE_ROLES = {
    "window": ("Window", "Button"),
    "base": ("Base", "ToolTipBase"),
    "alternate": ("AlternateBase", "Light"),
    "border": ("Mid", "Dark", "Midlight"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText", "HighlightedText"),
    "muted": ("PlaceholderText",),
    "accent": ("Link", "Accent"),
    "selection": ("Highlight",),
}


@cache
def load(name: str) -> Theme:
    return Theme(name, **tomllib.loads(resource("themes", f"{name}.toml").read_text("utf-8")))


def current() -> Theme:
    return load(notifier.theme_name)


def apply(name: str) -> None:
    theme = load(name)
    palette = QPalette(theme.color("window"))
    for color, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], theme.color(color))
    for role in ("WindowText", "Text", "ButtonText"):
        palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[role], theme.color("muted"))
    notifier.theme_name = name
    QApplication.setPalette(palette)
    notifier.changed.emit()


def monospace() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    return font
