"""The frame that every form shares: fields, an inline error, OK and Cancel."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPalette
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLabel, QVBoxLayout, QWidget

from heddle.errors import HeddleError
from heddle.ui import theme


class FormDialog(QDialog):
    """Subclasses fill `form` and write `save`. If that raises, the dialog stays open and says why."""

    def __init__(self, title: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.form = QFormLayout()
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.error_label = QLabel()
        self.error_label.setTextFormat(Qt.TextFormat.PlainText)
        self.error_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.error_label.setWordWrap(True)
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        self.ok_button = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        for button in self.buttons.buttons():
            button.setIcon(QIcon())
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addLayout(self.form, 1)
        layout.addWidget(self.error_label)
        layout.addWidget(self.buttons)
        self.error_label.hide()
        self._colour_error()
        theme.notifier.changed.connect(self._colour_error)

    def add_row(self, label: str, field: QWidget) -> None:
        field.setAccessibleName(label.replace("&", ""))
        if proxy := field.focusProxy():
            field.setFocusPolicy(proxy.focusPolicy())  # or the label's Alt key would do nothing
        self.form.addRow(f"{label}:", field)

    def save(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        self.ok_button.setFocus()  # commits a cell that is still being edited
        try:
            self.save()
        except HeddleError as error:
            self.error_label.setText(f"Error: {error}")
            self.error_label.show()
        else:
            super().accept()

    def _colour_error(self) -> None:
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, theme.current().color("error"))
        self.error_label.setPalette(palette)
