"""What needs the operator. `status`, the webhook and /metrics all tell this one story."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, NamedTuple, get_args

from calibration import clock
from calibration.ledger import View, health, queue
from calibration.settings.service import ServiceSettings
from calibration.settlement.sweep import last_sweep_at
from calibration.values import Status, event_name
from fact_sources.calendars import last_known_day

Kind = Literal["stalled", "source", "calendar", "review", "overdue"]

_LONGEST_NEGLECT = timedelta(hours=25)  # A daily `settle` from cron is enough.
_QUARTER_HOUR = 900


class Condition(NamedTuple):
    kind: Kind
    subject: str
    detail: str

    @property
    def key(self) -> str:
        """The same for as long as the condition lasts, however its detail changes."""
        return f"{self.kind} {self.subject}"

    def __str__(self) -> str:
        return f"{self.kind}: {self.subject}: {self.detail}"


@dataclass(frozen=True)
class Survey:
    last_sweep_at: str | None
    next_due_at: str | None
    predictions: int
    events: dict[Status, int]
    conditions: list[Condition]

    def as_json(self) -> dict[str, Any]:
        conditions = [condition._asdict() for condition in self.conditions]
        return {"needs_attention": bool(conditions), **vars(self), "conditions": conditions}


class _Pass(NamedTuple):
    """The part of a survey that takes a pass over all events."""

    holds_for: tuple[int, float]
    events: dict[Status, int]
    conditions: list[Condition]


class Surveyor:
    """Surveys one ledger again and again, going over its events only when they may differ."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._warning = timedelta(days=settings.calendar_warning_days)
        self._last_pass: _Pass | None = None

    def survey(self, view: View) -> Survey:
        found = self._go_over(view)
        swept_at, due_at = last_sweep_at(view), queue.next_due_at(view)
        conditions = [*_stalled(view, swept_at, due_at), *_sources(view), *found.conditions]
        return Survey(swept_at, due_at, health.prediction_count(view), found.events, conditions)

    def _go_over(self, view: View) -> _Pass:
        # Events turn overdue as a day begins, which is on a quarter hour in every zone.
        holds_for = (health.changes_to_events(view), view.now.timestamp() // _QUARTER_HOUR)
        found = self._last_pass
        if found is None or found.holds_for != holds_for:
            counts = dict.fromkeys(get_args(Status), 0) | health.status_counts(view)
            conditions = [*self._calendars(view), *map(_stuck, health.stuck_events(view))]
            found = self._last_pass = _Pass(holds_for, counts, conditions)
        return found

    def _calendars(self, view: View) -> Iterator[Condition]:
        horizon = view.now.date() + self._warning
        for code, needed in health.calendars_needed(view).items():
            last = last_known_day(code)
            if last and last <= horizon and last.isoformat() < needed:
                detail = f"an open event ends on {needed}; upgrade exchange-calendars"
                yield Condition("calendar", f"{code} after {last}", f"no days known, and {detail}")


def _stalled(view: View, swept_at: str | None, due_at: str | None) -> Iterator[Condition]:
    if due_at and max(due_at, swept_at or "") < clock.stamp(view.now - _LONGEST_NEGLECT):
        detail = f"an event has been due since {clock.shown(due_at)}; run serve or settle"
        yield Condition("stalled", "sweeps", detail)


def _sources(view: View) -> Iterator[Condition]:
    for series, whys in health.failures_by_series(view).items():
        yield Condition("source", series, f"{whys[0]} (events affected: {len(whys):,})")


def _stuck(event: health.Stuck) -> Condition:
    subject = event_name(event.case_id, event.event_id)
    subject += f", version {event.version}" if event.version > 1 else ""
    subject += f", round {event.round}" if event.round else ""
    if event.status == "review":
        return Condition("review", subject, event.reason or "")
    return Condition(
        "overdue", subject, f"ended on {event.ends_on}; {event.reason or 'no outcome'}"
    )
