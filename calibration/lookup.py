"""Finds events by the names that people use, and describes them."""

import json
from datetime import datetime
from typing import Any

from calibration.errors import InputError
from calibration.ledger import View, cases, events, history, predictions
from calibration.ledger.records import EventRecord, NewPrediction
from calibration.settlement.citations import citations
from calibration.values import PENDING_LABEL, UNSETTLED, Status


def find_event(
    view: View,
    name: str,
    *,
    version: int | None = None,
    round_name: str | None = None,
    latest: bool = False,
) -> EventRecord:
    """`name` is CASE or CASE/ID. Among several versions only `latest` may choose by itself."""
    case_id, _, event_id = name.rpartition("/")
    of_case = events.load(view, case_ids={name, case_id}) if name.isprintable() else []
    named = [one for one in of_case if one.case_id == name] or [
        one for one in of_case if one.event_id == event_id
    ]
    found = [
        one for one in named if version in (None, one.version) and round_name in (None, one.round)
    ]
    if not found:
        raise InputError(f"{name}: the ledger has no such event; see their names with list")
    # Outside a round unless one is named, and never a version that was voided as unused.
    found = [one for one in found if not one.round] or found
    found = [one for one in found if one.ruling.status != "void" or one.ruling.author] or found
    if latest:
        found = [one for one in found if one.version == found[-1].version]
    for option, values in {
        f"{name}/ID": {one.event_id for one in found},
        "--round": {one.round for one in found},
        "--version": {str(one.version) for one in found},
    }.items():
        if len(values) > 1:
            raise InputError(f"{name}: choose among {', '.join(sorted(values))}, with {option}")
    return found[0]


def list_events(
    view: View, *, status: Status | None = None, round_name: str | None = None
) -> list[dict[str, Any]]:
    if round_name:
        cases.named_round(view, round_name)
    return [
        summary(event, view.now)
        for event in events.load(view)
        if round_name in (None, event.round) and status in (None, event.status(view.now))
    ]


def summary(event: EventRecord, now: datetime) -> dict[str, Any]:
    status, (cause, reason), frozen = event.status(now), event.why(now), event.frozen
    return event.names() | {
        "status": status,
        "label": PENDING_LABEL if status in UNSETTLED else status,
        "outcome": event.outcome,
        "cause": cause,
        "reason": reason,
        "question": frozen.question,
        "kind": frozen.kind,
        "as_of": frozen.as_of,
        "ends_on": frozen.ends_on,
        "closes_at": frozen.closes_at,
        "matures_at": frozen.matures_at,
    }


def details(view: View, event: EventRecord) -> dict[str, Any]:
    """The event's terms, its case's versions, every ruling with its evidence, its predictions."""
    frozen = event.frozen
    return summary(event, view.now) | {
        "timezone": frozen.timezone,
        "terms": _parsed(frozen.terms),
        "in_words": frozen.source_note,
        "evidence": citations(view, event.ruling),
        "versions": [
            {"version": revision.version, "reason": revision.reason}
            for revision in cases.revisions(view, [event.case_id])
        ],
        "original_terms": _parsed(events.terms_history(view, [event.key])[0][1].terms),
        "history": [_step(view, step) for step in history.steps(view, [event.key])],
        "predictions": [_prediction(one) for one in predictions.on_events(view, [event.key])],
    }


def _step(view: View, step: history.Step) -> dict[str, Any]:
    ruling = step.ruling
    return {
        "recorded_at": step.recorded_at,
        "status": ruling.status,
        "outcome": _parsed(ruling.outcome),
        "reason": ruling.reason,
        "by": ruling.author,
        "approved_by": ruling.approver,
        "evidence": citations(view, ruling),
        "terms": _parsed(step.frozen.terms),
    }


def _prediction(prediction: NewPrediction) -> dict[str, Any]:
    fields = prediction._asdict() | {"forecast": _parsed(prediction.forecast)}
    del fields["event_key"]
    return fields


def _parsed(stored: str | None) -> Any:
    return json.loads(stored) if stored else None
