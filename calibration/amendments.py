"""The two ways in which frozen terms may change: a new source, and terms for a prose event."""

import json
from datetime import date
from typing import Any

from pydantic import ValidationError

from calibration.errors import InputError
from calibration.faults import describe
from calibration.ledger import Batch, events
from calibration.ledger.records import EventRecord, Signature
from calibration.library.events import Event
from calibration.library.freezing import freeze
from calibration.values import FrozenEvent

_OF_ANY_SOURCE = ("frequency", "vintage", "adjust", "fallback", "confirm")
_TERM_KEYS = {"maturity_window", "fact_source", "rule"}


def replace_source(
    batch: Batch,
    event: EventRecord,
    new: dict[str, Any],
    signed: Signature,
    *,
    instead_of: dict[str, Any] | None = None,
) -> None:
    """`new` is a whole source, or only the keys that change.

    It replaces the event's main source, or else each source that has the keys `instead_of`.
    """
    frozen = event.frozen
    if frozen.terms is None:
        raise InputError(f"{event.name}: it is only words and has no source; give it --terms")
    before = json.loads(frozen.terms)
    old = instead_of or before["fact_source"]

    def replaced(fields: dict[str, Any]) -> dict[str, Any]:
        if "vintage" not in fields or not old.items() <= fields.items():
            return fields
        same_type = new.get("type", fields["type"]) == fields["type"]
        return (fields if same_type else {key: fields.get(key) for key in _OF_ANY_SOURCE}) | new

    terms = json.loads(frozen.terms, object_hook=replaced)
    if terms == before:
        raise InputError(f"--source: it would change no source of {event.name}; see them with show")
    window = {key: terms.get(key) for key in ("start", "end", "calendar", "roll")}
    written = {"fact_source": terms["fact_source"], "rule": terms["rule"]}
    again = _frozen_again(event, written, window | {"timezone": frozen.timezone}, "--source")
    events.replace_terms(
        batch, event, frozen._replace(terms=again.terms, series=again.series), signed
    )


def give_terms(
    batch: Batch, event: EventRecord, written: dict[str, Any], signed: Signature
) -> None:
    """`written` has the `fact_source`, `rule` and `maturity_window` of a case's event."""
    frozen = event.frozen
    if frozen.series or (frozen.terms and json.loads(frozen.terms)["rule"]["type"] != "outcome"):
        raise InputError(f"{event.name}: its terms are fixed; replace its --source, or void it")
    if not {"fact_source", "rule"} <= written.keys() <= _TERM_KEYS:
        raise InputError("--terms: give fact_source and rule and, if needed, maturity_window")
    window = written.get("maturity_window") or {}
    window = window if isinstance(window, dict) else {"end": window}
    zone = {} if "calendar" in window else {"timezone": frozen.timezone}
    again = _frozen_again(event, written, {"end": frozen.ends_on} | zone | window, "--terms")
    if again.kind != frozen.kind or frozen.ends_on not in (None, again.ends_on):
        raise InputError(
            f"--terms: {event.name} was predicted as {frozen.kind}, ending on "
            f"{frozen.ends_on or 'an unknown day'}; keep to that"
        )
    kept = ["question", "cluster", "reference_probability", "states_deadline", "source_note"]
    kept += ["closes_at"] if frozen.states_deadline else []
    unchanged = {name: getattr(frozen, name) for name in kept}
    events.replace_terms(batch, event, again._replace(**unchanged), signed)


def _frozen_again(
    event: EventRecord, written: dict[str, Any], window: dict[str, Any], option: str
) -> FrozenEvent:
    fields = written | {"maturity_window": window}
    try:
        again = freeze(Event.model_validate(fields), date.fromisoformat(event.frozen.as_of))
    except ValidationError as error:
        raise InputError(*(f"{option}: {line}" for line in describe(error, fields))) from None
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if again.terms is None:
        raise InputError(f"{option}: these are still only words; give a rule and a window's end")
    return again
