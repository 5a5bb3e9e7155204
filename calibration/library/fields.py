"""The small types that cases are written in, each read as people spell it."""

from datetime import date, datetime
from functools import cache
from typing import Annotated, Any
from zoneinfo import available_timezones

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator, BeforeValidator, PlainValidator, StringConstraints

from calibration.library.spans import read_span
from fact_sources.calendars import calendar_zone
from fact_sources.tables.dates import parse_time

YEARS = range(1800, 2200)


def read_moment(value: Any) -> datetime:
    """A date with an optional time and offset. A bare date is its midnight, without a zone."""
    moment = parse_time(str(value).strip())
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment


def read_day(value: Any) -> date:
    return read_moment(value).date()


def read_day_or_span(value: Any) -> date | relativedelta:
    span = read_span(str(value))
    if span is not None:
        return span
    try:
        return read_day(value)
    except ValueError as error:
        raise ValueError(f"{error} (a span such as P3M is read too)") from None


def _read_grace(value: Any) -> relativedelta:
    span = read_span(f"P{value}D" if str(value).isdigit() else str(value))
    if span is None:
        raise ValueError("write a number of days, or a span such as P14D")
    return span


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() - {"localtime"}}


def _known_zone(name: str) -> str:
    if name.lower() not in _zones():
        raise ValueError(f"unknown time zone {name!r}; use a name such as Asia/Shanghai")
    return _zones()[name.lower()]


def _known_calendar(code: str) -> str:
    calendar_zone(code.upper())
    return code.upper()


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it holds a control or invisible character; remove it")
    return text


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
]
Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Day = Annotated[date, PlainValidator(read_day, json_schema_input_type=str | int)]
Moment = Annotated[datetime, PlainValidator(read_moment, json_schema_input_type=str)]
DayOrSpan = Annotated[
    date | relativedelta, PlainValidator(read_day_or_span, json_schema_input_type=str | int)
]
Grace = Annotated[relativedelta, PlainValidator(_read_grace, json_schema_input_type=str | int)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Calendar = Annotated[str, AfterValidator(_known_calendar)]
