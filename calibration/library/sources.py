"""Checks each source that an event names against its own keys, and against the rule."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from fact_sources.base import RefusedError
from fact_sources.registry import find_source
from settlement_rules.rules import Attested, Combination, Outperform, Rule
from settlement_rules.sources import FactSource

MANUAL = "manual"


def checked_source(source: FactSource, *path: str | int) -> FactSource:
    """The source with its own keys checked, and their defaults written out."""
    try:
        keys = find_source(source.type).keys.model_validate(source.own_keys)
    except RefusedError as error:
        raise _faults([("value_error", str(error), (*path, "type"))]) from None
    except ValidationError as error:
        found = [(one["type"], one["msg"], (*path, *one["loc"])) for one in error.errors()]
        raise _faults(found) from None
    seconds = {
        role: checked_source(second, *path, role)
        for role in ("fallback", "confirm")
        if (second := getattr(source, role))
    }
    shared = source.model_dump(include={"type", "frequency", "vintage", "adjust"})
    return FactSource(**shared, **seconds, **keys.model_dump(mode="json"))


def _faults(found: list[tuple[Any, Any, tuple[str | int, ...]]]) -> ValidationError:
    """Pydantic files these under the field whose validator raises them."""
    details = [
        InitErrorDetails(type=PydanticCustomError(kind, message), loc=location, input=None)
        for kind, message, location in found
    ]
    return ValidationError.from_exception_data("fact_source", details)


def checked_rule(rule: Rule, *path: str | int) -> Rule:
    """The rule with every source inside it checked."""
    changes: dict[str, Any] = {}
    if rule.fact_source:
        changes["fact_source"] = checked_source(rule.fact_source, *path, "fact_source")
    if isinstance(rule, Outperform):
        changes["benchmark"] = checked_source(rule.benchmark, *path, "benchmark")
    if isinstance(rule, Combination):
        changes["of"] = [checked_rule(part, *path, "of", n) for n, part in enumerate(rule.of)]
    return rule.model_copy(update=changes)


def paired(rule: Rule, inherited: FactSource | None) -> tuple[Rule, FactSource]:
    """The rule and the event's main source, in one form wherever the author put the sources."""
    source = rule.fact_source or inherited
    if isinstance(rule, Combination):
        parts = [paired(part, source) for part in rule.of]
        main = parts[0][1]
        of = [
            part.model_copy(update={"fact_source": None if own == main else own})
            for part, own in parts
        ]
        return rule.model_copy(update={"of": of, "fact_source": None}), main
    if source is None:
        raise ValueError("a rule needs a fact_source; add one, such as {type: file, path: …}")
    _require_fit(source, attests=isinstance(rule, Attested))
    if isinstance(rule, Outperform):
        _require_fit(rule.benchmark, attests=False)
    return rule.model_copy(update={"fact_source": None}), source


def _require_fit(first: FactSource, *, attests: bool) -> None:
    for source in first.with_seconds():
        if source.type != MANUAL and find_source(source.type).attests != attests:
            needs = "a rule on numbers, not outcome" if attests else "only the rule outcome"
            raise ValueError(f"fact_source: a {source.type} source serves {needs}")
