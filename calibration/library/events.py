"""A case's `calibration_event`, as its author writes it."""

from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any, Self

from dateutil.relativedelta import relativedelta
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from calibration.library.fields import (
    Calendar,
    DayOrSpan,
    Grace,
    Moment,
    Name,
    Probability,
    Text,
    Zone,
    can_read,
    read_day_or_span,
    stated,
)
from calibration.library.shapes import as_text, is_blank, says_no
from calibration.library.sources import MANUAL, checked_rule, checked_source, paired
from fact_sources.registry import find_source, source_types
from settlement_rules.rules import Attested, Rule
from settlement_rules.sources import FactSource
from settlement_rules.terms import Roll

_SWITCH = "enabled"


class Window(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    end: DayOrSpan | None = Field(description="The last day, or a span from as_of such as P3M.")
    start: DayOrSpan | None = Field(None, description="By default, the day after as_of.")
    timezone: Zone | None = None
    calendar: Calendar | None = None
    roll: Roll = "previous"
    grace: Grace | None = None


def event_slots(written: Any) -> list[Any]:
    """The events as written, with None in the place of each that is blank or switched off."""
    return [
        None
        if is_blank(one) or says_no(one.get(_SWITCH) if isinstance(one, dict) else one)
        else one
        for one in (written if isinstance(written, list) else [written])
    ]


def is_window(written: Any) -> bool:
    """Whether it has any of a window's keys. A prose event's may have only keys of its own."""
    return isinstance(written, dict) and not Window.model_fields.keys().isdisjoint(written)


def _no_slash(name: str) -> str:
    if "/" in name:
        raise ValueError("it may not hold /, which parts a case's id from its event's")
    return name


class Event(BaseModel):
    """A source and a rule settle an event by themselves. Words wait for `resolve`."""

    model_config = ConfigDict(extra="allow")

    id: Annotated[Name, AfterValidator(_no_slash)] = "main"
    question: Text = ""
    maturity_window: Window = Window(end=None)
    fact_source: Annotated[FactSource, AfterValidator(lambda one: checked_source(one))] | None = (
        None
    )
    rule: Annotated[Rule, AfterValidator(lambda one: checked_rule(one))] | None = None
    closes_at: Moment | None = None
    cluster: Name | None = None
    reference_probability: Probability | None = None
    words: str = ""
    """The terms that were given in words, not in keys."""

    @model_validator(mode="before")
    @classmethod
    def _set_words_aside(cls, written: Any) -> Any:
        if isinstance(written, str):
            return {"question": written}
        if not isinstance(written, dict):
            return written
        fields = stated(written)
        if isinstance(window := fields.get("maturity_window"), dict):
            fields["maturity_window"] = stated(window)
        elif window is not None:
            fields["maturity_window"] = {"end": window}
        words = {} if isinstance(fields.get("rule"), dict) else _take_prose(fields)
        if not isinstance(fields.get("fact_source", {}), dict) or "fact_source" in words:
            words.setdefault("fact_source", fields["fact_source"])
            fields["fact_source"] = {"type": MANUAL}
        text = "; ".join(f"{key}: {as_text(value)}" for key, value in sorted(words.items()))
        return fields | {"words": text}

    @model_validator(mode="after")
    def _complete_the_terms(self) -> Self:
        source = self.fact_source
        if self.rule is None and source and source.type != MANUAL:
            if not find_source(source.type).attests:
                example = '{type: threshold, op: ">", value: 80}'
                raise ValueError(f"a {source.type} source needs a rule in keys, such as {example}")
            self.rule = Attested(type="outcome")
        if self.rule is None:
            return self
        if self.maturity_window.end is None and not (source and source.type == MANUAL):
            raise ValueError("a rule needs a maturity_window; add its last day, or a span")
        self.rule, self.fact_source = paired(self.rule, source)
        return self

    @property
    def is_relative(self) -> bool:
        return isinstance(self.maturity_window.end, relativedelta)

    @property
    def fixed_end(self) -> date | None:
        end = self.maturity_window.end
        return end if isinstance(end, date) else None


def _take_prose(fields: dict[str, Any]) -> dict[str, Any]:
    """Takes out of an event that has no rule in keys whatever only a person can read."""
    # Anything else that it says may be its terms, so is frozen with them.
    known = Event.model_fields.keys() - {"rule", "words"} | {_SWITCH}
    words = {key: fields.pop(key) for key in fields.keys() - known}
    if isinstance(source := fields.get("fact_source"), dict) and not _names_a_type(source):
        words["fact_source"] = source
    window = fields.get("maturity_window")
    if window is not None and not is_window(window):
        words["maturity_window"] = fields.pop("maturity_window")
    elif window and not can_read(read_day_or_span, window.get("end")):
        words |= {"maturity_window": window["end"]} if "end" in window else {}
        window["end"] = None
    return words


def _names_a_type(source: dict[str, Any]) -> bool:
    """A type that is nearly one of ours is a slip, and "exchange_notice" is words."""
    return bool(get_close_matches(str(source.get("type")).lower(), source_types(), cutoff=0.75))
