"""LLVM's clang: OpenMP offload, and OpenCL compiled offline."""

from __future__ import annotations

import re
from pathlib import Path

from heddle.toolchains.probing import Prober
from heddle.toolchains.toolchain import Refused, Toolchain, find_program

FILE_NAME = re.compile(r"clang\+\+(-\d+)?")
USUAL_FOLDERS: tuple[str, ...] = ("/usr/lib/llvm-*/bin", "/opt/rocm/llvm/bin")
_OLDEST = 16  # the first whose offloading goes through clang-linker-wrapper for every target
_OFFLINE_TOOLS = ("llvm-link", "llc", "llvm-offload-binary", "llvm-offload-wrapper")


def version_in(banner: str) -> str | None:
    found = re.search(r"clang version (\d+(?:\.\d+)*)", banner)
    return found[1] if found else None


def installed_dir(compiler: Path, banner: str) -> Path:
    """Where the driver looks for its tools, behind any link or wrapper script."""
    found = re.search(r"^InstalledDir: (/.+)$", banner, re.MULTILINE)
    return Path(found[1]).resolve() if found else compiler.resolve().parent


def recognise(compiler: Path, banner: str, prober: Prober) -> Toolchain | None:
    if not (version := version_in(banner)):
        return None
    major = int(version.partition(".")[0])
    if major < _OLDEST:
        raise Refused(f"It is clang {version}, and Heddle needs {_OLDEST} or newer.")
    tools = installed_dir(compiler, banner)
    prefix = tools.parent
    runtimes = tuple(
        folder for folder in _library_folders(prefix, banner) if (folder / "libomptarget.so").exists()
    )
    lacking = {}
    if not runtimes:
        lacking["openmp"] = "It has no offload runtime, libomptarget."
    elif not find_program("clang-linker-wrapper", (tools,)):
        lacking["openmp"] = "It has no clang-linker-wrapper."
    if missing := [name for name in _OFFLINE_TOOLS if not find_program(name, (tools,))]:
        lacking["opencl"] = f"It has no {', '.join(missing)}."
    return Toolchain(
        name=f"clang-{major}",
        family="clang",
        version=version,
        compiler=compiler,
        prefix=prefix,
        models=tuple(model for model in ("opencl", "openmp") if model not in lacking),
        lacking=lacking,
        tool_dirs=(tools,),
        library_dirs=runtimes[:1] or (prefix / "lib",),
    )


def offload_problem(toolchain: Toolchain, model: str, target: str) -> str | None:
    if model == "openmp" and target.startswith("spir64"):
        return f"Only icpx offloads OpenMP to {target}."
    return None


def _library_folders(prefix: Path, banner: str) -> list[Path]:
    triples = re.findall(r"^Target: (\S+)$", banner, re.MULTILINE)
    return [*(prefix / "lib" / triple for triple in triples), prefix / "lib", prefix / "lib64"]
