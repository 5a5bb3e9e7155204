"""How the ledger is faring, worked out by the database so that no event has to be loaded.

These queries read the present, whatever moment the view was opened at.
"""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import JSON, ColumnElement, FromClause, Table, case, cast, func, select, type_coerce

from calibration import clock
from calibration.ledger.batches import View
from calibration.ledger.tables import event, event_terms, prediction, ruling, work
from calibration.values import UNSETTLED, Status


class Stuck(NamedTuple):
    """An event that is overdue or under review."""

    key: int
    case_id: str
    event_id: str
    version: int
    round: str
    status: Status
    ends_on: str | None
    reason: str | None
    """None until the event's first ruling."""


def status_counts(view: View) -> dict[Status, int]:
    statuses = select(_status(view)).select_from(_events_today()).subquery()
    query = select(statuses.c.status, func.count()).group_by(statuses.c.status)
    return dict(view.connection.execute(query).all())


def prediction_count(view: View) -> int:
    return view.connection.scalar(select(func.max(prediction.c.id))) or 0  # Ids have no gaps.


def stuck_events(view: View) -> list[Stuck]:
    names = (event.c.id, event.c.case_id, event.c.event_id, event.c.version, event.c.round)
    query = (
        select(*names, _status(view), event_terms.c.ends_on, ruling.c.reason)
        .select_from(_events_today())
        .where(_status(view).in_(["overdue", "review"]))
        .order_by(event.c.id)
    )
    return [Stuck._make(row) for row in view.connection.execute(query)]


def calendars_needed(view: View) -> dict[str, str]:
    """The last day that any unsettled event needs of each calendar."""
    as_json = type_coerce if view.connection.dialect.name == "sqlite" else cast
    calendar = as_json(event_terms.c.terms, JSON)["calendar"].as_string().label("calendar")
    needs = (
        select(calendar, event_terms.c.ends_on)
        .select_from(_events_today())
        .where(event_terms.c.terms.contains('"calendar"'), _status(view).in_(UNSETTLED))
        .subquery()
    )
    query = select(needs.c.calendar, func.max(needs.c.ends_on)).group_by(needs.c.calendar)
    return {code: day for code, day in view.connection.execute(query) if code}


def failing_series(view: View) -> list[tuple[str, str, int]]:
    """Each main series whose events last met a failing source, why, and how many events."""
    query = (
        select(event_terms.c.series, func.min(work.c.failure), func.count())
        .select_from(work.join(event_terms, _is_latest(event_terms, work.c.event_key)))
        .where(work.c.failure.is_not(None))
        .group_by(event_terms.c.series)
        .order_by(event_terms.c.series)
    )
    return [(series, why, events) for series, why, events in view.connection.execute(query)]


def next_turn_after(view: View, moment: datetime) -> datetime | None:
    """The first time after `moment` at which an event falls due, or a lease on a due one ends."""
    free_at = case((work.c.leased_until > work.c.due_at, work.c.leased_until), else_=work.c.due_at)
    found = view.connection.scalar(select(func.min(free_at)).where(free_at > clock.stamp(moment)))
    return datetime.fromisoformat(found) if found else None


def _events_today() -> FromClause:
    """Each event beside its latest terms and, if it has one, its latest ruling."""
    with_terms = event.join(event_terms, _is_latest(event_terms, event.c.id))
    return with_terms.outerjoin(ruling, _is_latest(ruling, event.c.id))


def _is_latest(table: Table, event_key: ColumnElement[int]) -> ColumnElement[bool]:
    other = table.alias()
    latest = select(func.max(other.c.id)).where(other.c.event_key == event_key)
    return table.c.id == latest.correlate_except(other).scalar_subquery()


def _status(view: View) -> ColumnElement[Status]:
    """`EventRecord.status`, in SQL."""
    return case(
        (ruling.c.status != "pending", ruling.c.status),
        (event_terms.c.overdue_at <= clock.stamp(view.now), "overdue"),
        else_="pending",
    ).label("status")
