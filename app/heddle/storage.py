"""Where Heddle keeps things, and writes that never leave half a file."""

from __future__ import annotations

import hashlib
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from heddle.errors import HeddleError, os_reason

_PACKAGE = Path(__file__).parent


def resource(*parts: str) -> Path:
    """A path under resources/, which sits beside app/ in a checkout and inside the package in a wheel."""
    packaged = _PACKAGE / "resources"
    return (packaged if packaged.is_dir() else _PACKAGE.parents[1] / "resources").joinpath(*parts)


def config_dir() -> Path:
    return platformdirs.user_config_path("heddle")


def cache_dir() -> Path:
    return platformdirs.user_cache_path("heddle")


def data_dir() -> Path:
    return platformdirs.user_data_path("heddle")


def state_dir() -> Path:
    return platformdirs.user_state_path("heddle")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@contextmanager
def atomic_writer(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Replace `path` whole or not at all, keeping its mode and writing through a symlink.

    Caches pass `durable=False`: they can be rebuilt, so they do not wait for the disk.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        before = target.stat() if target.exists() else None
        if before and not os.access(target, os.W_OK):
            raise PermissionError(13, "The file is read-only")
        with temporary.open("xb") as stream:
            if before:
                with suppress(PermissionError):
                    os.fchown(stream.fileno(), before.st_uid, before.st_gid)
                os.fchmod(stream.fileno(), stat.S_IMODE(before.st_mode))
            yield stream
            stream.flush()
            if durable:
                os.fsync(stream.fileno())
        temporary.replace(target)
    except OSError as error:
        raise HeddleError(f"Could not write the file: {os_reason(error)}.", file=path) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_atomic(path: Path, data: bytes, *, durable: bool = True) -> None:
    with atomic_writer(path, durable=durable) as stream:
        stream.write(data)
