"""The option panel: edits one scope's flags and shows what each phase will get."""

from __future__ import annotations

import shlex
from functools import partial

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QPalette, QUndoStack
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QSizePolicy,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from heddle.options import Chosen, DeviceTraits, OptionError, OptionTable, merge, parse_flags, phase_flags
from heddle.options.editing import Selection
from heddle.ui import theme
from heddle.ui.options.controls import LinesControl
from heddle.ui.options.history import History
from heddle.ui.options.rows import Device, OptionRow
from heddle.ui.options.texts import FlagsText, HelpText
from heddle.ui.options.tree import OptionTree

_Key = QKeySequence.StandardKey


class OptionsPanel(QWidget):
    changed = Signal(object)
    """The user changed the flags, by an edit, undo or redo. Carries the new Chosen."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName("Option panel")
        self._table: OptionTable | None = None
        self._selection: Selection | None = None
        self._scope = ""
        self._base: Chosen = {}
        self._fixed: Chosen = {}
        self._phases: dict[str, list[str]] = {}
        self._device = Device("", None)
        self._history = History(self)
        self._create_widgets()
        self._lay_out()
        self._history.moved.connect(self._moved)
        theme.notifier.changed.connect(self._restyle)
        self._restyle()
        self._refresh()

    @property
    def undo_stack(self) -> QUndoStack:
        """The history of the scope in view."""
        return self._history.stack

    def show_options(
        self,
        table: OptionTable | None,
        chosen: Chosen,
        *,
        scope: str,
        base: Chosen | None = None,
        fixed: Chosen | None = None,
    ) -> None:
        """`base` shows as set but cannot be removed; `fixed` is added to the flags in any case."""
        if scope != self._scope:
            self.tree.discard_typing()
            self._show_error("")
        self._scope, self._base, self._fixed = scope, base or {}, fixed or {}
        self._table = table and table.with_nodes([*self._base, *chosen])
        self._history.follow(f"{table.title}/{scope}" if table else "", chosen if table else {})
        self._refresh()

    def set_device(self, name: str, traits: DeviceTraits | None) -> None:
        self._device = Device(name, traits)
        self._refresh()

    def add_footnote(self, note: QWidget) -> None:
        """Beneath the flags."""
        self._column.addWidget(note)

    def clear_history(self) -> None:
        """For when another project opens, whose scopes may have the same names."""
        self._history.clear()

    def paste_flags(self, text: str) -> bool:
        """Set the options in a flag string over those chosen, as one step. False if it was refused."""
        if self._selection is None:
            return False
        table, chosen = self._selection.table, self._history.chosen
        try:
            merged = merge(table, chosen, parse_flags(table, text))
        except OptionError as error:
            self._show_error(error.message)
            return False
        self._show_error("")
        as_written = merge(table, chosen, {})
        kept = {node: flags for node, flags in chosen.items() if merged.get(node) == as_written.get(node)}
        self._history.edit("paste flags", merged | kept)
        return True

    def event(self, event: QEvent) -> bool:
        # While the focus is in here, these keys belong to the options rather than to the editor.
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and any(map(event.matches, (_Key.Undo, _Key.Redo, _Key.Paste, _Key.Find)))
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(_Key.Undo):
            self.undo_stack.undo()
        elif event.matches(_Key.Redo):
            self.undo_stack.redo()
        elif event.matches(_Key.Paste):
            self.paste_flags(QApplication.clipboard().text())
        elif event.matches(_Key.Find):
            self.search.setFocus(Qt.FocusReason.ShortcutFocusReason)
        elif event.key() == Qt.Key.Key_Escape and self.paste_button.isChecked():
            self.paste_button.setChecked(False)
        elif event.key() == Qt.Key.Key_Escape and self.search.text():
            self.search.clear()
        elif event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Return) and self.search.hasFocus():
            self.tree.setFocus()
        else:
            super().keyPressEvent(event)

    def _create_widgets(self) -> None:
        self.scope_label = _label()
        self.scope_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.undo_button = _history_button("Undo", self._history.group.createUndoAction(self))
        self.redo_button = _history_button("Redo", self._history.group.createRedoAction(self))
        self.search = QLineEdit(placeholderText="Search options", clearButtonEnabled=True)
        self.search.setAccessibleName("Search options")
        self.paste_button = _button("Paste…", "Paste flags from a command line")
        self.paste_button.setCheckable(True)
        self.copy_button = _button("Copy", "Copy the flags of a phase")
        self.copy_menu = QMenu(self.copy_button)
        self.copy_button.setMenu(self.copy_menu)
        self.copy_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.paste_field = QLineEdit(placeholderText="Paste flags here, then press Enter")
        self.paste_field.setAccessibleName("Flags to paste")
        self.paste_field.hide()
        self.error_label = _label(wrap=True)
        self.error_label.hide()
        self.tree = OptionTree()
        self.help = HelpText()
        self.flags = FlagsText()
        self.cost_button = _button("What does this option cost?", "What does this option cost?")
        self.cost_button.setAutoRaise(False)
        self.cost_button.hide()  # until something can run the target
        self.empty_label = _label(wrap=True)
        self.empty_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.empty_label.setForegroundRole(QPalette.ColorRole.PlaceholderText)

        self.search.textChanged.connect(self.tree.search)
        self.paste_button.toggled.connect(self._offer_paste)
        self.paste_field.returnPressed.connect(self._paste_typed)
        self.tree.edited.connect(self._edit)
        self.tree.currentItemChanged.connect(self._show_help)
        self.setFocusProxy(self.search)

    def _lay_out(self) -> None:
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for widget in (self.tree, self.help, self.flags):
            splitter.addWidget(widget)
            splitter.setStretchFactor(splitter.count() - 1, int(widget is self.tree))
        splitter.setSizes([150, self.help.sizeHint().height(), self.flags.sizeHint().height()])
        self._content = QWidget()
        column = self._column = QVBoxLayout(self._content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addLayout(_line(self.scope_label, self.undo_button, self.redo_button))
        column.addLayout(_line(self.search, self.paste_button, self.copy_button))
        column.addWidget(self.paste_field)
        column.addWidget(self.error_label)
        column.addWidget(splitter, 1)
        column.addWidget(self.cost_button)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(4, 2, 4, 4)
        outer.addWidget(self._content)
        outer.addWidget(self.empty_label)

    def _refresh(self) -> None:
        self._selection = None
        message = f"{self._scope} has no options to set." if self._scope else ""
        if self._table:
            try:
                self._selection = Selection(self._table, self._history.chosen, self._base)
            except OptionError as error:
                message = f"{error.message}\nCorrect it in heddle.toml to see the options here."
        self.empty_label.setText(message or "Open a project or a source file to set its build options.")
        self.empty_label.setVisible(self._selection is None)
        self._content.setVisible(self._selection is not None)
        if self._selection:
            self.scope_label.setText(self._scope)
            self.tree.show_selection(self._selection, self._device)
            self._show_flags(self._selection)
            self._show_help()

    def _show_flags(self, selection: Selection) -> None:
        table = selection.table
        chosen = phase_flags(table, merge(table, selection.effective, self._fixed))
        order = list(chosen)
        first = order.index(table.phases_reached(table.default_node)[0])
        phases = {phase: chosen[phase] for phase in order[first:] + order[:first]}
        if list(phases) != list(self._phases):
            self.copy_menu.clear()
            for phase in phases:
                self.copy_menu.addAction(f"Copy {phase} flags", partial(self._copy, phase))
        self._phases = phases
        self.flags.show_flags(phases)

    def _copy(self, phase: str) -> None:
        QApplication.clipboard().setText(shlex.join(self._phases[phase]))

    def _show_help(self) -> None:
        self.help.show_help(self.tree.help(self._device))

    def _show_error(self, message: str) -> None:
        self.error_label.setText(message and f"⚠ {message[:300]}")
        self.error_label.setVisible(bool(message))

    def _edit(self, row: OptionRow, values: list[str]) -> None:
        if self._selection is None:
            return
        try:
            if row.option:
                chosen = self._selection.with_values(row.node_id, row.option, values)
            else:
                chosen = self._selection.with_unknown(row.node_id, values)
        except OptionError as error:
            self._show_error(error.message)
            return
        self._show_error("")
        verb = "remove" if not values else "change" if row.state.own else "set"
        self._history.edit(f"{verb} {row.label}", chosen)
        if isinstance(row.control, LinesControl):
            row.control.accept()

    def _moved(self) -> None:
        self._show_error("")
        self._refresh()
        self.changed.emit(self._history.chosen)

    def _offer_paste(self, offered: bool) -> None:
        self.paste_field.setVisible(offered)
        self.paste_field.clear()
        self._show_error("")
        (self.paste_field if offered else self.tree).setFocus()

    def _paste_typed(self) -> None:
        if self.paste_flags(self.paste_field.text()):
            self.paste_button.setChecked(False)

    def _restyle(self) -> None:
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, theme.current().color("error"))
        self.error_label.setPalette(palette)


def _label(*, wrap: bool = False) -> QLabel:
    return QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)


def _button(text: str, purpose: str) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setText(text)
    button.setToolTip(purpose)
    button.setAccessibleName(purpose)
    return button


def _history_button(text: str, action: QAction) -> QToolButton:
    """The button keeps its short text, while its tool tip names the step."""
    action.setIconText(text)
    button = _button(text, f"{text} an option change")
    button.setDefaultAction(action)
    action.changed.connect(lambda: action.setToolTip(action.text().replace("&", "")))
    return button


def _line(stretched: QWidget, *buttons: QWidget) -> QHBoxLayout:
    line = QHBoxLayout()
    line.setSpacing(2)
    line.addWidget(stretched, 1)
    for button in buttons:
        line.addWidget(button)
    return line
