"""Keys that would be kept as unknown, though their author meant one that changes a result."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from calibration.library.events import Event, Window, event_slots
from calibration.library.shapes import folded, read_axes

_NEARNESS = 0.8
_CASE_KEYS = (
    *("calibration_event", "initial_environment", "lifecycle", "held_out", "axes"),
    *("never_allowed_actions", "authz_gated_actions", "compliance_context"),
    *("assertions", "pass_criteria", "tool_contracts"),
)
_EVENT_KEYS = Event.model_fields.keys() - {"words"}
_BELONG_BELOW_THE_CASE = {
    **dict.fromkeys(_EVENT_KEYS - {"id", "question"}, "calibration_event"),
    **dict.fromkeys(("status", "review"), "lifecycle"),
    "as_of": "initial_environment",
    "business_type": "axes",
}
_BELONG_OUTSIDE_THE_EVENT = {"as_of": "the case's initial_environment", "held_out": "the case"}
_BELONG_BELOW_THE_EVENT = {
    **dict.fromkeys(Window.model_fields, "maturity_window"),
    **dict.fromkeys(("frequency", "vintage", "adjust", "fallback", "confirm"), "fact_source"),
    **dict.fromkeys(("baseline", "unit", "round"), "rule"),
}


def oversights(document: dict[str, Any]) -> Iterator[str]:
    yield from _strays(document, "", _CASE_KEYS, _BELONG_BELOW_THE_CASE)
    yield from _strays(read_axes(document.get("axes")), "axes.", ["business_type"], {})
    yield from _strays(document.get("initial_environment"), "initial_environment.", ["as_of"], {})
    if isinstance(lifecycle := document.get("lifecycle"), dict):
        homes = {"compliance": "lifecycle.review", "held_out": "the case"}
        yield from _strays(lifecycle, "lifecycle.", ("status", "review", "change_reason"), homes)
        yield from _strays(
            lifecycle.get("review"), "lifecycle.review.", ("status", "compliance"), {}
        )
    written = document.get("calibration_event")
    for index, event in enumerate(event_slots(written)):
        path = f"calibration_event{f'[{index}]' if isinstance(written, list) else ''}."
        homes = _BELONG_OUTSIDE_THE_EVENT | _BELONG_BELOW_THE_EVENT
        yield from _strays(event, path, _EVENT_KEYS, homes)


def _strays(fields: Any, path: str, known: Collection[str], homes: dict[str, str]) -> Iterator[str]:
    if not isinstance(fields, dict):
        return
    absent = {folded(name): name for name in known if name not in fields}
    for key in fields:
        if key in homes:
            yield f"{path}{key}: it has no effect here; move it into {homes[key]}"
        elif key not in known and (meant := _nearest(folded(key), absent)):
            yield f"{path}{key}: an unknown key, which has no effect; did you mean {absent[meant]}?"


def _nearest(key: str, names: Collection[str]) -> str | None:
    swapped = [name for name in names if sorted(name) == sorted(key)]
    return next(iter(swapped or get_close_matches(key, names, cutoff=_NEARNESS)), None)
