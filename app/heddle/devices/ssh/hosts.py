"""The hosts that the user added, kept in hosts.json among the settings. It holds no secret."""

from __future__ import annotations

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from heddle.devices.info import Device
from heddle.errors import InputError, os_reason
from heddle.storage import config_dir, write_atomic

FORMAT = 1
_NAME = re.compile(r"(\w[\w.-]{0,63}@)?\w[\w.:-]{0,127}", re.ASCII)


class Compiler(Struct, frozen=True):
    family: str
    version: str
    models: list[str]


class Inventory(Struct, frozen=True):
    """What a host had at the last connection, so that listing it needs none."""

    devices: list[Device] = []
    problems: list[str] = []
    compilers: list[Compiler] = []


class Host(Struct, frozen=True):
    """`prefix` is shell text that goes before the agent's command. `folder` holds the agent, on the host."""

    name: str
    prefix: str = ""
    python: str = ""
    folder: str = ""
    version: str = ""
    inventory: Inventory = Inventory()

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} is not a host name. Give the name that you give to ssh, such as gpubox or "
                "me@gpubox. Ports, keys and jump hosts go in your ssh configuration."
            )
        if not f"{self.prefix}{self.python}{self.folder}".isprintable():
            raise InputError("A command prefix or a path must be one line of text.")


class _Versioned(Struct):
    format: int


class _Stored(_Versioned):
    hosts: list[Host] = []


def file() -> Path:
    return config_dir() / "hosts.json"


def read_hosts() -> dict[str, Host]:
    try:
        data = file().read_bytes()
        if (version := msgspec.json.decode(data, type=_Versioned).format) <= FORMAT:
            return {each.name: each for each in msgspec.json.decode(data, type=_Stored).hosts}
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError, msgspec.DecodeError, InputError) as error:
        reason = os_reason(error) if isinstance(error, OSError) else str(error).rstrip(".")
        message = f"The list of hosts cannot be read: {reason}. Correct or delete it."
        raise InputError(message, file=file()) from None
    raise InputError(f"A newer Heddle wrote this list of hosts, in format {version}.", file=file())


def write_hosts(hosts: dict[str, Host]) -> None:
    write_atomic(file(), msgspec.json.format(msgspec.json.encode(_Stored(FORMAT, [*hosts.values()]))) + b"\n")
