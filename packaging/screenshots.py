"""Make docs/images/workbench.png from the real window, after a real run of an example.

Run: xvfb-run -a -s "-screen 0 1920x1200x24" .venv/bin/python packaging/screenshots.py
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from heddle.project.templates import create_project
from heddle.ui import app

_IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
_PATIENCE_SECONDS = 120


def wait_until(condition: Callable[[], object], *, then: float = 0.8) -> None:
    from PySide6.QtWidgets import QApplication

    deadline, reached = time.monotonic() + _PATIENCE_SECONDS, None
    while reached is None or time.monotonic() < reached + then:
        if time.monotonic() > deadline:
            raise SystemExit("The window did not get there in time.")
        QApplication.processEvents()
        time.sleep(0.005)
        reached = (reached or time.monotonic()) if condition() else None


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--example", default="matmul")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    parser.add_argument("--pane", default="runner", help="the pane to bring to the front")
    parser.add_argument("--size", type=int, nargs=2, default=(1440, 860))
    parser.add_argument("--output", type=Path, default=_IMAGES / "workbench.png")
    arguments = parser.parse_args()
    for kind in ("CONFIG", "STATE"):
        os.environ[f"XDG_{kind}_HOME"] = str(folder / kind)

    window = app.start(None)
    window.set_theme(arguments.theme)
    window.resize(*arguments.size)
    window.activateWindow()
    wait_until(lambda: window.workbench.listing)
    window.projects.open(create_project(folder / arguments.example, example=arguments.example))
    wait_until(lambda: window.workbench.tasks.idle)
    window.commands["run"].trigger()
    window.commands[f"view.{arguments.pane}"].trigger()
    window.editor.setFocus()
    wait_until(lambda: window.workbench.tasks.idle)
    status = window.status.activity.text()
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    saved = status.startswith("Passed") and window.grab().save(str(arguments.output))
    window.close()
    if not saved:
        raise SystemExit(f"No picture was saved. The window says: {status}")
    print(arguments.output)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
