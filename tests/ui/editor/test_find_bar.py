import pytest
from PySide6.QtCore import Qt

from heddle.ui.editor.actions import ACTIONS
from heddle.ui.editor.find_bar import FindBar

Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton


@pytest.fixture
def find(qtbot, tabs):
    def type_query(text, *options, replacement=""):
        bar = tabs.findChild(FindBar)
        ACTIONS["show_replace"](tabs)
        for option in options:
            qtbot.mouseClick(getattr(bar, option), LEFT)
        qtbot.keyClicks(bar.replace_field, replacement)
        qtbot.keyClicks(bar.find_field, text)
        return bar

    return type_query


@pytest.mark.parametrize(
    ("query", "options", "status"),
    [
        ("sum", [], "1 of 4"),
        ("sum", ["match_case"], "1 of 3"),
        ("sum", ["whole_word"], "1 of 2"),
        ("s.m", [], "No matches"),
        ("s.m$", ["regex"], "1 of 1"),
        ("(", ["regex"], "Bad pattern: missing closing parenthesis"),
    ],
)
def test_options(edit, find, query, options, status):
    edit("sum Sum sums ésum\n")
    assert find(query, *options).status.text() == status


def test_stepping_wraps_both_ways_and_escape_closes(qtbot, tabs, edit, find):
    editor = edit("😀 ab\n" + "-\n" * 2000 + "😀😀 ab")
    bar = find("ab")
    assert editor.location() == (1, 5)
    qtbot.keyClick(bar.find_field, Key.Key_Return)
    assert (editor.location(), bar.status.text()) == ((2002, 6), "2 of 2")
    qtbot.keyClick(bar.find_field, Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    assert editor.location() == (1, 5)
    qtbot.keyClick(bar.find_field, Key.Key_Escape)
    assert bar.isHidden() and editor.hasFocus() and editor.search_pattern is None
    ACTIONS["find_previous"](tabs)
    assert editor.location() == (2002, 6)
    ACTIONS["find_next"](tabs)
    assert editor.location() == (1, 5)


@pytest.mark.parametrize(
    ("text", "query", "options", "replacement", "expected"),
    [
        ("a 😀 a", "a", [], r"aa\1", r"aa\1 😀 aa\1"),
        ("f(1) f(22)", r"f\((\d+)\)", ["regex"], r"\1\n", "1\n 22\n"),
        ("a\nb", "^", ["regex"], "> ", "> a\n> b"),
        ("a,\nb", r",\n", ["regex"], "", "ab"),
        pytest.param("😀a\u00a0\n" * 3000, "a", [], "bb", "😀bb\u00a0\n" * 3000, id="many"),
    ],
)
def test_replace_all_is_one_undo_step(qtbot, edit, find, text, query, options, replacement, expected):
    editor = edit(text)
    qtbot.mouseClick(find(query, *options, replacement=replacement).replace_all_button, LEFT)
    assert editor.buffer.text() == expected
    qtbot.keyClick(editor, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert editor.buffer.text() == text


def test_replace_one_moves_on(qtbot, edit, find):
    editor = edit("a a a")
    bar = find("a", replacement="b")
    qtbot.mouseClick(bar.replace_button, LEFT)
    assert (editor.buffer.text(), bar.status.text()) == ("b a a", "1 of 2")


def test_a_missing_group_changes_nothing(qtbot, edit, find):
    editor = edit("a a")
    bar = find("a", "regex", replacement=r"\2")
    qtbot.mouseClick(bar.replace_all_button, LEFT)
    assert (editor.buffer.text(), bar.status.text()) == ("a a", "The pattern has no group 2")


def test_a_runaway_pattern_is_reported(edit, find):
    edit("a" * 60 + "!")
    assert find("(a+)+$", "regex").status.text() == "The pattern is too costly to match"


def test_the_count_follows_edits_and_tabs(qtbot, tabs, edit, find):
    editor = edit("x " * 3 + "\nx" * 30000)
    bar = find("x")
    qtbot.waitUntil(lambda: bar.status.text() == "1 of 30,003")
    qtbot.keyClicks(editor, "y")
    qtbot.waitUntil(lambda: bar.status.text() == "30,002 matches")
    tabs.open_text("log", " x", ".txt")
    assert bar.status.text() == "1 match" and not bar.replace_button.isEnabled()
    tabs.close_current()
    qtbot.waitUntil(lambda: bar.status.text() == "30,002 matches")
