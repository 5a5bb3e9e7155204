"""Turns pydantic's errors into lines that name the field, the cause and the mend."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

_MESSAGES = {
    "extra_forbidden": "unknown key; check its spelling, or remove it",
    "missing": "missing; add it",
    "model_type": "should be a mapping of keys to values",
    "union_tag_not_found": "the key type is missing; add it",
}


def describe(error: ValidationError, written: Any = None, prefix: str = "") -> list[str]:
    """One line per field. `written` is the input, which tells its keys from pydantic's own tags."""
    messages: dict[str, list[str]] = {}
    for fault in error.errors():
        field = prefix + _path(fault["loc"], written, names_last=fault["type"] == "missing")
        message = _MESSAGES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        messages.setdefault(field.lstrip("."), []).append(message.replace("Input s", "s"))
    return [
        f"{field}: {', or '.join(causes)}".removeprefix(": ") for field, causes in messages.items()
    ]


def _path(location: tuple[int | str, ...], value: Any, *, names_last: bool) -> str:
    if value is None:
        return ".".join(map(str, location))
    path = ""
    for depth, step in enumerate(location, start=1):
        is_tag = isinstance(value, Mapping) and step == value.get("type") and depth < len(location)
        if isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
        elif isinstance(value, Mapping) and step in value and not is_tag:
            path, value = f"{path}.{step}", value[step]
        elif names_last and depth == len(location):
            path = f"{path}.{step}"
    return path
