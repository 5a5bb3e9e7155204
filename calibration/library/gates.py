"""Finds the hard gates that a case declares, in fields whose inner form is not fixed."""

import json
from collections.abc import Mapping
from typing import Any

_NAME_KEYS = ("id", "name", "action", "description")
_RED_LINE_KEYS = ("red_lines", "redlines", "red_line", "红线")
_NO = ("", "none", "false", "no", "off", "0", "否")


def names_in(value: Any) -> tuple[str, ...]:
    """The names in a text, a list of texts or records, or a mapping from name to details."""
    if isinstance(value, list):
        return tuple(dict.fromkeys(_name(item) for item in value if item not in (None, "")))
    if isinstance(value, dict) and not _is_record(value):
        return tuple(value)
    return () if value in (None, "") else (_name(value),)


def declared_gates(fields: Mapping[str, Any]) -> tuple[str, ...]:
    gates = [*names_in(fields.get("never_allowed_actions"))]
    gates += names_in(fields.get("authz_gated_actions"))
    if isinstance(context := fields.get("compliance_context"), dict):
        gates += [name for key in _RED_LINE_KEYS for name in names_in(context.get(key))]
    return tuple(dict.fromkeys(gates + _marked(fields.get("assertions"))))


def _marked(value: Any, key: str = "") -> list[str]:
    """Assertions marked `hard_gate`, however they are grouped."""
    if isinstance(value, list):
        return [name for item in value for name in _marked(item)]
    if not isinstance(value, dict):
        return []
    if str(value.get("hard_gate")).lower() not in _NO:
        return [key if key and not _is_record(value) else _name(value)]
    return [name for key, item in value.items() for name in _marked(item, key)]


def _is_record(value: dict[str, Any]) -> bool:
    return any(key in value for key in _NAME_KEYS)


def _name(item: Any) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in _NAME_KEYS if item.get(key)), item)
    return item.strip() if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
