"""Open-source DPC++: a clang that takes -fsycl."""

from __future__ import annotations

import re
from pathlib import Path

from heddle.toolchains.families import clang
from heddle.toolchains.probing import Prober
from heddle.toolchains.toolchain import Toolchain, find_program

FILE_NAME = re.compile(r"dpclang\+\+(-\d+)?")
USUAL_FOLDERS: tuple[str, ...] = ("/opt/sycl/bin",)


def recognise(compiler: Path, banner: str, prober: Prober) -> Toolchain | None:
    version, tools = clang.version_in(banner), clang.installed_dir(compiler, banner)
    # Its banner can be plain clang's, so its own tool tells them apart.
    if not version or not find_program("sycl-post-link", (tools,)):
        return None
    libraries = tools.parent / "lib"
    lacking = {} if (libraries / "libsycl.so").exists() else {"sycl": "It has no SYCL runtime, libsycl."}
    return Toolchain(
        name=f"dpcpp-{version.partition('.')[0]}",
        family="dpcpp",
        version=version,
        compiler=compiler,
        prefix=tools.parent,
        models=() if lacking else ("sycl",),
        lacking=lacking,
        tool_dirs=(tools,),
        library_dirs=(libraries,),
    )


def offload_problem(toolchain: Toolchain, model: str, target: str) -> str | None:
    return None
