"""Intel's oneAPI DPC++/C++ compiler: SYCL, and OpenMP offload to SPIR-V."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from heddle.toolchains.families.clang import installed_dir
from heddle.toolchains.probing import Prober
from heddle.toolchains.toolchain import Toolchain

FILE_NAME = re.compile("icpx")
USUAL_FOLDERS: tuple[str, ...] = ("/opt/intel/oneapi/compiler/latest/bin",)


def recognise(compiler: Path, banner: str, prober: Prober) -> Toolchain | None:
    if not (found := re.search(r"Intel\(R\) oneAPI DPC\+\+/C\+\+ Compiler (\d+(?:\.\d+)*)", banner)):
        return None
    inner = installed_dir(compiler, banner)
    tools = inner.parent if inner.name == "compiler" else inner
    libraries = tools.parent / "lib"
    lacking = {}
    if not (libraries / "libsycl.so").exists():
        lacking["sycl"] = "It has no SYCL runtime, libsycl."
    if not (libraries / "libomptarget.so").exists():
        lacking["openmp"] = "It has no offload runtime, libomptarget."
    return Toolchain(
        name=f"icpx-{found[1].partition('.')[0]}",
        family="icpx",
        version=found[1],
        compiler=compiler,
        prefix=tools.parent,
        models=tuple(model for model in ("sycl", "openmp") if model not in lacking),
        lacking=lacking,
        tool_dirs=(inner, tools),
        library_dirs=(libraries,),
        run_env=_driver_env(libraries) | _openmp_env(),
    )


def offload_problem(toolchain: Toolchain, model: str, target: str) -> str | None:
    if model == "openmp" and not target.startswith("spir64"):
        return f"icpx offloads OpenMP only to spir64 targets, not to {target}."
    return None


def _openmp_env() -> dict[str, str]:
    """Intel's OpenMP runtime looks only for a GPU of Intel's, and without one stays on the host."""
    with suppress(OSError):
        if any(
            b"0x8086" in vendor.read_bytes()
            for vendor in Path("/sys/class/drm").glob("render*/device/vendor")
        ):
            return {}
    wanted = {"LIBOMPTARGET_PLUGIN": "opencl", "LIBOMPTARGET_DEVICETYPE": "cpu"}
    return {name: os.environ.get(name, value) for name, value in wanted.items()}


def _driver_env(libraries: Path) -> dict[str, str]:
    """Its own driver for the processor, beside those that the system has."""
    places = (libraries / "intel-ocl-cpu/libintelocl.so", libraries / "libintelocl.so")
    if not (driver := next(filter(Path.exists, places), None)):
        return {}
    others = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    return {"OCL_ICD_FILENAMES": os.pathsep.join(dict.fromkeys(filter(None, [str(driver), *others])))}
