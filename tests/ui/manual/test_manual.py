import re

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor

from heddle.project.templates import create_project
from heddle.ui import theme
from heddle.ui.manual.pages import FOLDER, pages
from heddle.ui.manual.reader import Reader
from heddle.ui.manual.window import ManualWindow, show_manual
from heddle.ui.window.panes import PANES, PROBLEMS, RUNNER


def top_line(reader):
    return reader.cursorForPosition(QPoint(30, 8)).block().text()


def test_every_link_picture_and_pane_leads_somewhere():
    places = {section.place for page in pages().values() for section in page.sections}
    assert {pane.manual for pane in PANES} - places == set()
    for page in pages().values():
        for picture, target in re.findall(r"(!?)\[[^]]*\]\((?!https:)([^) ]+)\)", page.markdown):
            whole = page.name + target if target.startswith("#") else target
            assert (FOLDER / target).is_file() if picture else whole in places, (page.name, target)


def test_every_page_has_its_headings_and_needs_no_scrolling_sideways(qtbot):
    reader = Reader()
    qtbot.addWidget(reader)
    reader.resize(850, 600)
    reader.show()
    for page in pages().values():
        reader.go_to(page.name)
        document = reader.document()
        blocks = map(document.findBlockByNumber, range(document.blockCount()))
        headings = [block.text() for block in blocks if block.blockFormat().headingLevel()]
        assert headings == [section.title for section in page.sections]
        assert reader.horizontalScrollBar().maximum() == 0, page.name


def test_f1_opens_the_page_of_what_has_the_focus(qtbot, new_window, tmp_path):
    window = new_window(create_project(tmp_path / "saxpy", example="saxpy"))
    assert window.findChild(ManualWindow) is None
    for focus, place in (
        (window.editor.setFocus, "editor.md"),
        (lambda: window.docks.focus(RUNNER), "runner.md"),
        (lambda: window.docks.focus(PROBLEMS), "editor.md#diagnostics"),
    ):
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        focus()
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_F1)
        (manual,) = window.findChildren(ManualWindow)
        qtbot.waitUntil(manual.isActiveWindow)
        assert manual.reader.place == place
    assert top_line(manual.reader) == "Diagnostics"
    window.close()
    assert not manual.isVisible()


def test_links_the_way_back_search_and_a_change_of_theme(qtbot, window):
    manual = show_manual(window, "window.md")
    reader = manual.reader
    link = reader.document().find("fastest right variant")
    link.movePosition(QTextCursor.MoveOperation.Left)
    link.movePosition(QTextCursor.MoveOperation.Right, n=2)
    reader.setTextCursor(link)
    left_at = reader.verticalScrollBar().value()
    qtbot.mouseClick(reader.viewport(), Qt.MouseButton.LeftButton, pos=reader.cursorRect(link).center())
    assert (reader.place, top_line(reader)) == ("tuning.md#in-the-window", "In the window")
    assert manual.contents.currentItem().parent().text(0) == "Tuning"
    manual.back.click()
    assert (reader.place, reader.verticalScrollBar().value()) == ("window.md", left_at)

    theme.apply("dark")
    ink = reader.document().find("fastest right").charFormat().foreground().color()
    theme.apply("light")
    assert ink == theme.load("dark").color("accent")
    assert reader.verticalScrollBar().value() == left_at > 0

    qtbot.keyClicks(manual.search, "MAGENTA infinity")
    qtbot.keyClick(manual.search, Qt.Key.Key_Return)
    assert reader.place == "runner.md#results"
    assert "magenta" in [each.cursor.selectedText() for each in reader.extraSelections()]
    assert manual.contents.topLevelItem(0).isHidden()
