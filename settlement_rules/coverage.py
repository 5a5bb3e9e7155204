"""Which observations stand for a day or a window, and the proof that none is missing."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from settlement_rules.decisions import UndecidedError, review, wait
from settlement_rules.periods import DAY, period_end, period_name, period_start
from settlement_rules.sessions import Sessions
from settlement_rules.terms import Roll
from settlement_rules.timeline import Timeline

MAX_GAP = timedelta(days=14)
_WEEK = timedelta(days=7)
_HOLIDAY_SHIFT = timedelta(days=3)


def _each_day(first: date, last: date) -> list[date]:
    return [first + DAY * offset for offset in range((last - first).days + 1)]


def _not_yet(timeline: Timeline, wanted: str) -> UndecidedError:
    days, frequency = timeline.days, timeline.frequency
    so_far = f"the data stop at {period_name(days[-1], frequency)}" if days else "there are no data"
    return wait("not_published", f"no {timeline.series.label} for {wanted} yet: {so_far}")


@dataclass(frozen=True)
class DatedCoverage:
    """Daily and weekly series: a day without a value rolls, but only over a proven gap."""

    timeline: Timeline
    sessions: Sessions

    def on(self, day: date, roll: Roll) -> date:
        if day in self.timeline:
            return day
        self._prove_gap(day)
        found = self.timeline.after(day) if roll == "next" else self.timeline.before(day)
        if roll == "next" and found is None:
            raise _not_yet(self.timeline, f"the day after {day}")
        if roll == "none" or found is None:
            raise self._missing(f"for {day}, and none to roll to")
        if abs(found - day) > MAX_GAP:
            raise self._missing(f"for {day}, and {found} is over {MAX_GAP.days} days away")
        self._refuse_holes(min(day, found), max(day, found))
        return found

    def known_at(self, as_of: date) -> date:
        return self.on(as_of, "previous")

    def previous(self, day: date) -> date:
        found = self.on(day - DAY, "previous")
        if self.timeline.frequency == "weekly" and day - found > _WEEK + _HOLIDAY_SHIFT:
            raise self._missing(f"for the week before {day}")
        return found

    def over(self, start: date, end: date) -> list[date]:
        if end not in self.timeline:
            self._prove_gap(end)
        days = self.timeline.between(start, end)
        if not days:
            raise self._missing(f"from {start} to {end}")
        self._refuse_holes(start, end)
        lead_in = []
        if not self._closed(start, days[0] - DAY):
            if (earlier := self.timeline.before(start)) is None:
                raise self._missing(f"before {days[0]}, and the window starts on {start}")
            lead_in = [earlier]
        for left, right in pairwise([*lead_in, *days, end]):
            if right - left > MAX_GAP:
                raise self._missing(f"between {left} and {right}, over {MAX_GAP.days} days")
        return days

    def _prove_gap(self, day: date) -> None:
        """Wait, unless it is certain that `day` is not merely late."""
        if self.timeline.after(day):
            return
        last = self.timeline.before(day)
        if last and day - last <= MAX_GAP and self._closed(last + DAY, day):
            return
        if self._reported_missing(day):
            raise self._missing(f"for {day}, when the market may have been open")
        raise _not_yet(self.timeline, day.isoformat())

    def _closed(self, first: date, last: date) -> bool:
        return all(self._was_closed(day) for day in _each_day(first, last))

    def _was_closed(self, day: date) -> bool:
        # A series that moves while the exchange is shut keeps some other calendar.
        return self.sessions.was_closed(day) and not (
            self.timeline.frequency == "daily"
            and any(map(self.sessions.was_closed, self.timeline.between(day - _WEEK, day)))
        )

    def _reported_missing(self, day: date) -> bool:
        return day in self.timeline.series.missing and not self._was_closed(day)

    def _refuse_holes(self, first: date, last: date) -> None:
        for day in _each_day(first, last):
            if day in self.timeline:
                continue
            if self.timeline.frequency == "daily" and self.sessions.was_open(day):
                raise self._missing(f"for {day}, when the exchange was open")
            if self._reported_missing(day):
                raise self._missing(f"for {day}, when the market may have been open")

    def _missing(self, detail: str) -> UndecidedError:
        return review("missing_value", f"no {self.timeline.series.label} {detail}")


@dataclass(frozen=True)
class PeriodCoverage:
    """Monthly and slower series: a day has the value of its period, and nothing rolls."""

    timeline: Timeline

    def on(self, day: date, roll: Roll = "none") -> date:
        period = period_start(day, self.timeline.frequency)
        if period in self.timeline:
            return period
        name = period_name(period, self.timeline.frequency)
        if self.timeline.after(period):
            label = self.timeline.series.label
            raise review("missing_value", f"no {label} for {name}, though later periods are out")
        raise _not_yet(self.timeline, name)

    def known_at(self, as_of: date) -> date:
        if not self.timeline.has_vintages:
            return self.previous(period_start(as_of + DAY, self.timeline.frequency))
        if self.timeline.series.guesses_published:
            raise review("vintage_unavailable", f"the source cannot say what was known on {as_of}")
        for period in reversed(self.timeline.between(date.min, as_of)):
            if self.timeline.known_on(period) <= as_of:
                if self.timeline.after(period):  # A missing successor may have been known too.
                    self.on(period_end(period, self.timeline.frequency) + DAY)
                return period
        raise review("missing_value", f"no {self.timeline.series.label} was known on {as_of}")

    def previous(self, period: date) -> date:
        return self.on(period - DAY)

    def over(self, start: date, end: date) -> list[date]:
        last = self.on(end)
        periods = [self.on(start)]
        while periods[-1] < last:
            periods.append(self.on(period_end(periods[-1], self.timeline.frequency) + DAY))
        return periods
