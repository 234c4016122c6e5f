"""Keeps the cursors of a listing and of its sources in step, and gives linked lines one colour."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from heddle.analysis.intermediates.listing import Origin
from heddle.ui.editor.tabs import EditorTabs
from heddle.ui.inspector.text import ListingView, tint_of


class SourceLinks(QObject):
    """A source changed since the build is `outdated`: its lines may have moved, so it has no links."""

    changed = Signal()

    def __init__(self, view: ListingView, tabs: EditorTabs) -> None:
        super().__init__(view)
        self._view, self._tabs = view, tabs
        self.outdated: set[str] = set()
        self._active = self._following = False
        view.origin_picked.connect(self._show_source)
        view.origin_activated.connect(self._go_to_source)
        tabs.status_changed.connect(self._follow_source)
        tabs.count_changed.connect(self._paint_sources)
        tabs.edited.connect(self._edited)

    def renew(self, changed_on_disk: set[str], *, reveal: bool) -> None:
        """For a new listing."""
        unsaved = {str(each.path) for each in self._tabs.editors() if each.document().isModified()}
        self.outdated = (changed_on_disk | unsaved) & set(self._view.listing.sources)
        self._choose(self._source_cursor(), reveal=reveal)

    def set_active(self, active: bool) -> None:
        self._active = active
        self._paint_sources()

    def _source_cursor(self) -> Origin | None:
        editor = self._tabs.current_editor()
        if editor is None or not self._linked(str(editor.path)):
            return None
        return Origin(str(editor.path), editor.textCursor().blockNumber() + 1)

    def _linked(self, file: str) -> bool:
        return file in self._view.listing.sources and file not in self.outdated

    def _follow_source(self) -> None:
        if self._active and not self._following and (origin := self._source_cursor()) != self._view.chosen:
            self._choose(origin, reveal=True)

    def _choose(self, origin: Origin | None, *, reveal: bool) -> None:
        self._view.choose(origin, reveal=reveal)
        self._paint_sources()
        self.changed.emit()

    def _show_source(self, origin: Origin) -> None:
        if self._linked(origin.file):
            focused = QApplication.focusWidget() or self._view  # may be the field that searches the listing
            self._go_to_source(origin)
            focused.setFocus()

    def _go_to_source(self, origin: Origin) -> None:
        self._following = True
        self._tabs.open_file(Path(origin.file), origin.line)
        self._following = False
        self._choose(origin, reveal=False)

    def _edited(self, path: Path) -> None:
        if self._linked(str(path)):
            self.outdated.add(str(path))
            self._choose(None, reveal=False)

    def _paint_sources(self) -> None:
        for editor in self._tabs.editors():
            linked = self._active and self._linked(file := str(editor.path))
            if linked or editor.line_tint:
                editor.line_tint = partial(self._tint, file) if linked else None
                editor.viewport().update()

    def _tint(self, file: str, row: int) -> QColor | None:
        origin = Origin(file, row + 1)
        return tint_of(origin, self._view.chosen) if origin in self._view.listing.rows_from else None
