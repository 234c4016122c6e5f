"""How each driver is told the model, the device targets and each side's flags."""

from __future__ import annotations

import platform
import re
from collections.abc import Sequence
from pathlib import Path

from heddle.build.offload.flags import Flags, named, words
from heddle.errors import InputError
from heddle.options.flags import Setting
from heddle.toolchains.toolchain import Toolchain

_GPU_TRIPLES = {"sm_": "nvptx64-nvidia-cuda", "gfx": "amdgcn-amd-amdhsa"}
_BACKEND = "-Xs"


def _each(prefix: str, arguments: Sequence[str]) -> list[str]:
    return [word for argument in arguments for word in (prefix, argument)]


def _one_word(arguments: Sequence[str]) -> str:
    if spaced := next((each for each in arguments if " " in each), None):
        raise InputError(f"The driver cannot give one device target a flag with a space in it: {spaced}")
    return " ".join(arguments)


class Dialect:
    """Raises InputError for a device target that the driver does not have."""

    default_offload: tuple[str, ...] = ()
    target_pattern = ""
    target_examples = ""
    names_kernels_by_inode = False

    def __init__(self, toolchain: Toolchain, offload: Sequence[str]) -> None:
        self.toolchain = toolchain
        self.offload = list(dict.fromkeys(offload or self.default_offload))
        for name in self.offload:
            if not re.fullmatch(self.target_pattern, name):
                message = f"{toolchain.compiler.name} has no device target '{name}'."
                raise InputError(f"{message} Name one such as {self.target_examples}.")

    def compile(self, flags: Flags, source: Path) -> list[str]:
        """The command up to, but without, the source."""
        raise NotImplementedError

    def variants(self, flags: Flags) -> dict[str, list[str]]:
        """For a device target whose flags no one command can say, the command to take its jobs from."""
        return {}

    def link(self, flags: Flags, objects: Sequence[str]) -> list[str]:
        raise NotImplementedError


class _ClangDriver(Dialect):
    def _model(self) -> list[str]:
        raise NotImplementedError

    def _for_device(self, target: str, arguments: list[str]) -> list[str]:
        raise NotImplementedError

    def _for_backend(self, target: str, argument: str) -> list[str]:
        raise InputError(f"{_BACKEND} is for Intel's compilers, not for {self.toolchain.compiler.name}.")

    def _driver(self) -> list[str]:
        compiler = self.toolchain.compiler
        return [str(compiler), *([] if re.search(r"\+\+|icpx", compiler.name) else ["--driver-mode=g++"])]

    def compile(self, flags: Flags, source: Path) -> list[str]:
        is_c = source.suffix == ".c"

        def fitting(settings: list[Setting]) -> list[str]:
            return words(
                each
                for each in settings
                if each.tokens[0] != _BACKEND and not (named(each, "-std=") and ("++" in each.value) == is_c)
            )

        command = [*self._driver(), *self._model(), *fitting(flags.shared)]
        command += _each("-Xarch_host", fitting(flags.host))
        for target, settings in flags.devices.items():
            if arguments := fitting(settings):
                command += self._for_device(target, arguments)
        return [*command, *(["-x", "c"] if is_c else [])]

    def link(self, flags: Flags, objects: Sequence[str]) -> list[str]:
        command = [*self._driver(), *self._model(), *objects]
        command += words(each for each in flags.link if not named(each, "-D", "-I", "-std="))
        for target, settings in flags.devices.items():
            for each in settings:
                if each.tokens[0] == _BACKEND:
                    command += self._for_backend(target, each.tokens[-1])
        return command + [f"-Wl,-rpath,{folder}" for folder in self.toolchain.library_dirs]


class ClangOpenMP(_ClangDriver):
    default_offload = (f"{platform.machine()}-pc-linux-gnu",)
    target_pattern = r"sm_\d+[a-z]?|gfx[0-9a-f]+|(?!nvptx|amdgcn|spir)\w+(-\w+){2,3}"
    target_examples = f"{default_offload[0]}, sm_90 or gfx90a"
    names_kernels_by_inode = True

    def _model(self) -> list[str]:
        triples = {name: _GPU_TRIPLES.get(name[:3], name) for name in self.offload}
        command = ["-fopenmp", f"-fopenmp-targets={','.join(dict.fromkeys(triples.values()))}"]
        for triple in _GPU_TRIPLES.values():
            if names := [name for name in triples if triples[name] == triple]:
                command += [f"-Xopenmp-target={triple}", f"--offload-arch={','.join(names)}"]
        return command

    def compile(self, flags: Flags, source: Path) -> list[str]:
        command = super().compile(flags, source)
        return [command[0], *self._device_libraries(" ".join(command)), *command[1:]]

    def _device_libraries(self, given: str) -> list[str]:
        """Debian keeps them where its clang does not look."""
        found = []
        if "nvptx64" in given and "-bc-path" not in given and "-nogpulib" not in given:
            folders = [each for each in self.toolchain.library_dirs if any(each.glob("libomptarget-nvptx-*"))]
            found += [f"--libomptarget-nvptx-bc-path={folder}" for folder in folders[:1]]
        if "amdgcn" in given and "--rocm-" not in given and "-nogpulib" not in given:
            debian = Path(f"/usr/lib/{platform.machine()}-linux-gnu/amdgcn/bitcode")
            if debian.is_dir():
                found.append(f"--rocm-device-lib-path={debian}")
        return found

    def _for_device(self, target: str, arguments: list[str]) -> list[str]:
        is_gpu = target[:3] in _GPU_TRIPLES
        return _each(f"-Xarch_{target}" if is_gpu else f"-Xopenmp-target={target}", arguments)


