import pytest

from heddle.ui import theme
from heddle.ui.editor.tabs import EditorTabs


@pytest.fixture
def new_tabs(qtbot):
    def make():
        theme.apply("light")
        tabs = EditorTabs()
        tabs.errors = []
        tabs.failed.connect(tabs.errors.append)
        qtbot.addWidget(tabs)
        tabs.resize(800, 500)
        with qtbot.waitExposed(tabs):
            tabs.show()
        with qtbot.waitActive(tabs):
            tabs.activateWindow()
        return tabs

    return make


@pytest.fixture
def tabs(new_tabs):
    return new_tabs()


@pytest.fixture
def edit(tabs, tmp_path):
    """Write a file and open it."""

    def open_with(content, line=None, column=None, name="kernel.cl"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tabs.open_file(path, line, column)

    return open_with
