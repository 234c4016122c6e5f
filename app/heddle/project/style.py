"""How new keys and tables are spelled in heddle.toml."""

from __future__ import annotations

from typing import Any

import tomlkit

from heddle.project.outline import Keys


def key_text(keys: Keys) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys if isinstance(key, str))


def value_text(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{key_text((key,))} = {value_text(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, float):
        return repr(value).replace("e-0", "e-")
    # tomlkit spells the escape character in a way that only TOML 1.1 reads.
    parts = value.split("\x1b") if isinstance(value, str) else []
    if len(parts) > 1:
        return '"' + "\\u001b".join(value_text(part)[1:-1] for part in parts) + '"'
    return str(tomlkit.item(value).as_string())


def takes_headers(keys: Keys) -> bool:
    match keys:
        case ("targets" | "runs",) | ("targets" | "runs", _) | ("runs", _, "steps" | "tune"):
            return True
        case ("runs", _, "steps", _) | ("targets", _, "configurations") | ("targets", _, "configurations", _):
            return True
    return False


def lines_text(keys: Keys, value: Any, table: Keys) -> str:
    """`keys = value` as written under the header of `table`. Options, buffers and checks get a line each."""
    spread = keys[-1] in ("options", "buffers", "expect") and takes_headers(keys[:-1])
    if spread and value:
        return "".join(lines_text((*keys, key), item, table) for key, item in value.items())
    return f"{key_text(keys[len(table) :])} = {value_text(value)}\n"


def sections_text(keys: Keys, value: Any) -> str:
    """Headed tables, each after a blank line."""
    if isinstance(value, list):
        return "".join(sections_text((*keys, index), item) for index, item in enumerate(value))
    nested = [key for key in value if takes_headers((*keys, key))]
    lines = "".join(lines_text((*keys, key), item, keys) for key, item in value.items() if key not in nested)
    header = f"\n[[{key_text(keys)}]]\n" if isinstance(keys[-1], int) else f"\n[{key_text(keys)}]\n"
    own = header + lines if lines or not nested else ""
    return own + "".join(sections_text((*keys, key), value[key]) for key in nested)
