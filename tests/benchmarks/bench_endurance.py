"""What one window holds after 500 builds and runs, against what it held after the first 100.

Every round edits the kernel, so nothing comes from a cache, and every tenth first fails to build.
Run: xvfb-run -a -s "-screen 0 1920x1200x24" .venv/bin/python tests/benchmarks/bench_endurance.py [ROUNDS]
"""

import os
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from heddle.project.templates import create_project
from heddle.ui import app

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.usage import usage

MEMORY_RATIO = 1.1
CLANGD_RATIO = 3  # it gives memory back only once a minute, and starts and ends threads of its own


def allowed(name, first):
    return first * (CLANGD_RATIO if "clangd" in name else MEMORY_RATIO if "MiB" in name else 1)


def settle(window, milliseconds=5):
    loop, timer = QEventLoop(), QTimer(interval=milliseconds)
    timer.timeout.connect(lambda: window.workbench.tasks.idle and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def job(window, command, expected):
    window.commands[command].trigger()
    settle(window)
    assert (status := window.status.activity.text()).startswith(expected), status


def one_round(window, number):
    editor = window.editor.current_editor()
    if number % 10 == 0:
        editor.insertPlainText("#error planted\n")
        job(window, "build", "Build failed")
        editor.undo()
    editor.insertPlainText(f"__constant int round_{number} = {number};\n")
    job(window, "build", "Built")
    job(window, "run", "Passed")
    editor.undo()


def main(folder, rounds):
    for kind in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / kind)
    window = app.start(create_project(folder / "saxpy", example="saxpy"))
    sys.excepthook = sys.__excepthook__
    settle(window, 1500)
    samples = []
    for number in range(1, rounds + 1):
        one_round(window, number)
        if number % (rounds // 5) == 0:
            settle(window, 1500)
            samples.append(usage() | {"widgets": len(QApplication.allWidgets())})
            print(f"{number}: {', '.join(f'{n} {name}' for name, n in samples[-1].items())}", flush=True)
    window.editor.save_current()
    window.close()
    first, last = samples[0], samples[-1]
    grown = [name for name in first if last[name] > allowed(name, first[name])]
    print(f"MISSED, these grew: {', '.join(grown)}" if grown else "level: met")
    return not grown


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 500) else 1)
