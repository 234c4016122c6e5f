"""Run an example with an installed Heddle and no system OpenCL driver, by commands and in the window.

Run it with the installation's Python: xvfb-run -a PREFIX/bin/python -I packaging/try_installed.py
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import heddle
from heddle.ui import app

_PATIENCE_SECONDS = 180


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(f"The installation is broken: {complaint}")


def isolate(folder: Path) -> None:
    """Hide the user's settings, the installed toolchains and every driver of the system."""
    for name in ("PYTHONPATH", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)
    for name in ("OCL_ICD_VENDORS", *(f"XDG_{kind}_HOME" for kind in ("CONFIG", "STATE", "CACHE", "DATA"))):
        (folder / name).mkdir()
        os.environ[name] = str(folder / name)
    os.environ.update(QT_QPA_PLATFORM="xcb", HEDDLE_CLANGD="off")
    os.chdir(folder)


def command(*arguments: str) -> Any:
    done = subprocess.run(
        [Path(sys.prefix, "bin/heddle"), *arguments, "--json"], capture_output=True, text=True
    )
    require(done.returncode == 0, f"heddle {' '.join(arguments)}: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def try_commands() -> None:
    command("new", "saxpy", "--example", "saxpy")
    result = command("run", "saxpy")
    device = result["steps"][0]["device"]
    require((result["verdict"], device) == ("pass", "pocl-bundled:0"), f"{result['verdict']} on {device}")
    print(f"Commands: saxpy passed on {device}")


def wait_until(condition: Callable[[], object]) -> None:
    from PySide6.QtWidgets import QApplication

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, "the window did not get there in time.")
        QApplication.processEvents()
        time.sleep(0.01)


def try_manual(window: Any) -> None:
    from heddle.ui.manual.window import show_manual

    page = show_manual(window, "tutorial.md").reader.document()
    require(re.search(r"<img [^>]*width=", page.toHtml()), "the manual's pictures cannot be read.")


def try_window() -> None:
    window = app.start(Path("saxpy"))
    sys.excepthook = sys.__excepthook__  # the window's own would hide this script's faults
    try:
        wait_until(lambda: window.workbench.listing and window.commands["run"].isEnabled())
        window.commands["run"].trigger()
        wait_until(lambda: not window.workbench.busy)
        status = window.status.activity.text()
        require(status.startswith("Passed"), f"the window says: {status}")
        require(not window.windowIcon().pixmap(32).isNull(), "the icon cannot be drawn.")
        print(f"Window: {status}")
        try_manual(window)
    finally:
        window.close()


if __name__ == "__main__":
    require(Path(heddle.__file__).is_relative_to(sys.prefix), f"Heddle comes from {heddle.__file__}.")
    with tempfile.TemporaryDirectory() as name:
        isolate(Path(name))
        try_commands()
        try_window()
