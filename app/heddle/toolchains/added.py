"""The compilers that the user added by path, kept in toolchains.json among the settings."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec import Struct

from heddle.errors import InputError, os_reason
from heddle.storage import config_dir, write_atomic

FORMAT = 1


class _Versioned(Struct):
    format: int


class _Added(_Versioned):
    compilers: dict[str, str] = {}


def file() -> Path:
    return config_dir() / "toolchains.json"


def read_added() -> dict[str, Path]:
    try:
        data = file().read_bytes()
        if (version := msgspec.json.decode(data, type=_Versioned).format) > FORMAT:
            raise InputError(
                f"A newer Heddle wrote this list of compilers, in format {version}.", file=file()
            )
        return {name: Path(path) for name, path in msgspec.json.decode(data, type=_Added).compilers.items()}
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        reason = os_reason(error) if isinstance(error, OSError) else error
        message = f"The list of added compilers cannot be read: {reason}. Correct or delete it."
        raise InputError(message, file=file()) from None


def write_added(compilers: dict[str, Path]) -> None:
    added = _Added(FORMAT, {name: str(path) for name, path in compilers.items()})
    write_atomic(file(), msgspec.json.format(msgspec.json.encode(added)) + b"\n")
