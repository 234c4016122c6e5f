from heddle.ui.window.panes import DEVICES
from support.projects import kernel_project


def test_no_device_is_in_use_while_an_executable_chooses_its_own(new_window, qtbot, tmp_path):
    program = '[targets.demo]\nmodel = "openmp"\nsources = ["demo.c"]'
    window = new_window(kernel_project(tmp_path, "", target=program, files={"demo.c": ""}))
    pane = window.docks.show(DEVICES)
    qtbot.waitUntil(lambda: pane.tree.topLevelItemCount() > 0, timeout=120_000)
    for target, in_use in (("k", True), ("demo", False), ("k", True)):
        window.workbench.select(target=target)
        assert ("(in use)" in pane.tree.topLevelItem(0).text(0)) == in_use
        assert ("demo chooses its own device" in pane.note.text()) != in_use
