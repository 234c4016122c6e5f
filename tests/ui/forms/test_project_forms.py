import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit

from heddle.project.document import ProjectDocument
from heddle.project.templates import create_project, template_models
from heddle.ui.forms.configuration import ConfigurationDialog
from heddle.ui.forms.new_project import NewProjectDialog
from heddle.ui.forms.pairs import PairsEditor
from heddle.ui.forms.target import TargetDialog


@pytest.fixture
def document(tmp_path):
    return ProjectDocument.open(create_project(tmp_path, example="library"))


def shown(qtbot, widget):
    qtbot.addWidget(widget)
    with qtbot.waitExposed(widget):
        widget.show()
    return widget


def click(qtbot, button):
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def retype(qtbot, edit, text):
    edit.selectAll()
    qtbot.keyClicks(edit, text)


def fill_cell(qtbot, table, row, column, text):
    centre = table.visualRect(table.model().index(row, column)).center()
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    editor = next(edit for edit in table.findChildren(QLineEdit) if edit.isVisible())
    qtbot.keyClicks(editor, text)
    qtbot.keyClick(editor, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: table.model().index(row, column).data() == text)


def test_a_new_project_waits_for_a_free_folder(qtbot, tmp_path):
    create_project(tmp_path / "saxpy")
    dialog = shown(qtbot, NewProjectDialog())
    for _ in template_models():  # the starters come before the first example
        qtbot.keyClick(dialog.origin_list, Qt.Key.Key_Down)
    retype(qtbot, dialog.location_edit, str(tmp_path))
    retype(qtbot, dialog.name_edit, "saxpy")
    click(qtbot, dialog.ok_button)
    assert dialog.isVisible() and "already has heddle.toml" in dialog.error_label.text()
    retype(qtbot, dialog.name_edit, "mine")
    click(qtbot, dialog.ok_button)
    assert dialog.created == tmp_path / "mine"
    assert (dialog.created / "saxpy.cl").is_file()


def test_a_new_target_with_a_new_file_a_library_and_a_define(qtbot, document):
    dialog = shown(qtbot, TargetDialog(document, None))
    qtbot.keyClicks(dialog.name_edit, "extra")
    click(qtbot, dialog.sources.new_button)
    dialog.libraries.item(0).setCheckState(Qt.CheckState.Checked)
    fill_cell(qtbot, dialog.defines, 0, 0, "2N")
    fill_cell(qtbot, dialog.defines, 0, 1, "8")
    click(qtbot, dialog.ok_button)
    assert dialog.isVisible() and "cannot name a macro" in dialog.error_label.text()
    assert not (document.root / "extra.cl").exists()
    dialog.defines.item(0, 0).setText("N")
    click(qtbot, dialog.ok_button)
    target = ProjectDocument.open(document.root).project.targets[dialog.saved_name]
    assert (target.sources, target.libraries, target.defines) == (["extra.cl"], ["activations"], {"N": 8})
    assert (document.root / "extra.cl").is_file()


def test_renaming_follows_references_and_keeps_an_outside_edit(qtbot, document):
    dialog = shown(qtbot, TargetDialog(document, "layer"))
    text = document.file.read_text().replace('["layer.cl"]', '["layer.cl", "more.cl"]')
    document.file.write_text(text)
    retype(qtbot, dialog.name_edit, "activations")
    click(qtbot, dialog.ok_button)
    assert "already a target" in dialog.error_label.text()
    retype(qtbot, dialog.name_edit, "net")
    click(qtbot, dialog.ok_button)
    assert document.file.read_text() == text.replace("targets.layer", "targets.net").replace(
        '"layer"', '"net"'
    )


def test_an_existing_source_is_added_by_its_relative_path(qtbot, document):
    dialog = shown(qtbot, TargetDialog(document, "layer"))
    click(qtbot, dialog.sources.add_button)
    chooser = dialog.findChild(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText("activations.cl")
    chooser.accept()
    assert dialog.sources.paths() == ["layer.cl", "activations.cl"]


def test_a_renamed_configuration_keeps_its_options(qtbot, document):
    settings = {"options": {"compile": ["-w"]}, "defines": {"TEXT": "1"}}
    document.edit({("targets", "layer", "configurations", "quiet"): settings})
    text = document.file.read_text()
    dialog = shown(qtbot, ConfigurationDialog(document, "layer", "quiet"))
    retype(qtbot, dialog.name_edit, "silent")
    click(qtbot, dialog.ok_button)
    assert dialog.saved_name == "silent"
    assert document.file.read_text() == text.replace("quiet", "silent")


def test_pairs_grow_shrink_and_report_doubles(qtbot):
    table = shown(qtbot, PairsEditor())
    with qtbot.assertNotEmitted(table.changed):
        table.set_pairs({"A": "1"})
    with qtbot.waitSignal(table.changed):
        fill_cell(qtbot, table, 1, 0, "A")
    assert table.problem() == "'A' is listed twice."
    table.setCurrentCell(1, 0)
    table.actions()[0].trigger()
    assert (table.pairs(), table.problem(), table.rowCount()) == ({"A": "1"}, None, 2)


def test_host_flags_are_for_offline_opencl(qtbot, document):
    name = next(iter(document.project.targets))
    dialog = shown(qtbot, TargetDialog(document, name))
    assert not dialog.host_flags.isVisible()
    retype(qtbot, dialog.offload.edit, "spirv64")
    assert dialog.host_flags.isVisible()
    retype(qtbot, dialog.host_flags, "-O2 '-DNAME=a b")
    retype(qtbot, dialog.host_link_flags, "-lm")
    dialog.accept()
    assert "Host flags: no closing quotation" in dialog.error_label.text()
    qtbot.keyClicks(dialog.host_flags, "'")
    dialog.accept()
    target = document.project.targets[name]
    assert (target.host_flags, target.host_link_flags) == (["-O2", "-DNAME=a b"], ["-lm"])
