import socket

import msgspec
import numpy as np

from heddle.devices.ssh.hosts import read_hosts, write_hosts
from support.projects import heddle_json
from support.remote import box, server, sshd  # noqa: F401


def test_nothing_is_set_up_without_consent_or_stored_after_a_failure(sshd):  # noqa: F811
    status, answer = heddle_json("remote", "add", "box")
    assert status == 2 and "add --yes" in answer["error"]
    status, answer = heddle_json("remote", "add", "box", "--yes", "--python", "/nowhere/python")
    assert status == 1 and "no Python 3.11" in answer["error"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sshd.route(closed.getsockname()[1])
        try:
            error = heddle_json("remote", "add", "box", "--yes")[1]["error"]
        finally:
            sshd.route(sshd.port)
    assert error.startswith("Could not connect to box.") and "refused" in error and read_hosts() == {}


def test_update_run_and_remove(box, sshd, tmp_path):  # noqa: F811
    write_hosts({"box": msgspec.structs.replace(box, version="0.0.1")})
    assert heddle_json("remote", "list")[1]["hosts"][0]["state"] == "Needs an update"
    (host,) = heddle_json("remote", "update", "box", "--prefix", "nice")[1]["hosts"]
    assert (host["state"], host["prefix"]) == ("Ready", "nice")
    (tmp_path / "lone.cl").write_text("kernel void k(global int *x) { x[get_global_id(0)] = 5; }")
    status, answer = heddle_json("run", tmp_path / "lone.cl", "--device", "box", "--save", tmp_path)
    assert status == 0 and answer["steps"][0]["device"] == host["devices"][0]["id"]
    assert set(np.load(tmp_path / "x.npy")) == {5} and sshd.left_behind() == {}
    assert heddle_json("remote", "remove", "box")[1]["hosts"] == []
