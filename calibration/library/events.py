"""A case's `calibration_event`, as its author writes it."""

import json
from datetime import date
from typing import Annotated, Any, Self

from dateutil.relativedelta import relativedelta
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from calibration.faults import describe
from calibration.library.fields import (
    Calendar,
    DayOrSpan,
    Grace,
    Moment,
    Name,
    Zone,
    read_day_or_span,
)
from fact_sources.base import RefusedError
from fact_sources.registry import find_source
from settlement_rules.rules import Attested, Combination, Outperform, Rule
from settlement_rules.sources import FactSource
from settlement_rules.terms import Roll

MANUAL = "manual"


class Window(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    end: DayOrSpan | None = Field(description="The last day, or a span from as_of such as P3M.")
    start: DayOrSpan | None = Field(None, description="By default, the day after as_of.")
    timezone: Zone | None = None
    calendar: Calendar | None = None
    roll: Roll = "previous"
    grace: Grace | None = None


def checked_source(source: FactSource, *, attests: bool) -> FactSource:
    """The source with its own keys checked, and their defaults written out."""
    try:
        kind = find_source(source.type)
        keys = kind.keys.model_validate(source.own_keys).model_dump(mode="json")
    except RefusedError as error:
        raise ValueError(str(error)) from None
    except ValidationError as error:
        raise ValueError("; ".join(describe(error, source.own_keys, "fact_source"))) from None
    if kind.attests != attests and source.type != MANUAL:
        needs = "only the rule outcome" if kind.attests else "a rule on numbers, not outcome"
        raise ValueError(f"fact_source: a {source.type} source serves {needs}")
    seconds = {
        role: checked_source(second, attests=attests)
        for role in ("fallback", "confirm")
        if (second := getattr(source, role))
    }
    shared = source.model_dump(include={"type", "frequency", "vintage", "adjust"})
    return FactSource(**shared, **seconds, **keys)


def _no_slash(name: str) -> str:
    if "/" in name:
        raise ValueError("it may not hold /, which parts a case's id from its event's")
    return name


class Event(BaseModel):
    """A source and a rule settle an event by themselves. Words wait for `resolve`."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: Annotated[Name, AfterValidator(_no_slash)] = "main"
    question: str = ""
    maturity_window: Window = Window(end=None)
    fact_source: FactSource | None = None
    rule: Rule | None = None
    closes_at: Moment | None = None
    cluster: Name | None = None
    reference_probability: float | None = Field(None, ge=0, le=1)
    words: str = Field("", description="Terms that are given in words, not in keys.")

    @model_validator(mode="before")
    @classmethod
    def _set_words_aside(cls, written: Any) -> Any:
        if isinstance(written, str):
            return {"question": written}
        if not isinstance(written, dict):
            return written
        fields = {key: value for key, value in written.items() if value is not None}
        words = {"rule": fields.pop("rule")} if isinstance(fields.get("rule"), str) else {}
        is_prose = "rule" not in fields
        source = fields.get("fact_source")
        if source is not None and not (isinstance(source, dict) and _is_typed(source, is_prose)):
            words["fact_source"] = fields.pop("fact_source")
            fields["fact_source"] = {"type": MANUAL}
        if (window := fields.get("maturity_window")) is not None:
            window = window if isinstance(window, dict) else {"end": window}
            if is_prose and "end" in window and not _is_readable(window["end"]):
                words["maturity_window"] = window["end"]
                window = window | {"end": None}
            fields["maturity_window"] = window
        if is_prose:
            # Whatever else a prose event says may be its terms, so it is frozen with them.
            words |= {key: fields[key] for key in sorted(fields.keys() - cls.model_fields.keys())}
        text = "; ".join(f"{key}: {_as_text(value)}" for key, value in words.items())
        return {"words": text} | fields

    @model_validator(mode="after")
    def _complete_the_terms(self) -> Self:
        source = self.fact_source
        if self.rule is None and source and source.type != MANUAL:
            if not _attests(source):
                raise ValueError(
                    f"the {source.type} source has no rule; add one under the key rule"
                )
            self.rule = Attested(type="outcome")
        if self.rule is None:
            self.fact_source = source and checked_source(source, attests=True)
            return self
        if self.maturity_window.end is None and not (source and source.type == MANUAL):
            raise ValueError("a rule needs a maturity_window; add its last day, or a span")
        self.rule, self.fact_source = _with_checked_sources(self.rule, source)
        return self

    @property
    def is_relative(self) -> bool:
        return isinstance(self.maturity_window.end, relativedelta)

    @property
    def fixed_end(self) -> date | None:
        end = self.maturity_window.end
        return end if isinstance(end, date) else None


def _is_typed(source: dict[str, Any], is_prose: bool) -> bool:
    return "type" in source or not is_prose


def _is_readable(end: Any) -> bool:
    try:
        read_day_or_span(end)
    except ValueError:
        return False
    return True


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _attests(source: FactSource) -> bool:
    try:
        return find_source(source.type).attests
    except RefusedError as error:
        raise ValueError(f"fact_source: {error}") from None


def _with_checked_sources(rule: Rule, inherited: FactSource | None) -> tuple[Rule, FactSource]:
    """The rule with every source in it checked, and the source that the event itself names."""
    if isinstance(rule, Combination):
        parts = [_with_checked_sources(part, rule.fact_source or inherited) for part in rule.of]
        main = parts[0][1]
        of = [
            part.model_copy(update={"fact_source": None if source == main else source})
            for part, source in parts
        ]
        return rule.model_copy(update={"of": of, "fact_source": None}), main
    source = rule.fact_source or inherited
    if source is None:
        raise ValueError("a rule needs a fact_source; add one, such as {type: file, path: …}")
    changes: dict[str, Any] = {"fact_source": None}
    if isinstance(rule, Outperform):
        changes["benchmark"] = checked_source(rule.benchmark, attests=False)
    attests = isinstance(rule, Attested)
    return rule.model_copy(update=changes), checked_source(source, attests=attests)
