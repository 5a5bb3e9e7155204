"""Merges fields over cases, so that a library gets machine terms without being edited."""

from pathlib import Path
from typing import Any

from calibration.errors import InputError
from calibration.library.documents import read_documents
from calibration.library.events import is_window
from calibration.library.shapes import is_blank, read_axes

# Two rules or sources merged key by key would be a bet that nobody wrote.
_REPLACED_WHOLE = ("rule", "fact_source")
_SHORTHANDS = {"maturity_window": "end", "lifecycle": "status", "review": "status"}


def read_overlay(path: Path) -> dict[str, dict[str, Any]]:
    match read_documents(path):
        case [dict(patches)] if all(isinstance(patch, dict) for patch in patches.values()):
            return {case_id.strip(): patch for case_id, patch in patches.items()}
    raise InputError(f"{path}: an overlay maps each case's id to the fields to merge over it")


def overlaid(case: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    """Raises ValueError, naming the field, where the patch does not fit the case."""
    if "id" in patch and str(patch["id"]) != str(case["id"]):
        raise ValueError("id: an overlay cannot rename a case; remove it")
    merged: dict[str, Any] = _merged(case, patch)
    return merged


def _merged(base: Any, patch: Any, key: str = "") -> Any:
    """Mappings merge, and anything else replaces."""
    if key in _REPLACED_WHOLE or is_blank(base) or patch is None:
        return patch
    if key == "calibration_event" and patch:
        return _merged_events(base, patch)
    if key == "axes":
        return read_axes(base) | read_axes(patch)
    if key in _SHORTHANDS:
        base, patch = (_spelt_out(one, _SHORTHANDS[key]) for one in (base, patch))
    if key == "maturity_window" and not is_window(base):
        return patch
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    return base | {name: _merged(base.get(name), value, name) for name, value in patch.items()}


def _spelt_out(value: Any, key: str) -> dict[str, Any]:
    return value if isinstance(value, dict) else {key: value}


def _merged_events(base: Any, patch: Any) -> Any:
    """Each event of the patch goes over the one with its id, or else is added."""
    events, changes = (
        [_spelt_out(one, "question") for one in (side if isinstance(side, list) else [side])]
        for side in (base, patch)
    )
    ids = [str(event.get("id", "main")) for event in events]
    for change in changes:
        wanted = str(change.get("id", ids[0] if len(ids) == 1 else "main"))
        if wanted in ids:
            events[ids.index(wanted)] = _merged(events[ids.index(wanted)], change)
        elif "id" in change:
            events.append(change)
        else:
            raise ValueError(f"calibration_event: say which by its id, one of {', '.join(ids)}")
    return events if len(events) > 1 or isinstance(base, list) else events[0]
