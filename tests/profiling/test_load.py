import subprocess
import sys
import time

from heddle.profiling.load import OtherLoad


def test_a_helpers_work_is_not_another_programs():
    spin = "while True: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as busy:
        counted, excused = OtherLoad(), OtherLoad(busy.pid)
        time.sleep(1.1)
        with_it, without_it = counted.share, excused.share
        busy.kill()
    assert without_it < with_it
