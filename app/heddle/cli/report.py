"""What a command hands back: the same facts for programs and for people."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@dataclass(frozen=True)
class Report:
    """`fields` go into the JSON document and `show` prints for people. An `error` makes the exit status 1."""

    fields: dict[str, object] = field(default_factory=dict)
    show: Callable[[Console], None] | None = None
    error: str | None = None


def print_table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console.print(table)
