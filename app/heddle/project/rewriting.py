"""Bringing a TOML text to hold new data by the smallest edits, so that comments and layout stay."""

from __future__ import annotations

import re
import tomllib
from typing import Any

import tomlkit

from heddle.project.outline import Entry, Keys, Outline, Section, starts_with
from heddle.project.style import key_text, lines_text, sections_text, takes_headers, value_text


def rewrite(text: str, before: dict[str, Any], after: dict[str, Any]) -> str:
    """`before` is what `text` means and `after` what it should, both with defaults left out."""
    wanted = _keep_spelling(tomllib.loads(text), before, after, ())
    edited = None
    while True:
        current = edited or (text if text.endswith("\n") else text + "\n")
        step = _first_edit(current, tomllib.loads(current), wanted, ())
        if step is None:
            return edited or text
        assert step != current, "every edit makes progress"
        edited = step


def _is_ordered(keys: Keys) -> bool:
    """Values and buffers may refer to earlier ones."""
    return len(keys) == 3 and keys[0] == "runs" and keys[2] in ("values", "buffers")


def _same(a: Any, b: Any, keys: Keys) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        alike = list(a) == list(b) if _is_ordered(keys) else a.keys() == b.keys()
        return alike and all(_same(a[key], b[key], (*keys, key)) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(_same(x, y, (*keys, 0)) for x, y in zip(a, b, strict=True))
    return repr(a) == repr(b)  # tells 1 from 1.0 and true, and NaN equals itself


def _keep_spelling(written: Any, before: Any, after: Any, keys: Keys) -> Any:
    """`after`, with what the user wrote wherever that means the same: `seed = 0`, or 30 for 30.0."""
    if _same(before, after, keys):
        return written
    if isinstance(before, dict) and isinstance(after, dict):
        sources = {key: key for key in after if key in before} | _renamed(before, after)
        merged = dict(after)
        for key, source in sources.items():
            merged[key] = _keep_spelling(written[source], before[source], after[key], (*keys, key))
        return merged | {key: item for key, item in written.items() if key not in before and key not in after}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [_keep_spelling(w, b, a, (*keys, 0)) for w, b, a in zip(written, before, after, strict=True)]
    return after


def _renamed(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    """One table gone and one come is a renaming: {new name: old name}."""
    gone, come = [key for key in old if key not in new], [key for key in new if key not in old]
    if len(gone) == len(come) == 1:
        before, after = old[gone[0]], new[come[0]]
        if isinstance(before, dict) and isinstance(after, dict) and before.keys() & after.keys():
            return {come[0]: gone[0]}
    return {}


def _first_edit(text: str, old: Any, new: Any, keys: Keys) -> str | None:
    if _same(old, new, keys):
        return None
    if isinstance(old, dict) and isinstance(new, dict):
        return _edit_table(text, old, new, keys)
    if isinstance(old, list) and isinstance(new, list):
        return _edit_list(text, old, new, keys)
    outline = Outline(text)
    if entry := outline.entries.get(keys):
        return _splice(text, entry.value_start, entry.end, value_text(new))
    return _delete(outline, keys)


def _edit_table(text: str, old: dict[str, Any], new: dict[str, Any], keys: Keys) -> str | None:
    for name, old_name in _renamed(old, new).items():
        for start, end in reversed(Outline(text).mentions[(*keys, old_name)]):
            text = _splice(text, start, end, key_text((name,)))
        return text
    # Adding comes before deleting, so that a table does not vanish with its last key and lose its place.
    for key in new:
        if key not in old:
            return _add(Outline(text), (*keys, key), new[key])
    for key in old:
        if key not in new:
            return _delete(Outline(text), (*keys, key))
    for key in new:
        if edited := _first_edit(text, old[key], new[key], (*keys, key)):
            return edited
    return _reorder(Outline(text), keys, new)


def _reorder(outline: Outline, keys: Keys, table: dict[str, Any]) -> str:
    text = outline.text
    if whole := outline.entries.get(keys):
        return _splice(text, whole.value_start, whole.end, value_text(table))
    lines = [e for s in outline.sections for e in s.lines if e.keys[:-1] == keys]
    if len(lines) != len(table):
        return _delete(outline, keys)  # the next edit adds it again, in order
    spans = {e.keys[-1]: (outline.line_start(e.start), outline.line_end(e.end)) for e in lines}
    for (start, end), name in reversed(list(zip(spans.values(), table, strict=True))):
        text = _splice(text, start, end, outline.text[slice(*spans[name])])
    return text


def _edit_list(text: str, old: list[Any], new: list[Any], keys: Keys) -> str | None:
    pairs = enumerate(zip(old, new, strict=False))
    at = next((i for i, (a, b) in pairs if not _same(a, b, (*keys, i))), min(len(old), len(new)))
    gone = at < len(old) and not any(_same(old[at], item, (*keys, at)) for item in new[at:])
    come = at < len(new) and not any(_same(new[at], item, (*keys, at)) for item in old[at:])
    if gone and come:
        return _first_edit(text, old[at], new[at], (*keys, at))
    outline = Outline(text)
    if entry := outline.entries.get(keys):
        written = text[entry.value_start : entry.end]
        if "\n" not in written:
            return _splice(text, entry.value_start, entry.end, value_text(new))
        array = tomlkit.array(written)
        if gone:
            del array[at]
        else:
            array.insert(at, tomlkit.value(value_text(new[at])))
        return _splice(text, entry.value_start, entry.end, array.as_string())
    if gone:
        return _delete(outline, (*keys, at))
    added = sections_text((*keys, at), new[at])
    if at:
        end = _sections_under(outline, (*keys, at - 1))[-1].end
        return _splice(text, end, end, added)
    start = _start_with_comments(outline, _sections_under(outline, keys)[0])
    return _splice(text, start, start, added[1:] + "\n")


def _add(outline: Outline, keys: Keys, value: Any) -> str:
    text, parent = outline.text, keys[:-1]
    if inline := _enclosing_value(outline, keys):
        pair = f"{key_text(keys[len(inline.keys) :])} = {value_text(value)}"
        inside = text[inline.value_start + 1 : inline.end - 1].rstrip()
        if not inside:
            return _splice(text, inline.value_start, inline.end, f"{{ {pair} }}")
        end = inline.value_start + 1 + len(inside)
        return _splice(text, end, end, f", {pair}")
    # The last line that already writes into the parent table, with the section that it is in.
    holders = [s for s in outline.sections if starts_with(parent, s.keys)]
    siblings = [(s, e) for s in holders for e in s.lines if starts_with(e.keys, parent)]
    dotted = bool(siblings) and siblings[-1][0].keys != parent
    if takes_headers(keys) and not dotted:
        relatives = _sections_under(outline, parent)
        if keys[-1] == "steps":
            relatives = [s for s in relatives if s.keys == parent] or relatives
        end = relatives[-1].end if relatives and parent else len(text)
        return _splice(text, end, end, sections_text(keys, value))
    if siblings:
        section, end = siblings[-1][0], outline.line_end(siblings[-1][1].end)
    elif holders[-1].keys == parent:
        section, end = holders[-1], holders[-1].end
    else:  # only headers of its sub-tables imply the parent
        start = _start_with_comments(outline, _sections_under(outline, parent)[0])
        return _splice(text, start, start, f"[{key_text(parent)}]\n{lines_text(keys, value, parent)}\n")
    return _splice(text, end, end, lines_text(keys, value, section.keys))


def _delete(outline: Outline, keys: Keys) -> str:
    text = outline.text
    if inline := _enclosing_value(outline, keys):
        entry = min((e for e in outline.entries.values() if starts_with(e.keys, keys)), key=lambda e: e.start)
        if comma := re.match(r"\s*,\s*", text[entry.end : inline.end]):
            return _splice(text, entry.start, entry.end + comma.end(), "")
        head = text[: entry.start].rstrip()
        return head[:-1] + text[entry.end :] if head.endswith(",") else head + text[inline.end - 1 :]
    for section in reversed(outline.sections):
        if starts_with(section.keys, keys):
            head, tail = text[: _start_with_comments(outline, section)], text[section.end :]
            text = (head[:-1] if head.endswith("\n\n") and tail[:1] in ("", "\n") else head) + tail
            continue
        for line in reversed(section.lines):
            if starts_with(line.keys, keys):
                text = _splice(text, outline.line_start(line.start), outline.line_end(line.end), "")
    return text


def _enclosing_value(outline: Outline, keys: Keys) -> Entry | None:
    prefixes = (keys[:length] for length in range(len(keys) - 1, 0, -1))
    return next((outline.entries[prefix] for prefix in prefixes if prefix in outline.entries), None)


def _sections_under(outline: Outline, keys: Keys) -> list[Section]:
    return [section for section in outline.sections if starts_with(section.keys, keys)]


def _start_with_comments(outline: Outline, section: Section) -> int:
    """Comment lines straight above a header describe its table."""
    floor = outline.sections[outline.sections.index(section) - 1].end
    start = section.start
    while start > floor and outline.text[outline.line_start(start - 1) : start].lstrip().startswith("#"):
        start = outline.line_start(start - 1)
    return start


def _splice(text: str, start: int, end: int, replacement: str) -> str:
    return text[:start] + replacement + text[end:]
