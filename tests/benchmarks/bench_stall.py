"""The longest time that the window goes unanswered during builds and runs, against the same window idle.

Run: xvfb-run -a -s "-screen 0 1920x1200x24" .venv/bin/python tests/benchmarks/bench_stall.py
"""

import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter, thread_time

from PySide6.QtCore import QEventLoop, Qt, QTimer

from heddle.project.templates import create_project
from heddle.ui import app

TARGET_MS = 50


def clocks():
    """Seconds: on the wall, of this thread's own work, and that it has waited for a free core."""
    queued = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    return perf_counter(), thread_time(), queued


def longest_stall(window, action, at_least=0.5):
    """The longest gap between ticks of a 1 ms timer, in milliseconds by each of the clocks."""
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    last, worst, quiet = clocks(), (0, 0, 0), perf_counter()

    def tick():
        nonlocal last, worst, quiet
        now = clocks()
        worst = max(worst, tuple((new - old) * 1000 for new, old in zip(now, last, strict=True)))
        last = now
        if not window.workbench.tasks.idle:
            quiet = now[0]
        elif now[0] - quiet > at_least:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, action)
    loop.exec()
    return worst


def main(folder):
    for kind in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / kind)
    window = app.start(None)
    worst = 0

    def job(title, command, expected):
        nonlocal worst
        stall, work, queued = longest_stall(window, window.commands[command].trigger)
        status = window.status.activity.text()
        assert status.startswith(expected), status
        print(f"{title}: {stall:.0f} ms ({work:.0f} working, {queued:.0f} waiting for a core)")
        worst = max(worst, stall)

    for example in ("library", "blur", "reduction"):
        window.projects.open(create_project(folder / example, example=example))
        longest_stall(window, lambda: None, 1.5)
        job(f"{example}, build", "build", "Built")
        job(f"{example}, first run", "run", "Passed")
        editor = window.editor.current_editor()
        editor.insertPlainText("#error planted\n")
        job(f"{example}, failed run", "run", "Build failed")
        editor.undo()
        editor.insertPlainText("// edited\n")
        job(f"{example}, edit and run", "run", "Passed")
    floor, *_ = longest_stall(window, lambda: None, 3)
    window.close()
    print(f"idle: {floor:.0f} ms")
    print(f"longest stall {worst:.0f} ms, target {TARGET_MS} ms: {'met' if worst <= TARGET_MS else 'MISSED'}")
    return worst <= TARGET_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(Path(name)) else 1)
