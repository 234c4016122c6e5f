"""The manual's pages and sections. A place in it is written as a link is: "page.md" or "page.md#section"."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from heddle.errors import HeddleError, os_reason
from heddle.storage import resource

_TOP = resource().parent  # holds README.md and docs/, in a checkout and in a wheel
FOLDER = _TOP / "docs"
_LISTED = re.compile(r"^\| \[(.+?)\]\(docs/([\w-]+\.md)\)", re.MULTILINE)
_COMMENT = re.compile(r"^<!--.*?-->$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"#{1,6} (.+)")


@dataclass(frozen=True)
class Section:
    place: str
    title: str
    text: str


@dataclass(frozen=True)
class Page:
    """It has a section for each heading, the first being its title's."""

    name: str
    title: str
    markdown: str
    sections: tuple[Section, ...]


@cache
def pages() -> dict[str, Page]:
    """By file name, in the order and with the short titles of the README's table."""
    try:
        titles = {name: title for title, name in _LISTED.findall((_TOP / "README.md").read_text("utf-8"))}
        texts = {
            file.name: file.read_text("utf-8") for file in sorted(FOLDER.iterdir()) if file.suffix == ".md"
        }
    except OSError as error:
        raise HeddleError(f"The manual cannot be read: {os_reason(error)}.", file=error.filename) from None
    return {name: _page(name, titles.get(name), texts[name]) for name in titles | texts if name in texts}


def search(query: str) -> list[Section]:
    """The sections that hold every word."""
    words = query.casefold().split()
    sections = (section for page in pages().values() for section in page.sections)
    return [each for each in sections if all(word in each.text.casefold() for word in words)]


def _page(name: str, title: str | None, text: str) -> Page:
    markdown = _COMMENT.sub("", text)
    parts: dict[str, tuple[str, list[str]]] = {}
    lines: list[str] = []
    in_code = False
    for line in markdown.splitlines():
        in_code ^= line.lstrip().startswith("```")
        if not in_code and (found := _HEADING.fullmatch(line)):
            heading, lines = found[1].replace("`", ""), []
            parts[f"{name}#{_anchor(heading, name, parts)}" if parts else name] = (heading, lines)
        lines.append(line)
    sections = tuple(Section(place, heading, "\n".join(lines)) for place, (heading, lines) in parts.items())
    return Page(name, title or (sections[0].title if sections else name), markdown, sections)


def _anchor(heading: str, page: str, taken: dict[str, tuple[str, list[str]]]) -> str:
    """As GitHub makes them, so that one link works in both."""
    anchor = stem = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    repeats = 0
    while f"{page}#{anchor}" in taken:
        repeats += 1
        anchor = f"{stem}-{repeats}"
    return anchor
