"""What a command hands back: the same facts for programs and for people."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from heddle.errors import HeddleError

if TYPE_CHECKING:
    from rich.console import Console

    from heddle.diagnostics import Diagnostic

_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "note": "dim"}


@dataclass(frozen=True)
class Report:
    """`fields` go into the JSON document and `show` prints for people. An `error` exits with `status`."""

    fields: dict[str, object] = field(default_factory=dict)
    show: Callable[[Console], None] | None = None
    error: str | None = None
    status: int = 1

    @classmethod
    def of(
        cls,
        error: HeddleError,
        fields: dict[str, object] | None = None,
        show: Callable[[Console], None] | None = None,
    ) -> Report:
        return cls(fields or {}, show, str(error), error.exit_status)

    def print(self, *, as_json: bool) -> None:
        if as_json:
            print(
                json.dumps(
                    {"ok": self.error is None, "error": self.error, **_plain_fields(self.fields)}, indent=2
                )
            )
        elif self.show:
            self.show(terminal())
        sys.stdout.flush()
        if self.error and not as_json:
            print(f"heddle: {self.error}", file=sys.stderr)


def terminal(*, stderr: bool = False) -> Console:
    """Prints text as it is: names and logs are never markup."""
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
        width=200 if piped else None,
    )


def print_table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console.print(table, soft_wrap=False)


def print_diagnostics(console: Console, diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        console.print(str(diagnostic), style=_SEVERITY_STYLES[diagnostic.severity])


def _plain_fields(fields: dict[str, object]) -> dict[str, object]:
    import msgspec

    return {key: _finite(msgspec.to_builtins(value, enc_hook=str)) for key, value in fields.items()}


def _finite(value: object) -> object:
    """JSON has no NaN or infinity, so they become the strings "nan", "inf" and "-inf"."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
