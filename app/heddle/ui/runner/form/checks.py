"""The rows that say what each buffer should hold after the run."""

from __future__ import annotations

from functools import partial

from heddle.project.model import Expectation
from heddle.project.outline import Keys
from heddle.ui.runner.form.buffers import DATA_FILTERS, DECIMALS, is_text_table, read_path
from heddle.ui.runner.form.cells import Browse, Caption, Cell, Choice, Row, Text, Toggle
from heddle.ui.runner.form.draft import Draft
from heddle.ui.runner.form.notation import read_number, read_scalar, show

_EXAMPLES = {"value": "such as a * x + y", "file": "data file", "python": "reference.py:function"}
_KINDS = {"": "No check"} | {kind: kind.capitalize() for kind in _EXAMPLES}


def check_rows(draft: Draft) -> list[Row]:
    rows = [Row(name, name, _cells(draft, name), buffer.type) for name, buffer in draft.run.buffers.items()]
    advice = "An expression or function sees the values and each buffer's initial contents."
    return [*rows, Row("", "", [Caption(advice if rows else "The run has no buffer to check.", long=True)])]


def _cells(draft: Draft, name: str) -> list[Cell]:
    keys, label = ("expect", name), f"Check of {name}"
    check = draft.run.expect.get(name, Expectation())
    stored = next((kind for kind in _EXAMPLES if getattr(check, kind) is not None), "")
    kind = draft.awaited.get(keys, stored)

    def set_kind(chosen: str) -> None:
        if chosen and chosen != stored:
            draft.await_kind(keys, chosen)
        else:
            draft.settle(keys, {} if chosen else {keys: None})

    cells: list[Cell] = [Choice(label, kind, _KINDS, set_kind)]
    if not kind:
        return cells
    write = partial(_set_source, draft, name, kind)
    text = show(getattr(check, kind))
    cells.append(Text(f"{label} {kind}", text, write, _EXAMPLES[kind], 16, awaited=kind != stored))
    browse = partial(Browse, f"Browse for the check of {name}", draft.workspace.document.root)
    if kind == "file":
        cells.append(browse(DATA_FILTERS, write))
    elif kind == "python":
        function = text.rpartition(":")[2] or (name if name.isidentifier() else "expected")
        cells.append(browse(["Python (*.py)"], lambda path: write(f"{path}:{function}")))
    if kind != stored:
        return cells
    if kind == "file" and is_text_table(text):
        set_decimal = draft.setter((*keys, "decimal"), lambda mark: mark or None)
        cells.append(Choice(f"{label} decimal mark", check.decimal or "", DECIMALS, set_decimal, 4))
    for key, tolerance in (("rtol", check.rtol), ("atol", check.atol)):
        set_tolerance = draft.setter((*keys, key), read_number)
        cells += [Caption(key), Text(f"{label} {key}", show(tolerance), set_tolerance, "auto", 6, 0)]
    set_nan = draft.setter((*keys, "equal_nan"))
    return [*cells, Toggle(f"{label} takes NaN for NaN", "NaN = NaN", check.equal_nan, set_nan)]


def _set_source(draft: Draft, name: str, kind: str, text: str) -> None:
    keys = ("expect", name)
    changes: dict[Keys, object] = {(*keys, other): None for other in _EXAMPLES}
    changes[*keys, kind] = read_scalar(text) if kind == "value" else read_path(text)
    if not is_text_table(text):
        changes[*keys, "decimal"] = None
    draft.settle(keys, changes)
