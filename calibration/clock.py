"""The only place that reads the time, and the only spelling of a stored time."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

SKEW = timedelta(minutes=5)
"""How far two machines' clocks may differ without anything being wrong."""


def now() -> datetime:
    return datetime.now(UTC)


def stamp(moment: datetime) -> str:
    """Fixed-width UTC text: it sorts, hashes and reads the same in every database."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def shown(stamped: str) -> str:
    return f"{stamped[:10]} {stamped[11:16]} UTC"


def day_start(day: date, zone: str) -> datetime:
    return datetime.combine(day, time(), ZoneInfo(zone))


def day_in(moment: datetime, zone: str) -> date:
    return moment.astimezone(ZoneInfo(zone)).date()


def in_zone(moment: datetime, zone: str) -> datetime:
    """A time that was written without a zone is in `zone`."""
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
