"""The small types that cases are written in, each read as people spell it."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cache
from typing import Annotated, Any, ClassVar
from zoneinfo import available_timezones

from dateutil.relativedelta import relativedelta
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from calibration.library.shapes import texts_in
from calibration.library.spans import read_span
from fact_sources.calendars import calendar_zone
from fact_sources.tables.dates import parse_time

YEARS = range(1800, 2200)


def stated(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that are filled in. Templates leave the others null or empty."""
    return {key: value for key, value in fields.items() if value not in (None, "", {}, [])}


class OpenModel(BaseModel):
    """A mapping whose unknown keys are kept."""

    model_config = ConfigDict(extra="allow")
    shorthand: ClassVar[str] = ""
    """The key that a bare value stands for, as `lifecycle: retired` does for `status`."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, written: Any) -> Any:
        if isinstance(written, dict):
            return stated(written)
        return {cls.shorthand: written} if cls.shorthand else written

    def field(self, name: str) -> Any:
        """A field whose inner form is the library's own business."""
        return (self.model_extra or {}).get(name)


def can_read(read: Callable[[Any], object], value: Any) -> bool:
    try:
        read(value)
    except ValueError:
        return False
    return True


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
    # Exchanges' codes are in capitals, but a few calendars have names such as us_futures.
    code = code if "_" in code else code.upper()
    calendar_zone(code)
    return code


def _read_name(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("as a number it may have lost a zero, as 1.10 does; put it in quotes")
    return str(value) if type(value) is int else value


def _read_probability(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("write a number from 0 to 1, or a percentage such as 70%")
    if isinstance(value, str) and value.strip().endswith(("%", "％")):
        return f"{value.strip()[:-1].strip()}e-2"
    return value


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it holds a control or invisible character; remove it")
    return text


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    AfterValidator(_printable),
    BeforeValidator(_read_name, json_schema_input_type=str | int),
]
Text = Annotated[str, PlainValidator(lambda value: " / ".join(texts_in(value)))]
Probability = Annotated[
    float, Field(ge=0, le=1), BeforeValidator(_read_probability, json_schema_input_type=float | str)
]
Day = Annotated[date, PlainValidator(read_day, json_schema_input_type=str | int)]
Moment = Annotated[datetime, PlainValidator(read_moment, json_schema_input_type=str)]
DayOrSpan = Annotated[
    date | relativedelta, PlainValidator(read_day_or_span, json_schema_input_type=str | int)
]
Grace = Annotated[relativedelta, PlainValidator(_read_grace, json_schema_input_type=str | int)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Calendar = Annotated[str, AfterValidator(_known_calendar)]
