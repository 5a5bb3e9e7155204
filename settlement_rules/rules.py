"""The questions that an event can ask of a series."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, model_validator

from settlement_rules.sources import FactSource


def plain(number: Decimal) -> str:
    """The number without exponent or trailing zeros, so that 80 and 80.0 read the same."""
    text = f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


Number = Annotated[Decimal, Field(max_digits=40), PlainSerializer(plain, when_used="json")]
Operator = Literal[">", ">=", "<", "<=", "==", "!="]
ForecastKind = Literal["binary", "buckets", "value"]

OPERATORS: dict[Operator, Callable[[Decimal, Decimal], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


class BaseRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    fact_source: FactSource | None = Field(None, description="Replaces the event's source.")


class NumericRule(BaseRule):
    round: int | None = Field(None, ge=0, le=12, description="Decimal places, half up.")


class Comparison(NumericRule):
    op: Operator
    value: Number


class Threshold(Comparison):
    """The value on the window's last day."""

    type: Literal["threshold"]


class Change(Comparison):
    """The change from a baseline to the window's last day."""

    type: Literal["change"]
    unit: Literal["percent", "absolute"] = "percent"
    baseline: Literal["as_of", "previous"] | Number = "as_of"


class Touch(Comparison):
    """Any observation in the window."""

    type: Literal["touch"]


class Aggregate(Comparison):
    """A statistic of the window's observations."""

    type: Literal["aggregate"]
    of: Literal["mean", "min", "max", "sum"]


class Drawdown(Comparison):
    """The deepest fall from a peak, in percent, starting from the value on `as_of`."""

    type: Literal["drawdown"]
    value: Annotated[Number, Field(ge=0)]


class Outperform(Comparison):
    """The return minus a benchmark's, in percentage points."""

    type: Literal["outperform"]
    benchmark: FactSource


class Buckets(NumericRule):
    """Which range holds the value on the last day. An edge belongs to the bucket above it."""

    type: Literal["buckets"]
    edges: list[Number] = Field(min_length=1)
    labels: list[str]

    @model_validator(mode="after")
    def _edges_divide_the_labels(self) -> Self:
        if any(lower >= upper for lower, upper in pairwise(self.edges)):
            raise ValueError("edges must ascend")
        if not len(self.labels) == len(set(self.labels)) == len(self.edges) + 1:
            raise ValueError(f"these edges need {len(self.edges) + 1} different labels")
        return self


class Value(NumericRule):
    """The value on the last day itself, for quantile forecasts."""

    type: Literal["value"]


class Attested(BaseRule):
    """What a market or a person attests."""

    type: Literal["outcome"]


class Combination(BaseRule):
    """All or any of several yes-or-no rules."""

    type: Literal["all", "any"]
    of: list["Rule"] = Field(min_length=1)

    @model_validator(mode="after")
    def _parts_are_yes_or_no(self) -> Self:
        if any(forecast_kind(part) != "binary" for part in self.of):
            raise ValueError("only yes-or-no rules can be combined, not buckets or value")
        return self


SeriesRule = Threshold | Change | Touch | Aggregate | Drawdown | Outperform | Buckets | Value
Rule = Annotated[SeriesRule | Attested | Combination, Field(discriminator="type")]
Combination.model_rebuild()


def forecast_kind(rule: Rule) -> ForecastKind:
    return rule.type if isinstance(rule, Buckets | Value) else "binary"


def leaves(rule: Rule, source: FactSource) -> Iterator[tuple[SeriesRule | Attested, FactSource]]:
    """Every rule that is not a combination, with the source that it reads."""
    source = rule.fact_source or source
    if isinstance(rule, Combination):
        for part in rule.of:
            yield from leaves(part, source)
    else:
        yield rule, source
