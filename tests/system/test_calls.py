import os
import subprocess

from heddle.system import calls


def test_a_lock_has_one_holder_and_ends_with_its_descriptor(tmp_path):
    with (tmp_path / "lock").open("w") as second:
        with (tmp_path / "lock").open("w") as first:
            calls.lock(first.fileno())
            assert not calls.try_lock(second.fileno())
        assert calls.try_lock(second.fileno())


def test_waiting_on_a_pipe():
    reading, writing = os.pipe()
    assert calls.wait_until(writing, "writable", 0)
    assert not calls.wait_until(reading, "readable", 0.01)
    os.write(writing, b"x")
    assert calls.wait_until(reading, "readable", 0)
    assert not calls.wait_until(reading, "closed", 0)
    os.close(writing)
    assert calls.wait_until(reading, "closed", 10)
    os.close(reading)


def test_killing_a_group_reaches_grandchildren_and_may_be_repeated():
    command = ["sh", "-c", "sleep 600 & echo started; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as shell:
        shell.stdout.readline()
        calls.kill_group(shell.pid)
        assert calls.wait_until(shell.stdout.fileno(), "closed", 60)
    calls.kill_group(shell.pid)
