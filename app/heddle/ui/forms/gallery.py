"""The gallery of the function library."""

from __future__ import annotations

from html import escape

from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QTabWidget,
    QTextBrowser,
    QWidget,
)

from heddle.devices.info import Device
from heddle.project.document import ProjectDocument
from heddle.ui.editor.syntax.languages import language_for
from heddle.ui.editor.view.code_editor import CodeEditor
from heddle.ui.forms.dialog import FormDialog
from heddle.ui.widgets import Note, named, pack
from heddle.workspace import gallery

_WHAT_HAPPENS = (
    "The copy is yours to change. It gets a target, and a run that is checked against TOSA and can be tuned."
)


class GalleryDialog(FormDialog):
    def __init__(
        self, document: ProjectDocument, device: Device | None, parent: QWidget | None = None
    ) -> None:
        super().__init__("Function Gallery", parent)
        self._document, self._device = document, device
        self.copied: gallery.Copied | None = None

        self.function_list = named(QListWidget(), "Functions")
        self.function_list.addItems(list(gallery.OPERATORS))
        self.function_list.setSpacing(2)
        self.function_list.setFixedWidth(self.function_list.sizeHintForColumn(0) + 40)
        self.description = named(QTextBrowser(), "Description")
        self.description.document().setDocumentMargin(10)
        self.source = named(CodeEditor("", language_for(".cl")), "Source")
        self.source.set_read_only(True)
        self.source.setTabChangesFocus(True)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.description, "&Description")
        self.tabs.addTab(self.source, "&Source")
        browser = QWidget()
        pack(QHBoxLayout(browser), self.function_list, self.tabs, spacing=8)
        self.type_box, self.name_edit = QComboBox(), QLineEdit()

        self.form.addRow(browser)
        self.add_row("Input &type", self.type_box)
        self.add_row("&Name", self.name_edit)
        self.form.addRow("", Note(_WHAT_HAPPENS, wrap=True))
        self.ok_button.setText("Copy into Project")
        self.function_list.currentTextChanged.connect(self._show_function)
        self.function_list.setCurrentRow(0)
        self.function_list.setFocus()
        self.resize(920, 620)

    def save(self) -> None:
        function, name = self.function_list.currentItem().text(), self.name_edit.text().strip()
        self.copied = gallery.copy_function(
            self._document, function, name, self.type_box.currentText(), self._device
        )

    def _show_function(self, name: str) -> None:
        operator, wanted = gallery.operator_named(name), self.type_box.currentText()
        self.description.setHtml(_described(operator))
        self.source.setPlainText(gallery.whole_source(name))
        self.type_box.clear()
        self.type_box.addItems(gallery.input_types(operator))
        self.type_box.setCurrentText(wanted)
        if not self.name_edit.isModified():
            self.name_edit.setText(gallery.free_name(self._document, name))


def _described(operator: gallery.Operator) -> str:
    rows = []
    for heading, facts in gallery.facts(operator).items():
        rows.append(f'<tr><th colspan="2" align="left" style="padding-top: 8px">{heading}</th></tr>')
        rows += [
            f'<tr><td style="padding-right: 16px">{escape(name)}</td><td>{escape(text)}</td></tr>'
            for name, text in facts.items()
        ]
    return f"<h3>{escape(operator.name)}</h3>{escape(operator.summary)}<table>{''.join(rows)}</table>"
