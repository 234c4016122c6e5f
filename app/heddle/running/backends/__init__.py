"""Places where a step can run. A package adds its own through the entry point group `heddle.backends`."""

from heddle.running.backends.buffers import Buffers
from heddle.running.backends.interface import Backend, Done, HostBackend, Workload
from heddle.running.resolving.steps import Work

__all__ = ["Backend", "Buffers", "Done", "HostBackend", "Work", "Workload"]
