"""What this process and those that it started hold, as Linux tells it."""

import os
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    """With their names. Those that have ended and were never waited for count too."""
    parents, names = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = path.read_text(errors="replace").rpartition(")")
            number, _, name = head.partition(" (")
            parents[int(number)], names[int(number)] = int(tail.split()[1]), name
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return {each: names[each] for each in found[1:]}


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
    clangd = [pid for pid, name in children.items() if name.startswith("clangd")]
    held = {
        "window": _held([os.getpid()]),
        "workers": _held(children.keys() - clangd),
        "clangd": _held(clangd),
    }
    figures = {f"{who} {what}": count for who, counts in held.items() for what, count in counts.items()}
    return figures | {"processes": len(children)}
