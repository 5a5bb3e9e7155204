"""An exchange's trading days, as far as they are known."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Sessions:
    first: date
    last: date
    open_days: frozenset[date]

    def was_open(self, day: date) -> bool:
        return day in self.open_days

    def was_closed(self, day: date) -> bool:
        """A day beyond the calendar's reach is neither open nor closed."""
        return self.first <= day <= self.last and day not in self.open_days


NO_SESSIONS = Sessions(date.max, date.min, frozenset())
