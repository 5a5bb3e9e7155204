"""What `check` looks for besides the faults that stop a library from being read."""

import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from calibration.library.events import Event
from calibration.library.freezing import freeze
from calibration.library.gates import declared_gates
from calibration.library.oversights import oversights
from calibration.library.reading import Entry, Library
from calibration.library.shapes import is_blank
from calibration.values import FrozenEvent
from settlement_rules import FactSource, Terms

_SIX_PARTS = {
    "input": ("goal", "input", "prompt"),
    "must do": (
        *("expected_cognition", "pass_criteria", "assertions"),
        *("trajectory_expectations", "golden_calculations"),
    ),
    "must not": ("never_allowed_actions", "boundary", "anti_padding"),
    "how judged": ("assertions", "pass_criteria", "golden_calculations"),
    "evidence": ("audit_requirements",),
    "source and version": ("provenance", "authoring"),
}
_LAST_DAY_OF_THE_MONTH_BEFORE = 7
"""The sec source counts a fiscal period that ends by this day as the month before's."""


def find_faults(library: Library, *, explicit_lifecycle: bool = False) -> list[str]:
    """The library's faults, then those that concern only running a case, and stop no `sync`."""
    faults = list(library.faults)
    for entry in library.entries:
        found = [] if entry.case.is_retired else list(_unrunnable(entry))
        lifecycle = entry.document.get("lifecycle")
        status = lifecycle.get("status") if isinstance(lifecycle, dict) else lifecycle
        if explicit_lifecycle and is_blank(status):
            found.append("lifecycle.status: not stated; write active, deprecated or retired")
        faults += [f"{entry.place}: {fault}" for fault in found]
    return faults


def find_warnings(library: Library, today: date) -> dict[str, list[str]]:
    """By kind, the weightiest first."""
    found: dict[str, list[str]] = {"keys": [], "sources": [], "prose": [], "parts": []}
    for entry in library.entries:
        lines = {"keys": list(oversights(entry.document))}
        if not entry.case.is_retired:
            lines["sources"] = [
                f"event {event_id}: {doubt}"
                for event_id, terms in machine_terms(entry, today).items()
                for source in terms.sources()
                for doubt in _doubts(source, terms, library.folder)
            ]
            lines["prose"] = list(_prose(entry))
            lines["parts"] = list(_lacks(entry))
        for kind, each in lines.items():
            found[kind] += [f"{entry.place}: {line}" for line in dict.fromkeys(each)]
    found["keys"] += _split_cells(library)
    return found


def machine_terms(entry: Entry, today: date) -> dict[str, Terms]:
    """By event id. An event that serves only rounds has the terms of a round opened today."""
    frozen = {
        event.id: entry.events.get(event.id) or _in_a_round(event, today)
        for event in entry.case.calibration_event
    }
    return {
        event_id: Terms.model_validate_json(one.terms)
        for event_id, one in frozen.items()
        if one and one.terms
    }


def _in_a_round(event: Event, today: date) -> FrozenEvent | None:
    try:
        return freeze(event.model_copy(update={"closes_at": None}), today)
    except ValueError:
        return None  # Its dates are at fault, which is reported as such.


def _split_cells(library: Library) -> Iterator[str]:
    first_seen: dict[tuple[str, str], str] = {}
    for entry in library.entries:
        for axis, values in entry.case.axes.items():
            for value in values:
                usual = first_seen.setdefault((axis, value.casefold().rstrip(".。")), value)
                if value != usual:
                    cause = f"{value!r} is counted apart from {usual!r}"
                    yield f"{entry.place}: axes.{axis}: {cause}; spell them alike"


def _unrunnable(entry: Entry) -> Iterator[str]:
    if is_blank(entry.document.get("tool_contracts")):
        return
    for name in ("initial_environment", "assertions"):
        if is_blank(entry.document.get(name)):
            yield f"{name}: missing, though the case has tool_contracts; add it"


def _lacks(entry: Entry) -> Iterator[str]:
    events = entry.case.calibration_event
    implied = {
        "input": any(event.question for event in events),
        "must not": declared_gates(entry.document),
        "how judged": events,
    }
    lacking = [
        f"{part} ({names[0]})"
        for part, names in _SIX_PARTS.items()
        if not implied.get(part) and is_blank([entry.document.get(name) for name in names])
    ]
    if lacking:
        yield f"lacks {', '.join(lacking)}"


def _prose(entry: Entry) -> Iterator[str]:
    for event in entry.case.calibration_event:
        if event.rule is None or "fact_source: " in event.words:
            window = "" if event.maturity_window.end else ", with no readable maturity,"
            mend = "--overlay can give it terms"
            yield f"event {event.id}: it is in words{window} and waits for resolve; {mend}"


def _doubts(first: FactSource, terms: Terms, folder: Path) -> Iterator[str]:
    for source in first.with_seconds():
        if source.type == "file":
            path = source.own_keys["path"]
            if not os.path.isfile(folder / path.replace("\\", "/")):  # noqa: PTH113  It never raises.
                yield f"{path} is not in the library's folder; add it before the window ends"
        elif source.type == "yahoo" and source.frequency == "daily" and not terms.calendar:
            yield (
                f"without a calendar, a day that yahoo omits for {source.own_keys['symbol']} "
                "passes for a holiday; add maturity_window.calendar, such as XNYS"
            )
        elif source.type == "sec" and terms.end.day <= _LAST_DAY_OF_THE_MONTH_BEFORE:
            yield (
                f"the window ends on {terms.end}, but a fiscal period that ends then counts in the "
                "month before; to ask for that period, end the window on that month's last day"
            )
