"""A compiler that answered, and what Heddle can build with it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from heddle.errors import HeddleError

Origin = Literal["added", "heddle", "system"]
MODEL_TITLES = {"opencl": "Offline OpenCL", "sycl": "SYCL", "openmp": "OpenMP offload", "cuda": "CUDA"}


class MissingToolchain(HeddleError):
    """`install` names the catalog entry that would help. `sentence` is the message without the command."""

    def __init__(self, sentence: str, install: str, command: str = "") -> None:
        super().__init__(f"{sentence} Run: {command}" if command else sentence)
        self.sentence = sentence
        self.install = install


class Refused(Exception):
    """Why a candidate is not a compiler that Heddle can use."""


@dataclass(frozen=True)
class Toolchain:
    """`lacking` says why a model that the family could build is not among `models`.

    `library_dirs` are for a program's rpath, and `run_env` is what the program needs at run time.
    """

    name: str
    family: str
    version: str
    compiler: Path
    prefix: Path
    models: tuple[str, ...] = ()
    lacking: Mapping[str, str] = field(default_factory=dict, hash=False)
    tool_dirs: tuple[Path, ...] = ()
    library_dirs: tuple[Path, ...] = ()
    run_env: Mapping[str, str] = field(default_factory=dict, hash=False)
    origin: Origin = "system"

    @property
    def version_numbers(self) -> tuple[int, ...]:
        return tuple(int(number) for number in re.findall(r"\d+", self.version))

    def tool(self, name: str) -> Path | None:
        """A program of this toolchain. Never another's: LLVM's tools do not mix across versions."""
        return find_program(name, self.tool_dirs)


def find_program(name: str, folders: tuple[Path, ...]) -> Path | None:
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None
