"""When things were recorded, and what people changed."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select

from calibration.ledger import events, tables
from calibration.ledger.batches import View
from calibration.ledger.records import Correction, Ruling, Signature
from calibration.values import FrozenEvent


class Step(NamedTuple):
    """A ruling, with the terms under which it was made."""

    record_id: int
    recorded_at: str
    ruling: Ruling
    frozen: FrozenEvent


def recorded_times(view: View) -> dict[int, str]:
    """Each batch's time, by its id."""
    rows = view.connection.execute(select(tables.batch.c.id, tables.batch.c.recorded_at))
    return dict(rows.all())


def present(view: View) -> datetime:
    """Now, or the latest batch's time if some machine's clock ran ahead: no record is hidden."""
    latest = view.connection.scalar(select(func.max(tables.batch.c.recorded_at)))
    return max(view.now, datetime.fromisoformat(latest)) if latest else view.now


def steps(view: View, keys: Collection[int] | None = None) -> list[Step]:
    times = recorded_times(view)
    terms: dict[int, list[tuple[int, FrozenEvent]]] = {}
    for key, frozen, batch_id in events.terms_history(view, keys):
        terms.setdefault(key, []).append((batch_id, frozen))
    found = []
    columns = ("id", "batch_id", *Ruling._fields)
    for record_id, batch_id, *fields in view.rows(
        tables.ruling, *columns, having=("event_key", keys)
    ):
        ruling = Ruling._make(fields)
        in_force = [frozen for since, frozen in terms[ruling.event_key] if since <= batch_id]
        found.append(Step(record_id, times[batch_id], ruling, in_force[-1]))
    return found


def corrections(view: View) -> list[Correction]:
    """Everything that a person attested, voided or amended, oldest first."""
    signed = view.select(tables.ruling, "event_key").where(tables.ruling.c.author.is_not(None))
    keys = set(view.connection.scalars(signed))
    touched = {event.key: event for event in events.load(view, keys=keys)}
    found, decided = [], set()
    for _, recorded_at, ruling, _ in steps(view, keys):
        event = touched[ruling.event_key]
        if ruling.author:
            settling = "corrected" if event.key in decided else "attested"
            action = {"settled": settling, "void": "voided"}.get(ruling.status, "amended")
            signature = Signature(ruling.author, ruling.reason, ruling.approver)
            about = (event.case_id, event.version, event.key)
            found.append(Correction(recorded_at, action, *about, ruling.outcome or "", signature))
        if ruling.status in ("settled", "void"):
            decided.add(event.key)
    times = recorded_times(view)
    amended = view.select(tables.verdict).where(tables.verdict.c.replaces.is_not(None))
    for row in view.connection.execute(amended):
        detail = f"{row.agent}, {row.gate}: {'pass' if row.passed else 'fail'}"
        signature = Signature(row.author, row.reason, row.approver)
        about_case = (row.case_id, row.version, None)
        found.append(
            Correction(times[row.batch_id], "gate_amended", *about_case, detail, signature)
        )
    return sorted(found, key=lambda correction: correction.recorded_at)