class IntelOpenMP(_ClangDriver):
    default_offload = ("spir64",)
    target_pattern = r"spir64\w*"
    target_examples = "spir64 or spir64_x86_64"
    names_kernels_by_inode = True

    def _model(self) -> list[str]:
        return ["-fiopenmp", f"-fopenmp-targets={','.join(self.offload)}"]

    def _for_device(self, target: str, arguments: list[str]) -> list[str]:
        return [f"-Xopenmp-target-frontend={target}", _one_word(arguments)]

    def _for_backend(self, target: str, argument: str) -> list[str]:
        return [f"-Xopenmp-target-backend={target}", argument]


class Sycl(_ClangDriver):
    default_offload = ("spir64",)
    target_pattern = r"(spir|nvptx64|amdgcn|intel_gpu_|nvidia_gpu_|amd_gpu_|native_cpu)[\w-]*"
    target_examples = "spir64 or spir64_x86_64"

    def _model(self) -> list[str]:
        return ["-fsycl", f"-fsycl-targets={','.join(self.offload)}"]

    def compile(self, flags: Flags, source: Path) -> list[str]:
        if source.suffix != ".c":
            return super().compile(flags, source)
        plain = words(each for each in (*flags.shared, *flags.host) if named(each, "-D", "-I", "-O", "-g"))
        return [*self._driver(), *plain, "-x", "c"]

    def _for_device(self, target: str, arguments: list[str]) -> list[str]:
        return [f"-Xsycl-target-frontend={target}", _one_word(arguments)]

    def _for_backend(self, target: str, argument: str) -> list[str]:
        return [f"-Xsycl-target-backend={target}", argument]


class Nvcc(Dialect):
    target_pattern = r"(sm|compute)_\d+[a-z]?"
    target_examples = "sm_90, or compute_90 for PTX alone"

    def compile(self, flags: Flags, source: Path) -> list[str]:
        return self._command(flags, flags.host, self._on_every_device(flags))

    def variants(self, flags: Flags) -> dict[str, list[str]]:
        host = [each for each in flags.host if not named(each, "-D", "-I")]
        everywhere = self._on_every_device(flags)
        own = {target: self._for_device(settings) for target, settings in flags.devices.items()}
        return {
            target: self._command(flags, host, settings)
            for target, settings in own.items()
            if settings != everywhere or host != flags.host
        }

    def link(self, flags: Flags, objects: Sequence[str]) -> list[str]:
        own = words(each for each in flags.link if not named(each, "-D", "-I"))
        paths = [f"-rpath={folder}" for folder in self.toolchain.library_dirs]
        folders = [f"-L{folder}" for folder in self.toolchain.library_dirs]
        return [*self._driver(), *objects, *own, *folders, *_each("-Xlinker", paths)]

    def _command(self, flags: Flags, host: list[Setting], device: list[Setting]) -> list[str]:
        command = [*self._driver(), *_escaped(flags.shared), *_escaped(device)]
        for each in host:
            native = named(each, "-O", "-g", "-D", "-I", "-std=", "-w") or each.tokens[0] == "-Xcompiler"
            command += _escaped([each]) if native else _each("-Xcompiler", each.tokens)
        return command

    def _driver(self) -> list[str]:
        """The newest target also gets PTX, so that later GPUs can run the program."""
        numbers = {name: name.partition("_")[2] for name in self.offload}
        plain = [name for name in self.offload if numbers[name].isdigit()]
        newest = max(plain, key=lambda name: int(numbers[name]), default=None)
        codes = [(name, numbers[name]) for name in self.offload]
        if newest:
            codes.append((f"compute_{numbers[newest]}", numbers[newest]))
        listed = [f"-gencode=arch=compute_{number},code={code}" for code, number in dict.fromkeys(codes)]
        return [str(self.toolchain.compiler), *listed]

    @staticmethod
    def _for_device(settings: list[Setting]) -> list[Setting]:
        return [each for each in settings if not named(each, "-O", "-g")]  # to nvcc these mean the host

    def _on_every_device(self, flags: Flags) -> list[Setting]:
        first, *others = map(self._for_device, flags.devices.values())
        return [
            each for each in first if not named(each, "-D", "-I") and all(each in side for side in others)
        ]


def _escaped(settings: list[Setting]) -> list[str]:
    """nvcc reads a comma in a macro as the start of the next one."""
    return [
        token.replace(",", "\\,") if named(each, "-D") else token
        for each in settings
        for token in each.tokens
    ]


def dialect_for(model: str, toolchain: Toolchain, offload: Sequence[str]) -> Dialect:
    if model == "openmp":
        return (IntelOpenMP if toolchain.family == "icpx" else ClangOpenMP)(toolchain, offload)
    return (Nvcc if model == "cuda" else Sycl)(toolchain, offload)
