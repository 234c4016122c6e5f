"""What this process and those that it started hold, as Linux tells it."""

import os
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    """Those that have ended and were never waited for count too."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_text().rpartition(")")[2].split()[1])
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found[1:]


def _held(pids):
    megabytes = descriptors = threads = 0
    for folder in (Path("/proc", str(pid)) for pid in pids):
        with suppress(OSError):
            megabytes += int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
            descriptors += len(list((folder / "fd").iterdir()))
            threads += len(list((folder / "task").iterdir()))
    return {"MiB": round(megabytes), "descriptors": descriptors, "threads": threads}


def usage():
    children = descendants(os.getpid())
    held = {"window": _held([os.getpid()]), "workers": _held(children)}
    figures = {f"{who} {what}": count for who, counts in held.items() for what, count in counts.items()}
    return figures | {"processes": len(children)}
