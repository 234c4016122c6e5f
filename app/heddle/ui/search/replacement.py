"""One replacement across the project: on disk, and in the editor for files with unsaved text."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from heddle.errors import InputError
from heddle.ui.editor.tabs import EditorTabs
from heddle.workspace.files import replacing
from heddle.workspace.files.replacing import Rewrite
from heddle.workspace.files.searching import Match


def unsaved_texts(tabs: EditorTabs) -> dict[Path, str]:
    pages = (page for page in tabs.splits.pages() if page.modified)
    return {page.file.path: page.editor.buffer.text() for page in pages if page.file}


@dataclass
class Replacement:
    """`texts` holds each unsaved file before and after. `rewrites` are known once `write` has run."""

    count: int
    texts: dict[Path, tuple[str, str]] = field(default_factory=dict)
    on_disk: list[Match] = field(default_factory=list)
    rewrites: list[Rewrite] = field(default_factory=list)

    @classmethod
    def plan(cls, tabs: EditorTabs, matches: list[Match]) -> Replacement:
        planned, unsaved = cls(len(matches)), unsaved_texts(tabs)
        real = {path.resolve(): text for path, text in unsaved.items()}
        for path, found in replacing.by_file(matches).items():
            if real and (text := real.get(path.resolve())) is not None:
                planned.texts[path] = text, replacing.replaced(text, found)
            else:
                planned.on_disk += found
        return planned

    @property
    def paths(self) -> list[Path]:
        return [*self.texts, *(each.path for each in self.rewrites)]

    def reversed(self) -> Replacement:
        texts = {path: (after, before) for path, (before, after) in self.texts.items()}
        return Replacement(self.count, texts, rewrites=[each.reversed() for each in self.rewrites])

    def check(self, tabs: EditorTabs) -> None:
        for path, (before, _) in self.texts.items():
            if (page := tabs.page_for(path)) is None or page.editor.buffer.text() != before:
                raise InputError("The file has been edited or closed since, so it was left alone.", file=path)

    def write(self) -> None:
        """The slow half, for another thread."""
        if self.on_disk:
            self.rewrites = replacing.replace_on_disk(self.on_disk)
        else:
            replacing.apply(self.rewrites)

    def edit(self, tabs: EditorTabs) -> None:
        tabs.check_disk()
        self.check(tabs)
        for path, (_, after) in self.texts.items():
            if page := tabs.page_for(path):
                page.editor.replace_text(after)
