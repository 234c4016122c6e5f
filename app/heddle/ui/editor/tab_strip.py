"""The tab widget that holds the pages, and the titles on its tabs."""

from __future__ import annotations

from collections import Counter
from typing import cast

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QTabBar, QTabWidget

from heddle.ui import theme
from heddle.ui.editor.twin import Tab, page_of
from heddle.ui.markup import plain_tooltip
from heddle.ui.widgets import tool_button


class TabStrip(QTabWidget):
    def __init__(self) -> None:
        super().__init__()
        self.active = True
        self.setDocumentMode(True)
        self.setMovable(True)
        self.setAccessibleName("Open files")
        self.tabBar().setAccessibleName("Open files")
        self.tabBar().installEventFilter(self)
        theme.notifier.changed.connect(self.retitle)

    def tabs(self) -> list[Tab]:
        return [cast(Tab, self.widget(index)) for index in range(self.count())]

    def current_tab(self) -> Tab | None:
        return cast(Tab | None, self.currentWidget())

    def add_tab(self, tab: Tab, index: int = -1) -> None:
        # The style's own close button is a red box that ignores the theme.
        close = tool_button("✕", "Close", tab.request_close)
        close.setFixedSize(18, 18)
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabBar().setTabButton(self.insertTab(index, tab, ""), QTabBar.ButtonPosition.RightSide, close)
        self.retitle()

    def step(self, distance: int) -> None:
        if self.count():
            self.setCurrentIndex((self.currentIndex() + distance) % self.count())
            self.tabs()[self.currentIndex()].setFocus()

    def retitle(self) -> None:
        pages = [page_of(tab) for tab in self.tabs()]
        uses = Counter(page.title for page in pages)
        for index, page in enumerate(pages):
            title = page.title
            if page.file and uses[title] > 1:
                title = f"{page.file.path.parent.name}/{title}"
            self.setTabText(index, title.replace("&", "&&") + (" •" if page.modified else ""))
            self.tabBar().setTabTextColor(index, QColor() if self.active else theme.current().color("muted"))
            self.setTabToolTip(index, plain_tooltip(str(page.file.path) if page.file else title))
            self.tabBar().setAccessibleTabName(index, title + (", unsaved" if page.modified else ""))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        released = event.type() == QEvent.Type.MouseButtonRelease
        if released and isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.MiddleButton:
            if (index := self.tabBar().tabAt(event.position().toPoint())) >= 0:
                self.tabs()[index].request_close()
            return True
        return super().eventFilter(watched, event)
