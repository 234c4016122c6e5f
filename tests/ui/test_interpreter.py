import threading
import weakref

from PySide6.QtCore import QObject


def test_a_busy_thread_never_destroys_a_qt_object(qtbot):
    destroyers = []
    garbage = QObject()
    garbage.cycle = garbage
    weakref.finalize(garbage, lambda: destroyers.append(threading.current_thread()))
    del garbage
    allocated = []
    busy = threading.Thread(target=lambda: allocated.extend([] for _ in range(20_000)))
    busy.start()
    busy.join()
    qtbot.waitUntil(lambda: bool(destroyers), timeout=60_000)
    assert destroyers == [threading.main_thread()]
