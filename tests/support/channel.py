"""A small conda channel on this machine, so that the real installer can be run, stalled and broken."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from rattler import Subdir

from heddle.toolchains import store
from support.projects import write_files

_PLACEHOLDER = "/opt/built/somewhere/else"
ICD = "etc/OpenCL/vendors/pocl.icd"


def _package(index):
    text = f"{_PLACEHOLDER}/lib/libpocl.so"
    path = {"_path": ICD, "path_type": "hardlink", "prefix_placeholder": _PLACEHOLDER, "file_mode": "text"}
    paths = {"paths_version": 1, "paths": [path]}
    files = {ICD: text, "info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
    return packed.getvalue()


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith(".tar.bz2"):
            self.server.asked.set()
            self.server.open.wait(120)
        super().do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def pocl_channel(folder, monkeypatch):
    """Serves a stand-in for PoCL, to an empty data folder. Clear `.open` to stall its download."""
    subdir = str(Subdir.current())
    index = {"name": "pocl-cpu", "version": "7.1", "build": "0", "build_number": 0, "subdir": subdir}
    data, name = _package(index), "pocl-cpu-7.1-0.tar.bz2"
    record = index | {"depends": [], "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    files = {
        f"{subdir}/{name}": data,
        f"{subdir}/repodata.json": json.dumps({"packages": {name: record}}),
        "noarch/repodata.json": '{"packages": {}}',
    }
    channel = write_files(folder / "channel", files)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=channel)) as server:
        server.asked, server.open, server.package = (
            threading.Event(),
            threading.Event(),
            channel / subdir / name,
        )
        server.handle_error = lambda *_: None  # a cancelled download hangs up
        server.open.set()
        monkeypatch.setenv("HEDDLE_CONDA_CHANNEL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("XDG_DATA_HOME", str(folder / "data"))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.open.set()
        server.shutdown()


def left_behind():
    return sorted(path.name for path in store.root().glob("*") if path.suffix != ".lock")
