"""Admits predictions: on time, of the right kind, and once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from calibration import clock
from calibration.intake.records import PredictionRow
from calibration.ledger import Batch, predictions
from calibration.ledger.records import EventRecord, GateVerdict, NewPrediction
from calibration.registration.receipt import Receipt
from calibration.registration.targets import Targets
from calibration.registration.verdicts import add_unseen
from calibration.values import ALL_GATES, bucket_labels

_COLUMN_FOR = {"binary": "probability", "buckets": "probabilities", "value": "quantiles"}


@dataclass(frozen=True)
class Admission:
    stale_days: int
    round: str = ""
    backfill: bool = False
    regression: bool = False


class _Marks(NamedTuple):
    made_at: str
    claimed_at: str | None
    backfilled: bool
    stale: bool
    regression: bool


def register_predictions(
    batch: Batch, rows: Sequence[PredictionRow], admission: Admission
) -> Receipt:
    """Adds the good rows, and lists the others as skipped."""
    targets = Targets(batch, {row.case_id for row in rows}, admission.round)
    known = predictions.forecasts(batch, [e.key for each in targets.events.values() for e in each])
    receipt, new, verdicts = Receipt(), [], []

    event_of = cache(targets.event)

    @cache
    def marks_of(case_id: str, event_id: str, claimed: datetime | None) -> _Marks:
        status = targets.case(case_id).profile.status
        return _admit(event_of(case_id, event_id), status, claimed, batch.now, admission)

    for row in rows:
        try:
            event = event_of(row.case_id, row.event_id)
            run = (row.agent, row.agent_version, row.run_id, row.trial, row.variant)
            identity, forecast = (event.key, *run), _forecast(row, event)
            if identity not in known:
                marks = marks_of(row.case_id, row.event_id, row.made_at)
                new.append(NewPrediction._make(identity + forecast + marks))
                known[identity] = forecast
            elif known[identity] == forecast:
                receipt.duplicates += 1
            else:
                raise ValueError(
                    f"{_COLUMN_FOR[event.frozen.kind]}: {row.agent} already gave another forecast "
                    f"on {event.name}, which stands; a repeat needs its own trial or run_id"
                )
        except ValueError as error:
            receipt.skipped.append(f"{row.place}: {error}")
            continue
        if row.hard_gate is not None:
            case = (event.case_id, event.version, event.round)
            verdicts.append(GateVerdict(*case, *run, ALL_GATES, row.hard_gate, ""))
    predictions.add(batch, new)
    add_unseen(batch, verdicts)
    receipt.registered = len(new)
    if stale := sum(prediction.stale for prediction in new):
        receipt.warnings.append(
            f"{stale} stale: made over {admission.stale_days} days after as_of. A stale prediction "
            "supports no formal claim, and is excluded on a touch, aggregate or drawdown rule"
        )
    return receipt


def _forecast(row: PredictionRow, event: EventRecord) -> tuple[float | None, str | None]:
    kind = event.frozen.kind
    if kind == "binary" and row.probability is not None:
        return row.probability, None
    if kind == "value" and row.quantiles:
        return None, json.dumps(row.quantiles)
    if kind == "buckets" and row.probabilities:
        labels = bucket_labels(event.frozen)
        if set(row.probabilities) != set(labels):
            raise ValueError(
                f"probabilities: give one for each of {', '.join(labels)}, and no other"
            )
        return None, json.dumps({label: row.probabilities[label] for label in labels})
    raise ValueError(f"{_COLUMN_FOR[kind]}: {event.name} takes this kind of forecast; fill it in")


def _admit(
    event: EventRecord, status: str, claimed: datetime | None, now: datetime, admission: Admission
) -> _Marks:
    if status == "retired":
        raise ValueError(f"case_id: {event.case_id} is retired and takes no more; remove the row")
    if status == "deprecated" and not admission.regression:
        raise ValueError(f"case_id: {event.case_id} is deprecated; register with --regression")
    frozen = event.frozen
    claimed = claimed and clock.in_zone(claimed, frozen.timezone)
    if claimed and claimed > now + clock.SKEW:
        raise ValueError(f"made_at: {claimed} is in the future; correct it, or give its zone")
    backfilled = admission.backfill and claimed is not None
    made = min(claimed, now) if claimed and backfilled else now
    if frozen.closes_at and clock.stamp(made) >= frozen.closes_at:
        mend = "made_at must precede that" if backfilled else "history needs made_at and --backfill"
        closed = f"predictions on {event.name} closed at {clock.shown(frozen.closes_at)}"
        raise ValueError(f"made_at: too late, {closed}; {mend}")
    if event.is_decided and not backfilled:
        raise ValueError(f"case_id: {event.name} is already {event.ruling.status}; remove the row")
    waited = (clock.day_in(made, frozen.timezone) - date.fromisoformat(frozen.as_of)).days
    return _Marks(
        made_at=clock.stamp(made),
        claimed_at=clock.stamp(claimed) if claimed else None,
        backfilled=backfilled,
        stale=waited > admission.stale_days and not frozen.states_deadline,
        regression=admission.regression,
    )
