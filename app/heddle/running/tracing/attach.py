"""The environment that puts the tracers into an unmodified program."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from heddle.cancel import CancelToken
from heddle.errors import Cancelled, HeddleError
from heddle.running.tracing.linkage import Linkage, find_cupti
from heddle.running.tracing.tracers import Tracer, tracer_library


@dataclass
class Attachment:
    """`env` starts as the program's own. `blind` holds the reasons why device work may pass unseen."""

    folder: Path
    env: dict[str, str]
    blind: list[str] = field(default_factory=list)

    def inherited(self, variable: str) -> str:
        return self.env.get(variable, os.environ.get(variable, ""))

    def append(self, variable: str, entry: str | Path) -> None:
        self.env[variable] = ":".join(filter(None, [self.inherited(variable), str(entry)]))

    def add(self, tracer: Tracer, variable: str, cancel: CancelToken) -> None:
        # Through a link, since these variables cannot hold the spaces that a home folder may have.
        link = self.folder / f"{tracer}.so"
        try:
            link.symlink_to(tracer_library(tracer, cancel))
        except Cancelled:
            raise
        except (HeddleError, OSError) as error:
            if (reason := str(error)) not in self.blind:
                self.blind.append(reason)
        else:
            self.append(variable, link)


def attach(
    linkage: Linkage,
    models: set[str],
    env: Mapping[str, str],
    folder: Path,
    toolkit: Path | None,
    cancel: CancelToken,
) -> Attachment:
    """Where `models` is empty, every tracer is attached."""
    attachment = Attachment(folder, {**env, "HEDDLE_TRACE_DIR": str(folder)})
    attachment.add("lines", "LD_PRELOAD", cancel)
    attachment.append("ASAN_OPTIONS", "verify_asan_link_order=0")  # it refuses to follow a preloaded library
    if linkage.lacks_layers:
        attachment.add("opencl-preloaded", "LD_PRELOAD", cancel)
    else:
        attachment.add("opencl", "OPENCL_LAYERS", cancel)
    if not models or "openmp" in models:
        _attach_openmp(attachment, linkage, cancel)
    if not models or "cuda" in models:
        _attach_cuda(attachment, linkage, toolkit, cancel)
    return attachment


def _attach_openmp(attachment: Attachment, linkage: Linkage, cancel: CancelToken) -> None:
    attachment.add("openmp", "LD_PRELOAD", cancel)
    if runtime := linkage.library(r"libomp\.so"):
        # libomptarget reaches OMPT by opening "libomp.so". Its whole folder on the path could shadow more.
        (attachment.folder / "lib").mkdir()
        (attachment.folder / "lib/libomp.so").symlink_to(runtime)
        attachment.append("LD_LIBRARY_PATH", attachment.folder / "lib")
    if linkage.library(r"libgomp\.") and not linkage.library(r"libomptarget"):
        attachment.blind.append("GCC's OpenMP runtime does not report what it offloads.")


def _attach_cuda(attachment: Attachment, linkage: Linkage, toolkit: Path | None, cancel: CancelToken) -> None:
    if attachment.inherited("CUDA_INJECTION64_PATH"):
        attachment.blind.append("CUDA could not be traced: CUDA_INJECTION64_PATH names another tool.")
        return
    attachment.add("cuda", "CUDA_INJECTION64_PATH", cancel)
    if cupti := find_cupti(linkage, toolkit):  # without it, the tracer says so once CUDA is really used
        attachment.env["HEDDLE_CUPTI"] = str(cupti)
