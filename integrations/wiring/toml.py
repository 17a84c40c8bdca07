"""Change the value of a TOML file while keeping its comments and layout."""

from collections.abc import MutableMapping
from typing import Any

import tomlkit


def loads(text: str) -> dict[str, Any]:
    return tomlkit.parse(text).unwrap()


def patch(text: str, new: dict[str, Any]) -> str:
    """`text` with the fewest edits that make `new` its value."""
    document = tomlkit.parse(text)
    _patch(document, document.unwrap(), new)
    return tomlkit.dumps(document)


def _patch(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if value == old.get(key):
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _patch(table[key], old[key], value)
        else:
            table[key] = value
