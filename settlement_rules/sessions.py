"""An exchange's trading days, as far as they are known."""

from calendar import SATURDAY
from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Sessions:
    first: date
    last: date
    open_days: frozenset[date]
    shares_holidays: bool = True
    """False for a series that may trade elsewhere, and so on this exchange's holidays."""

    def was_open(self, day: date) -> bool:
        return day in self.open_days

    def was_closed(self, day: date) -> bool:
        """A day beyond the calendar's reach is neither open nor closed."""
        if not self.shares_holidays and day.weekday() < SATURDAY:
            return False
        return self.first <= day <= self.last and day not in self.open_days


NO_SESSIONS = Sessions(date.max, date.min, frozenset())
