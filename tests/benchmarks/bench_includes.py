"""The Includes pane on generated trees of 500 and 5,000 files, beside gcc -MM on the same sources.

Run: xvfb-run -a -s "-screen 0 1920x1200x24" .venv/bin/python tests/benchmarks/bench_includes.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from bench_stall import clocks
from PySide6.QtCore import QEventLoop, Qt, QTimer

from heddle.analysis.includes.outline import FOLDER
from heddle.ui import app
from heddle.ui.includes.commands import INCLUDES

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.include_trees import generate

PEER_SOURCES = 50  # gcc's time for these is scaled to the whole tree
TARGET_SECONDS, TARGET_MS, TARGET_GROWTH = 10, 50, 12


def follow(pane, action):
    """Seconds until the pane is drawn, and the longest gap of a 1 ms timer by each clock."""
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    last = clocks()
    started, busy_until, worst = last[0], last[0], (0, 0, 0)

    def tick():
        nonlocal last, worst, busy_until
        now = clocks()
        worst = max(worst, tuple((new - old) * 1000 for new, old in zip(now, last, strict=True)))
        last = now
        if pane.busy:
            busy_until = now[0]
        elif now[0] - busy_until > 0.3:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, action)
    loop.exec()
    timer.stop()
    return busy_until - started, worst


def measure(pane, root, count):
    generate(root, count)
    steps = {
        "graph": lambda: pane.source.set_scope(root),
        "choose a number": lambda: pane.view.select(pane.view.drawing.edges[0].id),
        "choose a folder": lambda: pane.view.select(f"{FOLDER}{root}/group1"),
        "focus": pane.bar.focus.click,
        "unfocus": pane.bar.focus.click,
        "files": pane.bar.files.click,
        "fit": pane.view.fit,
        "folders": pane.bar.files.click,
    }
    results = {name: follow(pane, step) for name, step in steps.items()}
    assert len(pane.source.found.graph.files) == count
    sources = sorted(root.rglob("*.c"))
    step, started = len(sources) // PEER_SOURCES, perf_counter()
    subprocess.run(["gcc", "-MM", f"-I{root}", *sources[::step]], check=True, stdout=subprocess.DEVNULL)
    peer, seconds = (perf_counter() - started) * step, results["graph"][0]
    print(f"{count:,} files: drawn in {seconds:.2f} s, {seconds / peer:.2f} of gcc -MM's {peer:.2f} s")
    for name, (took, (stall, work, queued)) in results.items():
        print(
            f"  {name}: {took:.2f} s, stall {stall:.0f} ms ({work:.0f} working, "
            f"{queued:.0f} waiting for a core)"
        )
    return seconds, max(stall for _, (stall, _, _) in results.values())


def main(folder):
    for kind in ("CONFIG", "STATE", "CACHE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / kind)
    window = app.start(None)
    pane = window.docks.show(INCLUDES)
    for _ in range(6):  # the window's own start-up
        follow(pane, lambda: None)
    (small, small_stall), (large, large_stall) = (measure(pane, folder / str(n), n) for n in (500, 5000))
    window.close()
    checks = {
        "5,000 files, seconds": (large, TARGET_SECONDS),
        "time for ten times the files, as a ratio": (large / small, TARGET_GROWTH),
        "longest stall, ms": (max(small_stall, large_stall), TARGET_MS),
    }
    for name, (value, target) in checks.items():
        print(f"{name}: {value:.1f}, target {target}: {'met' if value <= target else 'MISSED'}")
    return all(value <= target for value, target in checks.values())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if main(Path(name).resolve()) else 1)
