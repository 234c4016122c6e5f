"""The devices of this machine, and a warm worker for each driver."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from heddle.cancel import CancelToken
from heddle.devices.drivers import BUNDLED, Driver, find_drivers
from heddle.devices.info import Device
from heddle.devices.programs import ListDevices, ProbeFlags
from heddle.devices.worker import Worker, stop_all
from heddle.errors import Cancelled, HeddleError, InputError, suggestion
from heddle.options import DeviceTraits, load_table, probe_flags
from heddle.storage import cache_dir, digest, write_atomic

_LIST_SECONDS = 60
_PROBE_SECONDS = 120


@dataclass(frozen=True)
class Listing:
    """`devices` come best first. `problems` say why a driver gave none."""

    devices: list[Device]
    problems: list[str]


class DevicePool:
    def __init__(self, entry_module: str, drivers: Callable[[], list[Driver]] = find_drivers) -> None:
        self._entry_module = entry_module
        self._find_drivers = drivers
        self._workers: dict[str, Worker] = {}
        self._own: Listing | None = None
        self._listing: Listing | None = None
        self._lock = threading.RLock()

    def listing(self, cancel: CancelToken, *, refresh: bool = False) -> Listing:
        with self._lock:
            if refresh:
                self._own = self._listing = None
            if self._listing is None:
                own = self._own_listing(cancel)
                extras = [worker for worker in self._workers.values() if worker.driver.extra]
                self._listing = _discover(extras, own, cancel, recall=not refresh)
            return self._listing

    def choose(self, wanted: str | None, cancel: CancelToken) -> Device:
        """By id, driver, type or part of the name. With none of those, the best."""
        for each in self._own_listing(cancel).devices:  # these need no worker for the extra drivers
            if wanted in (None, each.id, each.driver, each.type):
                return each
        listing = self.listing(cancel)
        if not listing.devices:
            advice = "Install an OpenCL driver, such as Debian's pocl-opencl-icd."
            raise HeddleError(" ".join(["No OpenCL device was found.", *listing.problems, advice]))
        if wanted is None:
            return listing.devices[0]
        exact = [each for each in listing.devices if wanted in (each.id, each.driver, each.type)]
        partial = [each for each in listing.devices if wanted.lower() in f"{each.id} {each.name}".lower()]
        if not (matches := exact or partial):
            ids = [each.id for each in listing.devices]
            raise InputError(f"There is no device '{wanted}'.{suggestion(wanted, ids)}")
        return matches[0]

    def worker(self, device: Device) -> Worker:
        return self._workers[device.driver]

    def traits(self, device: Device, cancel: CancelToken) -> DeviceTraits:
        """What the device says of itself, and the flags that its driver turned down when tried."""
        flags = probe_flags(load_table("opencl"), device.traits({}))
        path = cache_dir() / "probes" / f"{digest(repr((device.identity, flags)).encode())}.json"
        with suppress(OSError, msgspec.DecodeError):
            return device.traits(msgspec.json.decode(path.read_bytes(), type=dict[str, str]))
        # A worker of its own, so that a first build does not queue behind the probe.
        prober = self.worker(device).sibling()
        try:
            request = ProbeFlags(device.index, flags)
            rejected = prober.call(request, cancel, doing="trying options", timeout=_PROBE_SECONDS)
        finally:
            prober.stop()
        with suppress(HeddleError):
            write_atomic(path, msgspec.json.encode(rejected), durable=False)
        return device.traits(rejected)

    def close(self) -> None:
        stop_all(self._workers.values())

    def _own_listing(self, cancel: CancelToken) -> Listing:
        """The devices of the machine's own drivers, and of the bundled PoCL if there is no other."""
        with self._lock:
            if self._own is None:
                self.close()
                self._workers = {each.name: Worker(each, self._entry_module) for each in self._find_drivers()}
                own = [
                    each for name, each in self._workers.items() if name != BUNDLED and not each.driver.extra
                ]
                found = _discover(own, Listing([], []), cancel)
                if BUNDLED in self._workers and not any(each.vendor == "pocl" for each in found.devices):
                    found = _discover([self._workers[BUNDLED]], found, cancel)
                found.devices.sort(key=lambda device: (device.vendor == "oclgrind", device.type != "gpu"))
                self._own = found
            return self._own


def _discover(workers: list[Worker], known: Listing, cancel: CancelToken, *, recall: bool = False) -> Listing:
    """`known`, followed by what these workers add to it."""
    devices, problems = list(known.devices), list(known.problems)

    def ask(worker: Worker) -> list[Device]:
        try:
            return _devices_of(worker, cancel, recall=recall)
        except Cancelled:
            raise
        except HeddleError as error:
            problems.append(f"{worker.driver.name}: {error}")
            return []

    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(ask, workers))
    for worker, answer in zip(workers, answers, strict=True):
        seen = {device.identity for device in devices}
        fresh = [device for device in answer if device.identity not in seen]
        devices += fresh
        if not fresh or worker.driver.extra:  # an extra driver starts again if it is ever chosen
            worker.stop()
    return Listing(devices, problems)


def _devices_of(worker: Worker, cancel: CancelToken, *, recall: bool) -> list[Device]:
    """An extra driver is seldom used, so its answer is kept to spare every start a worker."""
    path = _answer_file(worker.driver) if worker.driver.extra else None
    if path and recall:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=list[Device])
    request = ListDevices(worker.driver.name)
    devices = worker.call(request, cancel, doing="listing its devices", timeout=_LIST_SECONDS)
    if path and devices:
        with suppress(HeddleError):
            write_atomic(path, msgspec.json.encode(devices), durable=False)
    return devices


def _answer_file(driver: Driver) -> Path | None:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_bytes()
        installed = Path(driver.library).stat().st_ctime_ns
    except OSError:
        return None
    tuning = sorted(each for each in os.environ.items() if each[0].startswith(("POCL_", "CL_CONFIG_")))
    state = (driver, installed, boot, os.sched_getaffinity(0), tuning, Device.__struct_fields__)
    return cache_dir() / "probes" / f"{digest(repr(state).encode())}.json"
