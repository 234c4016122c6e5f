import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog

from heddle.ui.includes.commands import INCLUDES
from support.projects import kernel_project, write_files

LEFT = Qt.MouseButton.LeftButton
TREE = {
    **{f"app/s{n}.c": '// one\n#include "../lib/io/file.h"\n' for n in range(6)},
    "lib/io/file.h": '#pragma once\n#include <stddef.h>\n#include "../math/real.h"\n',
    "lib/math/real.h": '#pragma once\n#include "../io/file.h"\n#include "gone.h"\n',
    "gpu/k.cu": '#ifdef __CUDA_ARCH__\n#include "../lib/math/real.h"\n#endif\n',
    "lib/math/spare.h": "",
}


class Driver:
    def __init__(self, qtbot, window, root):
        self.qtbot, self.window, self.root = qtbot, window, root
        self.pane = window.docks.content(INCLUDES)
        self.settle()

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: not self.pane.busy, timeout=60_000)

    def arrows(self):
        return {edge.tip.partition(" from ")[2]: edge for edge in self.pane.view.drawing.edges}

    def click(self, name, *, twice=False):
        view = self.pane.view
        view.fit()
        click = self.qtbot.mouseDClick if twice else self.qtbot.mouseClick
        click(view.viewport(), LEFT, pos=view.rect_of(name).center().toPoint())
        self.settle()

    def press(self, button):
        button.click()
        self.settle()

    def rows(self, tab=None):
        if tab is not None:
            self.pane.details.tabs.setCurrentIndex(tab)
        return [tuple(line.cells) for line in self.pane.details.table.lines]


@pytest.fixture
def folder(qtbot, new_window, tmp_path):
    """As a user gets there: by opening a folder that is no project."""
    window = new_window(write_files(tmp_path, TREE))
    qtbot.waitUntil(window.notices.latest.isVisible)
    next(each for each in window.notices.findChildren(QAbstractButton) if "Includes" in each.text()).click()
    return Driver(qtbot, window, tmp_path)


def test_a_number_lists_its_includes_and_a_row_opens_one(folder, qtbot):
    assert folder.rows() == [("lib/math/real.h:3", '"gone.h" not found')]
    assert len(folder.rows(1)) == 2 and folder.rows(2) == [("spare.h", "lib/math")]
    assert folder.arrows()["io/ to math/"].label == "1 (cycle)"
    edge = folder.arrows()["app/ to io/"]
    folder.click(edge.id)
    assert edge.label == "6" and [row[0] for row in folder.rows()] == [f"app/s{n}.c:2" for n in range(6)]
    table = folder.pane.details.table
    qtbot.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(1, 0)).center())
    editor = folder.window.editor.current_editor()
    assert (editor.path, editor.textCursor().blockNumber()) == (folder.root / "app/s1.c", 1)
    qtbot.wait(50)
    assert folder.window.docks.in_view(INCLUDES)  # though the editor has taken the welcome page's place


def test_focus_files_sides_and_system_headers(folder):
    bar = folder.pane.bar
    folder.click(f"own:{folder.root}/app", twice=True)
    assert "s0.c to io/" in folder.arrows()
    folder.click(f"open:{folder.root}/app", twice=True)
    assert "app/ to io/" in folder.arrows()
    folder.click(f"own:{folder.root}/gpu")
    folder.press(bar.focus)
    assert list(folder.arrows()) == ["k.cu to real.h"]
    folder.press(bar.focus)
    assert bar.side.isVisible() and "gpu/ to math/" in folder.arrows()
    bar.side.setCurrentIndex(1)
    folder.press(bar.files)
    assert "s5.c to file.h" in folder.arrows() and "k.cu to real.h" not in folder.arrows()
    assert "file.h to stddef.h" not in folder.arrows()
    folder.press(bar.system)
    assert "file.h to stddef.h" in folder.arrows()

    folder.press(bar.export)
    dialog = folder.window.findChild(QFileDialog)
    with folder.qtbot.waitSignal(folder.pane.view.exported, timeout=60_000):
        dialog.findChild(object, "fileNameEdit").setText(str(folder.root / "graph.html"))
        dialog.accept()
    assert "<area" in (folder.root / "graph.html").read_text()


def test_a_header_shows_its_includers_and_rebuilds_and_follows_a_save(qtbot, new_window, tmp_path):
    kernel_project(tmp_path, '#include "a.h"\nkernel void k() {}\n', files={"a.h": "\n", "b.h": "\n"})
    window = new_window(tmp_path)
    qtbot.waitUntil(lambda: window.commands["build"].isEnabled(), timeout=60_000)
    window.show_file(tmp_path / "a.h")
    window.commands["includes.file"].trigger()
    user = Driver(qtbot, window, tmp_path)
    assert user.rows() == [("k.cl:1", "a.h")] and user.rows(2) == [("build, k.cl", "not run yet")]
    window.editor.current_editor().insertPlainText('#include "b.h"')
    with qtbot.waitSignal(window.workbench.job_finished, timeout=120_000):
        window.commands["build"].trigger()
    window.docks.show(INCLUDES)
    user.settle()
    assert user.rows(1) == [("a.h:1", "b.h")] and user.rows(2)[0][1].endswith("s")
