"""Registers, spills and memory of every kernel in a build."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from heddle import processes
from heddle.analysis.intermediates import kinds
from heddle.analysis.intermediates.catalog import Intermediate
from heddle.analysis.intermediates.listing import Listing
from heddle.analysis.resources import KernelResources, from_amd_metadata, parse_resources
from heddle.build.graph import Stage
from heddle.build.results import BuildResult
from heddle.cancel import CancelToken
from heddle.symbols import demangle

_CODE_KINDS = (kinds.CUBIN, kinds.AMD_OBJECT, kinds.ASSEMBLY, kinds.PTX)
HEADINGS = ("Kernel", "Arch", "Registers", "Spills (B)", "Local (B)", "Stack (B)")


@dataclass(frozen=True)
class BuiltKernel:
    """`name` is for people; `resources.kernel` is the symbol. `file` names the intermediate with its code."""

    name: str
    resources: KernelResources
    file: str | None


def built_kernels(
    result: BuildResult, intermediates: list[Intermediate], root: Path, cancel: CancelToken
) -> list[BuiltKernel]:
    """Where two stages report one kernel, the later one's figures are those of the linked code."""
    found: dict[tuple[str, str | None, str], tuple[KernelResources, str | None]] = {}
    for done in result.stages:
        code = [each for each in intermediates if each.stage is done.stage and each.kind in _CODE_KINDS]
        told = [each for item in code if item.kind is kinds.AMD_OBJECT for each in _from_notes(item.path)]
        told = told or parse_resources(done.log)
        if code and not told and done.stage.tool == "ptxas":
            told = _ask_ptxas(done.stage, root, cancel)
        for each in told:
            found[each.kernel, each.arch, done.stage.group] = each, code[0].name if code else None
    figures = list(found.values())
    precise = {each.kernel for each, _ in figures if each.arch and each.arch.startswith("gfx")}
    figures = [(each, file) for each, file in figures if each.arch or each.kernel not in precise]
    names = demangle([each.kernel for each, _ in figures], cancel)
    return [BuiltKernel(names.get(each.kernel, each.kernel), each, file) for each, file in figures]


def table_rows(kernels: list[BuiltKernel], before: list[BuiltKernel]) -> list[list[str]]:
    """Under HEADINGS. A figure that was different `before` reads "old → new"."""
    earlier = {(each.resources.kernel, each.resources.arch): each for each in before}
    rows = []
    for each in kernels:
        old = earlier.get((each.resources.kernel, each.resources.arch), each)
        pairs = zip(_figures(old.resources), _figures(each.resources), strict=True)
        rows.append(
            [each.name, each.resources.arch or "", *(" → ".join(dict.fromkeys(pair)) for pair in pairs)]
        )
    return rows


def first_row(kernel: BuiltKernel, listing: Listing) -> int:
    """Where the kernel's code starts, or 0."""
    symbol = kernel.resources.kernel
    starts = (f"{symbol}:", f"<{symbol}>:", f"<{kernel.name}>:", f".entry {symbol}(")
    return next(
        (
            row
            for row, line in enumerate(listing.lines)
            if line.startswith(starts[0]) or line.endswith(starts[1:])
        ),
        0,
    )


def _figures(kernel: KernelResources) -> list[str]:
    figures = kernel.registers, kernel.spill_bytes, kernel.local_bytes, kernel.stack_bytes
    return ["untold" if figure is None else f"{figure:,}" for figure in figures]


def _ask_ptxas(stage: Stage, root: Path, cancel: CancelToken) -> list[KernelResources]:
    """Assemble once more, verbosely, so that no option has to be set for the figures."""
    with tempfile.TemporaryDirectory(prefix="heddle-ptxas-") as folder:
        elsewhere = {str(path): f"{folder}/{index}" for index, path in enumerate(stage.outputs)}
        if not elsewhere.keys() <= set(stage.command):  # it would overwrite the build's own file
            return []
        command = [*(elsewhere.get(word, word) for word in stage.command), "-v"]
        return parse_resources(processes.run(command, cancel=cancel, cwd=root).check().stderr)


def _from_notes(path: Path) -> Iterator[KernelResources]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import NoteSection

    try:
        with path.open("rb") as stream:
            sections = (each for each in ELFFile(stream).iter_sections() if isinstance(each, NoteSection))
            notes = [note for section in sections for note in section.iter_notes()]
        for note in notes:
            if note["n_name"] == "AMDGPU":
                yield from from_amd_metadata(note["n_descdata"])
    except (OSError, ELFError, msgspec.DecodeError):
        return
