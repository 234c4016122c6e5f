"""What to build: a target, in a configuration, with any defines that a run adds."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from heddle.options import Chosen, OptionTable, has_table, load_table, merge, parse_flags, phase_flags
from heddle.options.flags import Setting, match, write_entries
from heddle.project.document import ProjectDocument
from heddle.project.model import Configuration, Define, Project, Target


@dataclass(frozen=True)
class Settings:
    """`chosen` are the options of target and configuration; `fixed` come from defines and include_dirs."""

    table: OptionTable
    chosen: Chosen
    fixed: Chosen

    @property
    def merged(self) -> Chosen:
        return merge(self.table, self.chosen, self.fixed)

    @property
    def phases(self) -> dict[str, list[str]]:
        return phase_flags(self.table, self.merged)


def configuration_names(target: Target) -> list[str]:
    presets = load_table(target.model).presets if has_table(target.model) else {}
    return list(dict.fromkeys([*presets, *target.configurations]))


def define_text(value: Define) -> str:
    return str(int(value) if isinstance(value, bool) else value)


@dataclass(frozen=True)
class BuildRequest:
    document: ProjectDocument
    project: Project
    target: str
    configuration: str | None = None
    added_defines: Mapping[str, Define] = field(default_factory=dict)
    added_flags: str = ""  # as on a command line, for the target and not its libraries

    @property
    def root(self) -> Path:
        return self.document.root

    @property
    def folder(self) -> Path:
        """Where the build's files go. No configuration's name can start with a hyphen."""
        return self.document.work_dir / "build" / self.target / (self.configuration or "-")

    def with_defines(self, defines: Mapping[str, Define]) -> BuildRequest:
        return replace(self, added_defines={**self.added_defines, **defines})

    def with_flags(self, flags: str) -> BuildRequest:
        return replace(self, added_flags=flags)

    def path(self, written: str) -> Path:
        return Path(os.path.normpath(self.root / written))

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def sources(self, target: str) -> list[Path]:
        paths = [self.path(each) for each in self.project.targets[target].sources]
        if not paths:
            raise self.document.error(("targets", target, "sources"), f"Target '{target}' has no sources.")
        for index, path in enumerate(paths):
            if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
                message = f"The source {self.shown(path)} does not exist."
                raise self.document.error(("targets", target, "sources", index), message)
        return list(dict.fromkeys(paths))

    def libraries(self, target: str) -> list[str]:
        """All that the target links, directly or not, each before those that it needs."""
        found: list[str] = []

        def visit(name: str) -> None:
            for library in reversed(self.project.targets[name].libraries):
                if library not in found:
                    visit(library)
                    found.append(library)

        visit(target)
        return found[::-1]

    def linked_targets(self) -> list[str]:
        """The target, then its libraries. Raises InputError for a library of another model."""
        targets, libraries = self.project.targets, self.libraries(self.target)
        own = targets[self.target].model
        for library in libraries:
            if (model := targets[library].model) != own:
                message = f"Target '{self.target}' is {own}, so it cannot link '{library}', which is {model}."
                raise self.document.error(("targets", self.target, "libraries"), message)
        return [self.target, *libraries]

    def linked_sources(self) -> list[tuple[str, Path]]:
        """The sources of the target and of its libraries, each after the target that lists it."""
        return [(owner, source) for owner in self.linked_targets() for source in self.sources(owner)]

    def defines(self, target: str) -> dict[str, Define]:
        """A library takes an added define only where it has one of that name."""
        own = self.project.targets[target].defines | self._configuration(target).defines
        added = {
            name: value for name, value in self.added_defines.items() if target == self.target or name in own
        }
        return own | added

    def settings(self, name: str) -> Settings:
        target = self.project.targets[name]
        table = load_table(target.model).with_targets(target.offload)
        chosen = merge(table, target.options, table.presets.get(self.configuration or "", {}))
        chosen = merge(table, chosen, self._configuration(name).options)
        if self.added_flags and name == self.target:
            chosen = merge(table, chosen, parse_flags(table, self.added_flags))
        macros = [f"{macro}={define_text(value)}" for macro, value in self.defines(name).items()]
        fixed: Chosen = {}
        for flag, values in (("-D", macros), ("-I", target.include_dirs)):
            if values and (option := match(table, flag)):
                entries = write_entries(table, [Setting.of(option, value) for value in values])
                fixed.setdefault(option.node, []).extend(entries)
        return Settings(table, chosen, fixed)

    def _configuration(self, target: str) -> Configuration:
        return self.project.targets[target].configurations.get(self.configuration or "", Configuration())
