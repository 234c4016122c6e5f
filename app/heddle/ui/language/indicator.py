"""The word in the status bar that says whether the current file is being checked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QToolButton

from heddle.toolchains.toolchain import MissingToolchain
from heddle.ui.markup import plain_tooltip

if TYPE_CHECKING:
    from heddle.ui.language.session import Session
    from heddle.ui.window.main_window import MainWindow


class Indicator(QToolButton):
    def __init__(self, window: MainWindow, session: Session) -> None:
        super().__init__(autoRaise=True)
        self._window, self._session = window, session
        self.reason = ""
        self.setAccessibleName("Checking as you type")
        self.setFixedHeight(window.status.problems.height())
        window.status.addPermanentWidget(self)
        self.hide()
        session.changed.connect(self._refresh)
        self.clicked.connect(self._explain)

    def _refresh(self) -> None:
        session = self._session
        document = session.document(self._window.editor.current_editor())
        self.setVisible(document is not None)
        if document is None:
            return
        if session.problem:
            text, self.reason = "No clangd", session.problem.message
        elif why := document.problem or (document.review and document.review.unchecked):
            text, self.reason = "Not checked", f"This file's errors are left to the build. {why}"
        elif document.review is None:
            text, self.reason = "Reading…", "clangd is reading this file and its headers."
        else:
            text, self.reason = "clangd", "clangd checks this file as you type."
        self.setText(text)
        self.setToolTip(plain_tooltip(self.reason))

    def _explain(self) -> None:
        problem, window = self._session.problem, self._window
        if isinstance(problem, MissingToolchain):
            dialog = window.toolchains.open_dialog(problem.install)
            dialog.changed.connect(self._session.restart)
        else:
            window.notices.say(self.reason, {"Try Again": self._session.restart} if problem else None)
