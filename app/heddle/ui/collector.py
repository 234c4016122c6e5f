"""Python's garbage collection, kept on the UI thread.

Left alone, it runs in whichever thread happens to allocate. A Qt object that it destroys there leaves its
timers behind in the UI thread, which crashes when one fires.
"""

from __future__ import annotations

import gc

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 100


def collect_on_ui_thread(owner: QObject) -> QTimer:
    gc.disable()
    timer = QTimer(owner, interval=_INTERVAL_MS)
    timer.timeout.connect(_collect_what_is_due)
    timer.start()
    return timer


def _collect_what_is_due() -> None:
    due = [count > most for count, most in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(2 if due[2] else 1 if due[1] else 0)
