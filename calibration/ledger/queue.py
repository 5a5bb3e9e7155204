"""The work queue. It saves effort; the ledger's constraints are what keep settlement single."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, except_, func, or_, select, update

from calibration import clock
from calibration.ledger.batches import View, slices
from calibration.ledger.engines import upsert
from calibration.ledger.tables import event_terms, ruling, work

ALWAYS = ""
"""Sorts before every time stamp."""


class Turn(NamedTuple):
    """An event's place in the queue."""

    event_key: int
    due_at: str
    ready_at: str
    attempts: int = 0
    failure: str | None = None
    leased_until: str | None = None


def enter(view: View, keys: Collection[int]) -> None:
    now = clock.stamp(view.now)
    put(view.connection, [Turn(key, now, ALWAYS) for key in keys])


def put(connection: Connection, turns: Sequence[Turn]) -> None:
    if turns:
        connection.execute(upsert(connection, work), [turn._asdict() for turn in turns])


def leave(view: View, keys: Collection[int]) -> None:
    for some in slices(keys):
        view.connection.execute(delete(work).where(work.c.event_key.in_(some)))


def forgotten(view: View) -> list[int]:
    """Open events that have a source to ask, and yet no place in the queue."""
    last_terms = select(func.max(event_terms.c.id)).group_by(event_terms.c.event_key)
    last_rulings = select(func.max(ruling.c.id)).group_by(ruling.c.event_key)
    query = except_(
        select(event_terms.c.event_key).where(
            event_terms.c.id.in_(last_terms), event_terms.c.series.is_not(None)
        ),
        select(ruling.c.event_key).where(
            ruling.c.id.in_(last_rulings), ruling.c.status.in_(["settled", "void"])
        ),
        select(work.c.event_key),
    )
    return list(view.connection.scalars(query))


def _is_due(now: datetime, *, eager: bool) -> ColumnElement[bool]:
    columns = (work.c.due_at, work.c.ready_at) if eager else (work.c.due_at,)
    return or_(*(column <= clock.stamp(now) for column in columns))


def due(view: View, *, eager: bool) -> list[int]:
    """`eager` adds the events that are only waiting out a back-off."""
    query = select(work.c.event_key).where(_is_due(view.now, eager=eager))
    return list(view.connection.scalars(query))


def claim(
    connection: Connection,
    keys: Collection[int],
    *,
    now: datetime,
    until: datetime,
    eager: bool,
    take_over: bool,
) -> dict[int, int]:
    """Lease those of `keys` that are still due, and return their attempts so far.

    `take_over` claims what other workers hold, and only that.
    """
    held = func.coalesce(work.c.leased_until, "") > clock.stamp(now)
    free = (
        select(work.c.event_key)
        .where(work.c.event_key.in_(keys), _is_due(now, eager=eager), held if take_over else ~held)
        .with_for_update(skip_locked=True)
    )
    leased = update(work).where(work.c.event_key.in_(free)).values(leased_until=clock.stamp(until))
    rows = connection.execute(leased.returning(work.c.event_key, work.c.attempts))
    return dict(rows.all())


def next_due_at(view: View) -> str | None:
    found: str | None = view.connection.scalar(select(func.min(work.c.due_at)))
    return found


def failures(view: View) -> dict[int, str]:
    """Why the last attempt on each event met a failing source."""
    query = select(work.c.event_key, work.c.failure).where(work.c.failure.is_not(None))
    return dict(view.connection.execute(query).all())


def release(view: View, keys: Collection[int]) -> None:
    view.connection.execute(
        update(work).where(work.c.event_key.in_(keys)).values(leased_until=None)
    )
