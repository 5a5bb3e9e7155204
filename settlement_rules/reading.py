"""Reads one source's values on an event's terms: its roll, vintage and price basis."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from settlement_rules.basis import shares_held
from settlement_rules.coverage import DatedCoverage, PeriodCoverage
from settlement_rules.decisions import review, wait
from settlement_rules.periods import is_periodic, period_name, period_start
from settlement_rules.rules import plain
from settlement_rules.sessions import Sessions
from settlement_rules.sources import FactSource
from settlement_rules.terms import Terms
from settlement_rules.timeline import Timeline


def shown(number: Decimal) -> str:
    """The number for people. A cut is marked, so that 5.0000000001 never reads as 5."""
    whole, _, places = plain(number).partition(".")
    return f"{whole}.{places[:8]}…" if len(places) > 8 else plain(number)


class Point(NamedTuple):
    day: date
    value: Decimal
    text: str
    """As it reads in an explanation: "2025-06-30 close 68.15"."""


class Reading:
    def __init__(
        self, source: FactSource, timeline: Timeline, terms: Terms, sessions: Sessions, today: date
    ) -> None:
        self.source, self.timeline, self.terms, self.today = source, timeline, terms, today
        periodic = is_periodic(source.frequency)
        self.coverage = PeriodCoverage(timeline) if periodic else DatedCoverage(timeline, sessions)

    def end(self) -> Point:
        day = self.coverage.on(self.terms.end, self.terms.roll)
        return self.point(day, released_with=day)

    def at_as_of(self, *, released_with: date) -> Point:
        day = self.coverage.known_at(self.terms.as_of)
        if day == released_with:
            name = period_name(day, self.source.frequency)
            raise review("unusable_baseline", f"{name} is both the baseline and the end")
        return self.point(day, released_with=released_with)

    def before(self, end: Point) -> Point:
        return self.point(self.coverage.previous(end.day), released_with=end.day)

    def path(self) -> list[Point]:
        """The whole window, proven complete."""
        days = self.coverage.over(self.terms.start, self.terms.end)
        return [self.point(day, released_with=days[-1]) for day in days]

    def days_so_far(self) -> list[date]:
        first = period_start(self.terms.start, self.source.frequency)
        return self.timeline.between(first, self.terms.end)

    def point(self, day: date, *, released_with: date) -> Point:
        """Under the vintage `first`, the value as it stood when `released_with` first came out."""
        value = self.timeline.value(day, self._vintage(released_with))
        text = f"{period_name(day, self.source.frequency)} {self.timeline.series.label}"
        text = f"{text} {shown(value)}"
        total_return = self.source.adjust == "total_return"
        shares = shares_held(self.timeline, self.terms.as_of, day, total_return=total_return)
        if shares != 1:
            value = value * shares.numerator / shares.denominator
            basis = "with dividends, per share" if total_return else "per share"
            text = f"{text} ({shown(value)} {basis} of {self.terms.as_of})"
        return Point(day, value, text)

    def _vintage(self, released_with: date) -> date | None:
        vintage = self.source.vintage
        if vintage == "first":
            return self.timeline.first_published(released_with)
        if vintage == "latest":
            return self.today
        if self.today <= vintage:
            raise wait("not_published", f"the vintage of {vintage} is not final yet")
        if not self.timeline.has_vintages:
            raise review("vintage_unavailable", f"the source keeps no vintage of {vintage}")
        return vintage
