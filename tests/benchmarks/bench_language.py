"""With clangd on, in the whole window: from an edit to its squiggle, and a keystroke in 50,000 lines.

Run: xvfb-run -a -s "-screen 0 1920x1200x24 -noreset" .venv/bin/python tests/benchmarks/bench_language.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import bench_keystroke as keystroke
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPlainTextEdit

from heddle.ui.app import start

SQUIGGLE_MS, ROUNDS = 200, 15


def wait(condition, seconds=300):
    started = perf_counter()
    while not condition():
        if perf_counter() - started > seconds:
            sys.exit("clangd did not answer. Is it installed?")
        QApplication.processEvents()
        sleep(0.001)


def settle(window):
    """Until clangd has reviewed the current text."""
    session = window.language.parts.session

    def reviewed():
        document = session.document(window.editor.current_editor())
        return document and document.current_review and session.tasks.idle

    wait(lambda: window.workbench.listing and reviewed())
    keystroke.longest_pause(1)
    wait(reviewed)
    return session


def write_kernel(path, lines):
    path.write_text("".join(keystroke.KERNEL.format(n=n) for n in range(lines // 10)))
    return path


def squiggles(window):
    editor, session = window.editor.current_editor(), settle(window)
    times = []
    for turn in range(ROUNDS):
        editor.go_to(10 * (15 + turn) + 5, 5)
        started = perf_counter()
        QTest.keyClick(editor, "@")
        wait(lambda: any(editor.marks_in(editor.viewport().rect())))
        editor.viewport().repaint()
        times.append((perf_counter() - started) * 1000)
        editor.undo()
        wait(lambda: not editor.live.marks.diagnostics)
    unit = session.document(editor).unit
    command = [session.client.program.with_name("clang"), *unit.flags, "-fsyntax-only", editor.path]
    once = median(keystroke.timed(subprocess.check_call, command) for _ in range(3))
    print(
        f"edit to squiggle in 500 lines: median {median(times):.0f} ms, slowest {max(times):.0f} ms, "
        f"{median(times) / once:.2f}x one run of clang ({once:.0f} ms); target {SQUIGGLE_MS} ms"
    )
    return median(times) <= SQUIGGLE_MS


def paced_key_times(editor, kernel, text):
    """At a typist's pace, so that edits are sent and lists open between the keys."""
    keystroke.key_times(editor, kernel, "")
    times, pauses = [], []
    for key in text:
        times.append(keystroke.timed(QTest.keyClick, editor, keystroke.KEYS.get(key, key)))
        pauses.append(keystroke.longest_pause(0.12))
    return times, max(pauses)


def keystrokes(window, path):
    window.projects.close()
    window.projects.open(path)
    settle(window)
    editor, plain = window.editor.current_editor(), QPlainTextEdit()
    plain.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    plain.setFont(editor.font())
    plain.setPlainText(path.read_text())
    plain.resize(editor.size())
    plain.show()
    worst = 0.0
    for number, (name, text) in enumerate(keystroke.SCENARIOS.items()):
        theirs, ours = [], []
        for turn in range(keystroke.ROUNDS):  # as in bench_keystroke; clangd is parsing the last turn's edits
            for times, widget in ((theirs, plain), (ours, editor)):
                times += keystroke.key_times(widget, 2500 + 100 * number + 10 * turn, text)
        worst = max(worst, ratio := max(sum(ours) / sum(theirs), median(ours) / median(theirs)))
        print(f"{name}: median {median(ours):.2f} ms, plain {median(theirs):.2f} ms, {ratio:.1f}x")
    text = keystroke.SCENARIOS["typing a statement"][:40]
    (theirs, _), (ours, pause) = (paced_key_times(widget, 2000, text) for widget in (plain, editor))
    print(
        f"at a typist's pace: median {median(ours):.2f} ms, plain {median(theirs):.2f} ms, "
        f"{median(ours) / median(theirs):.1f}x; longest pause between keys {pause:.0f} ms"
    )
    print(f"worst keystroke ratio {worst:.1f}x, target {keystroke.TARGET}x")
    return worst <= keystroke.TARGET


def main(folder):
    os.environ.update(XDG_STATE_HOME=str(folder / "state"), XDG_CONFIG_HOME=str(folder / "config"))
    window = start(write_kernel(folder / "small.cl", 500))
    met = [squiggles(window), keystrokes(window, write_kernel(folder / "big.cl", keystroke.LINES))]
    window.editor.save_all()
    window.close()
    print("met" if all(met) else "MISSED")
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(Path(name)) else 1)
