"""The form for a named configuration. Its options are set in the option panel."""

from __future__ import annotations

from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from heddle.project.changes import save_configuration
from heddle.project.document import ProjectDocument
from heddle.project.model import Configuration
from heddle.ui.forms.defines import DefinesEditor
from heddle.ui.forms.dialog import FormDialog


class ConfigurationDialog(FormDialog):
    def __init__(
        self, document: ProjectDocument, target: str, name: str | None, parent: QWidget | None = None
    ) -> None:
        super().__init__(f"{'New' if name is None else 'Edit'} Configuration of {target}", parent)
        self._document = document
        self._target = target
        self._name = name
        self.saved_name: str | None = None
        shown = document.project.targets[target].configurations.get(name or "", Configuration())

        self.name_edit = QLineEdit(name or "")
        self.defines = DefinesEditor(shown.defines)
        note = QLabel("These are added over the target's defines. Set the options in the Options panel.")
        note.setWordWrap(True)
        self.add_row("&Name", self.name_edit)
        self.add_row("&Defines", self.defines)
        self.form.addRow("", note)
        self.name_edit.setFocus()
        self.resize(460, 320)

    def save(self) -> None:
        name = self.name_edit.text().strip()
        save_configuration(self._document, self._target, self._name, name, self.defines.defines())
        self.saved_name = name
