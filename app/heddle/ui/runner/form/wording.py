"""Errors name places as the project file does. The form has its own words for them."""

from __future__ import annotations

import re

_PLACE = re.compile(
    r"'?(?:runs\.[\w.-]+?\.)?(?:steps\[(?P<step>\d+)\]|(?P<table>buffers|values|expect)\.(?P<name>\w+))"
    r"(?P<rest>(?:\.\w+|\[\d+\])*)'?(?=: | must | needs | cannot | is not )"
)
_TABLES = {"buffers": "Buffer", "values": "Value", "expect": "Check of"}
_STEP_KEYS = {"global": "global size", "local": "local size", "args": "argument", "attributes": "attribute"}


def in_form_words(message: str) -> str:
    """`steps[0].local[1]` becomes `Step 1 local size (y)`."""
    if not (place := _PLACE.match(message)):
        return message
    keys = re.findall(r"\w+", place["rest"])
    words = [f"(item {int(key) + 1})" if key.isdecimal() else key for key in keys]
    if place["step"]:
        subject = f"Step {int(place['step']) + 1}"
        if keys[:1] in (["global"], ["local"]) and keys[1:] in (["0"], ["1"], ["2"]):
            words[1] = f"({'xyz'[int(keys[1])]})"
        words[:1] = [_STEP_KEYS.get(key, key) for key in words[:1]]
    else:
        subject = f"{_TABLES[place['table']]} {place['name']}"
        words[:1] = ["data" if key == "init" else key for key in words[:1]]
    rest = message[place.end() :].replace("the key 'global', with", "a global size:")
    return " ".join([subject, *words]) + rest
