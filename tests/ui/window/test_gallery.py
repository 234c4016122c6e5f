from PySide6.QtWidgets import QApplication


def test_a_function_is_copied_selected_and_opened(sit_down, saxpy):
    user = sit_down(saxpy)
    user.command("function gallery")
    dialog = QApplication.activeModalWidget()
    user.press("Down")
    assert "dilation" in dialog.description.toPlainText()
    assert "void conv2d(" in dialog.source.toPlainText()
    assert dialog.name_edit.text() == "conv2d"

    dialog.type_box.setCurrentText("char")
    dialog.name_edit.setText("saxpy")
    user.click(dialog.ok_button)
    assert "already a target" in dialog.error_label.text()
    dialog.name_edit.setText("edges")
    user.click(dialog.ok_button)

    assert (user.workbench.selection.target, user.workbench.selection.run) == ("edges", "edges")
    assert user.editor.path == saxpy / "edges.cl"
    assert user.project.runs["edges"].buffers["weight"].type == "char"
