import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from heddle.ui.editor.text import folding

SOURCE = """/* A comment
   with a { in it */
void f(int n) {
    if (n) {
        puts("}");
    } else {
        n++;
    }
}
#if A
#ifdef B
#endif
#else
int c;
#endif
"""


def shown(editor):
    return [block.blockNumber() for block, _ in editor.blocks_in(editor.viewport().rect())]


def outcome(scan):
    while True:
        try:
            next(scan)
        except StopIteration as end:
            return end.value


def settle(qtbot, editor, hidden):
    qtbot.waitUntil(lambda: editor.folds.hidden_count == hidden and editor.folds.any == bool(hidden))


@pytest.mark.parametrize(
    ("name", "text", "regions"),
    [
        ("k.cl", SOURCE, {0: 1, 2: 7, 3: 4, 5: 6, 9: 11, 12: 13}),
        ("k.cl", "void f() {\n  never closed\n", {}),
        ("r.py", "def f():\n    a\n\n    b\n\nc\n", {0: 3}),
        ("h.toml", "[a]\nx = 1\n\n[[b]]\ny = 2\n", {0: 1, 3: 4}),
    ],
)
def test_regions(edit, name, text, regions):
    editor = edit(text, name=name)
    ends = {line: outcome(editor.folds.regions.last_line(line)) for line in range(editor.blockCount())}
    assert {line: end for line, end in ends.items() if end > line} == regions


def test_a_click_folds_and_the_keys_step_over_it(qtbot, edit):
    editor = edit(SOURCE, 5)
    editor.go_to(3)
    spot = QPoint(4, editor.cursorRect().center().y())
    editor.go_to(5)
    qtbot.mouseClick(editor.gutters[2], Qt.MouseButton.LeftButton, pos=spot)
    assert (shown(editor)[:5], editor.location()[0]) == ([0, 1, 2, 8, 9], 3)
    qtbot.keyClick(editor, Qt.Key.Key_Down)
    assert (editor.location()[0], editor.folds.folded_lines()) == (9, [2])
    assert (editor.buffer.text(), editor.document().isModified()) == (SOURCE, False)
    qtbot.mouseClick(editor.gutters[2], Qt.MouseButton.LeftButton, pos=spot)
    assert shown(editor) == list(range(16))


@pytest.mark.parametrize(
    "act",
    [
        lambda editor: editor.go_to(5),
        lambda editor: editor.replace_text(SOURCE.replace("n++", "n--")),
        lambda editor: editor.buffer.cursor(editor.buffer.position(2, 99)).insertText("\nnew"),
        lambda editor: editor.buffer.cursor(editor.buffer.position(2), editor.buffer.position(3)).insertText(
            ""
        ),
        lambda editor: editor.buffer.cursor(editor.buffer.position(8)).deletePreviousChar(),
    ],
)
def test_nothing_happens_out_of_sight(qtbot, edit, act):
    editor = edit(SOURCE)
    editor.folds.fold_around(8)
    assert editor.folds.folded_lines() == [2]
    act(editor)
    assert shown(editor) == list(range(editor.blockCount()))
    assert editor.document().lineCount() == editor.blockCount()


def test_fold_all_in_a_long_file_colours_and_scrolls_what_is_left(qtbot, edit):
    editor = edit(("void f() {\n" + "    g();\n" * 48 + "}\n") * 100 + "/* to the\nend */")
    editor.folds.fold_all()
    qtbot.waitUntil(lambda: len(editor.folds.folded_lines()) == 101)
    assert editor.verticalScrollBar().maximum() < 201
    editor.grab()
    assert editor.document().findBlockByNumber(500).layout().formats()
    editor.verticalScrollBar().setValue(999)
    assert shown(editor)[-2:] == [4999, 5000]
    editor.folds.unfold_all()
    qtbot.waitUntil(lambda: not editor.folds.any)
    assert editor.verticalScrollBar().maximum() > 4900


TABLE = "int t[][2] = {\n" + "    {1, 2},\n" * 6000 + "};\n"


def test_a_jump_into_a_long_fold_shows_its_line_at_once_and_an_edit_does_not_stop_the_rest(qtbot, edit):
    editor = edit(TABLE)
    editor.folds.toggle(0)
    settle(qtbot, editor, 6000)
    editor.go_to(3000)
    assert 2999 in shown(editor) and editor.folds.hidden_count > 4000
    editor.insertPlainText("\n\n")
    settle(qtbot, editor, 0)
    assert editor.location() == (3002, 1) and 3001 in shown(editor)


def test_an_edit_opens_a_fold_that_was_still_closing(qtbot, edit, monkeypatch):
    monkeypatch.setattr(folding, "_SLICE_SECONDS", 0.001)
    editor = edit(TABLE, 6003)
    editor.folds.toggle(0)
    while not editor.folds.hidden_count:
        QApplication.processEvents()
    assert editor.folds.hidden_count < 6000
    editor.insertPlainText("x")
    settle(qtbot, editor, 0)
