"""How the ledger is faring, worked out by the database so that no event has to be loaded.

These queries read the present, whatever moment the view was opened at. They avoid a `max(id)` for
each event, which turns quadratic on a freshly loaded PostgreSQL table with no statistics.
"""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import JSON, ColumnElement, Table, case, cast, func, select, type_coerce

from calibration import clock
from calibration.ledger import queue
from calibration.ledger.batches import View
from calibration.ledger.tables import event, event_terms, prediction, ruling, work
from calibration.values import UNSETTLED, Status


class Stuck(NamedTuple):
    """An event that is overdue or under review."""

    case_id: str
    event_id: str
    version: int
    round: str
    status: Status
    ends_on: str | None
    reason: str | None
    """None until the event's first ruling."""


def status_counts(view: View) -> dict[Status, int]:
    statuses = select(_status(view)).select_from(event_terms).where(_terms_in_force()).subquery()
    query = select(statuses.c.status, func.count()).group_by(statuses.c.status)
    return dict(view.connection.execute(query).all())


def prediction_count(view: View) -> int:
    return _count(view, prediction)


def changes_to_events(view: View) -> int:
    """A number that grows whenever an event is added, amended or ruled on."""
    return _count(view, event_terms) + _count(view, ruling)


def stuck_events(view: View) -> list[Stuck]:
    names = (event.c.case_id, event.c.event_id, event.c.version, event.c.round)
    query = (
        select(*names, _status(view), event_terms.c.ends_on, _latest(ruling.c.reason))
        .join_from(event, event_terms)
        .where(_terms_in_force(), _status(view).in_(["overdue", "review"]))
        .order_by(event.c.id)
    )
    return [Stuck._make(row) for row in view.connection.execute(query)]


def calendars_needed(view: View) -> dict[str, str]:
    """The last day that any unsettled event needs of each calendar."""
    as_json = type_coerce if view.connection.dialect.name == "sqlite" else cast
    calendar = as_json(event_terms.c.terms, JSON)["calendar"].as_string().label("calendar")
    needs = (
        select(calendar, event_terms.c.ends_on)
        .where(event_terms.c.terms.contains('"calendar"'))
        .where(_terms_in_force(), _status(view).in_(UNSETTLED))
        .subquery()
    )
    query = select(needs.c.calendar, func.max(needs.c.ends_on)).group_by(needs.c.calendar)
    return {code: day for code, day in view.connection.execute(query) if code}


def failures_by_series(view: View) -> dict[str, list[str]]:
    """For each main series, why each of its events last met a failing source."""
    failures, found = queue.failures(view), defaultdict(list)
    series = dict(view.rows(event_terms, "event_key", "series", having=("event_key", failures)))
    for key, name in series.items():
        found[name].append(failures[key])
    return found


def next_turn_after(view: View, moment: datetime) -> datetime | None:
    """The first time after `moment` at which an event falls due, or a lease on a due one ends."""
    free_at = case((work.c.leased_until > work.c.due_at, work.c.leased_until), else_=work.c.due_at)
    found = view.connection.scalar(select(func.min(free_at)).where(free_at > clock.stamp(moment)))
    return datetime.fromisoformat(found) if found else None


def _count(view: View, table: Table) -> int:
    return view.connection.scalar(select(func.max(table.c.id))) or 0  # Ids have no gaps.


def _terms_in_force() -> ColumnElement[bool]:
    old, new = event_terms.alias(), event_terms.alias()
    amendments = select(old.c.id).where(new.c.author.is_not(None))
    replaced = amendments.where(old.c.event_key == new.c.event_key, old.c.id < new.c.id)
    return event_terms.c.id.not_in(replaced)


def _latest(of_ruling: ColumnElement[str]) -> ColumnElement[str]:
    rulings = select(of_ruling).where(ruling.c.event_key == event_terms.c.event_key)
    return rulings.order_by(ruling.c.sequence.desc()).limit(1).scalar_subquery()


def _status(view: View) -> ColumnElement[str]:
    """`EventRecord.status`, in SQL."""
    waiting = case((event_terms.c.overdue_at <= clock.stamp(view.now), "overdue"), else_="pending")
    return func.coalesce(func.nullif(_latest(ruling.c.status), "pending"), waiting).label("status")
