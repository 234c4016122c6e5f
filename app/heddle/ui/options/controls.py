"""A control for each kind of option that takes a value."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QSpinBox, QVBoxLayout, QWidget

from heddle.options.table import Option

UNSET = "default"


class Control(QWidget):
    edited = Signal(list)
    """The values that the node should now hold; none to unset the option."""
    focused = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(1)

    def show_values(self, own: list[str], inherited: list[str]) -> None:
        raise NotImplementedError

    def show_unsupported(self, values: set[str]) -> None:
        """Mark values that the device cannot take, where the control lists them."""

    def _add(self, field: QWidget, position: int = -1) -> None:
        field.setAccessibleName(self._name)
        field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        field.installEventFilter(self)
        self._column.insertWidget(position, field)
        field.show()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusIn:
            self.focused.emit()
        elif event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()  # scrolling the tree past a control must not change it
            return True
        return False


class ChoiceControl(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option.title)
        self._values = option.values
        self._box = QComboBox()
        self._box.addItems([UNSET, *self._values])
        self._box.currentIndexChanged.connect(self._picked)
        self._add(self._box)
        self.setFocusProxy(self._box)

    def show_values(self, own: list[str], inherited: list[str]) -> None:
        with QSignalBlocker(self._box):
            self._box.setItemText(0, f"{inherited[-1]} (inherited)" if inherited else UNSET)
            self._box.setCurrentIndex(self._values.index(own[-1]) + 1 if own else 0)

    def show_unsupported(self, values: set[str]) -> None:
        for index, value in enumerate(self._values, 1):
            self._box.setItemText(index, f"{value} ⚠" if value in values else value)
            spoken = f"{value}, unsupported" if value in values else value
            self._box.setItemData(index, spoken, Qt.ItemDataRole.AccessibleTextRole)

    def _picked(self, index: int) -> None:
        self.edited.emit([self._values[index - 1]] if index else [])


class IntegerControl(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option.title)
        self._box = QSpinBox()
        self._box.setRange(option.range[0] - 1, option.range[1])  # one below the least stands for unset
        self._box.setKeyboardTracking(False)
        self._box.valueChanged.connect(self._changed)
        self._add(self._box)
        self.setFocusProxy(self._box)

    def show_values(self, own: list[str], inherited: list[str]) -> None:
        unset = f"{inherited[-1]} (inherited)" if inherited else UNSET
        value = int(own[-1]) if own else self._box.minimum()
        with QSignalBlocker(self._box):
            if (unset, value) != (self._box.specialValueText(), self._box.value()):
                self._box.setSpecialValueText(unset)
                self._box.setValue(value)

    def _changed(self, value: int) -> None:
        self.edited.emit([] if value == self._box.minimum() else [str(value)])


class LinesControl(Control):
    """A line for each value and, where there may be several, a blank one for the next."""

    def __init__(self, name: str, example: str, *, repeats: bool) -> None:
        super().__init__(name)
        self._repeats = repeats
        self._example = example
        self._shown: list[str] = []
        self._inherited: list[QLineEdit] = []
        self._lines: list[QLineEdit] = []
        self._last = self._editable_line(-1)
        self._last.setPlaceholderText("Add…")
        self._last.setToolTip(example and f"For example: {example}")
        self.setFocusProxy(self._last)

    def show_values(self, own: list[str], inherited: list[str]) -> None:
        if not self._repeats:
            self._last.setPlaceholderText(f"{inherited[-1]} (inherited)" if inherited else self._example)
            if own != self._shown:
                self._last.setText(own[-1] if own else "")
        else:
            self._fill(self._inherited, [f"{value} (inherited)" for value in inherited], editable=False)
            if own != self._shown:
                self._fill(self._lines, own, editable=True)
        self._shown = own

    def accept(self) -> None:
        """What was typed has been taken: show it in its stored form."""
        if self._repeats:
            self._last.clear()
            self._fill(self._lines, self._shown, editable=True)

    def discard(self) -> None:
        self.accept()
        if not self._repeats:
            self._last.setText(self._shown[-1] if self._shown else "")

    def _fill(self, lines: list[QLineEdit], values: list[str], *, editable: bool) -> None:
        while len(lines) > len(values):
            line = lines.pop()
            line.blockSignals(True)
            if line.hasFocus():
                self._last.setFocus()
            self._column.removeWidget(line)
            line.hide()
            line.deleteLater()
        while len(lines) < len(values):
            if editable:
                line = self._editable_line(self._column.count() - 1)
                # Puts the new line just before the blank one, rather than at the end of the window.
                QWidget.setTabOrder(self._last, line)
                QWidget.setTabOrder(line, self._last)
            else:
                line = QLineEdit()
                line.setEnabled(False)
                self._add(line, len(lines))
            lines.append(line)
        for line, value in zip(lines, values, strict=True):
            if line.text() != value:
                line.setText(value)
                line.setCursorPosition(0)

    def _editable_line(self, position: int) -> QLineEdit:
        line = QLineEdit()
        line.editingFinished.connect(self._finished)
        self._add(line, position)
        return line

    def _finished(self) -> None:
        values = [text for line in (*self._lines, self._last) if (text := line.text().strip())]
        if values != self._shown:
            self.edited.emit(values)


def control_for(option: Option | None) -> Control | None:
    """None for a switch, whose row is its check box. The option None stands for unknown flags."""
    if option is None:
        return LinesControl("Other flags", "", repeats=True)
    if option.kind == "switch":
        return None
    if option.kind == "choice":
        return ChoiceControl(option)
    if option.kind == "integer":
        return IntegerControl(option)
    return LinesControl(option.title, option.example, repeats=option.repeats)
