"""Terms and observations in, a decision out. No I/O and no clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Context, localcontext
from functools import lru_cache
from typing import assert_never

from settlement_rules import measures, rules
from settlement_rules.decisions import Decision, Review, Settled, UndecidedError, Wait, review
from settlement_rules.observations import Series
from settlement_rules.reading import Reading, shown
from settlement_rules.sessions import NO_SESSIONS, Sessions
from settlement_rules.sources import FactSource
from settlement_rules.terms import Terms
from settlement_rules.timeline import Timeline

RULES_VERSION = 1
"""Stored with each outcome. Raise it whenever the same evidence could settle differently."""

Facts = Callable[[FactSource], Series | Wait | Review]
"""Gives a source's series, or why there is none. It is asked only for what the rule needs."""

# Our own context: the caller's precision or rounding must not reach an outcome.
_ARITHMETIC = Context(prec=80)
# Many events read one series, and indexing it is most of the work.
_timeline = lru_cache(maxsize=64)(Timeline)


def decide(
    terms: Terms, facts: Facts, *, today: date, sessions: Sessions = NO_SESSIONS
) -> Decision:
    """Settle an event if its facts are good enough. `today` is the date in the event's zone."""
    with localcontext(_ARITHMETIC):
        return _Decider(terms, facts, today, sessions).decide(terms.rule, terms.fact_source)


@dataclass(frozen=True)
class _Decider:
    terms: Terms
    facts: Facts
    today: date
    sessions: Sessions

    def decide(self, rule: rules.Rule, source: FactSource) -> Decision:
        source = rule.fact_source or source
        if isinstance(rule, rules.Combination):
            return _combine(rule, [self.decide(part, source) for part in rule.of])
        if self.today <= self.terms.end and not isinstance(rule, rules.Touch | rules.Attested):
            return Wait("window_open", f"the window ends on {self.terms.end}")
        try:
            return self._confirmed(rule, source)
        except UndecidedError as undecided:
            return undecided.decision

    def _confirmed(self, rule: rules.SeriesRule | rules.Attested, source: FactSource) -> Settled:
        first = self._apply(rule, source)
        second_rule = rule
        if isinstance(rule, rules.Outperform) and rule.benchmark.confirm:
            second_rule = rule.model_copy(update={"benchmark": rule.benchmark.confirm})
        if second_rule is rule and not source.confirm:
            return first
        second = self._confirmed(second_rule, source.confirm or source)
        if second.outcome != first.outcome:
            raise review("sources_disagree", f"{first.reason}, but elsewhere {second.reason}")
        return replace(first, reason=f"{first.reason}; confirmed: {second.reason}")

    def _apply(self, rule: rules.SeriesRule | rules.Attested, source: FactSource) -> Settled:
        if isinstance(rule, rules.Attested):
            return _attested(*self._series(source), self.today)
        reading = self._read(source)
        match rule:
            case rules.Threshold():
                return measures.threshold(rule, reading)
            case rules.Change():
                return measures.change(rule, reading)
            case rules.Touch():
                return measures.touch(rule, reading)
            case rules.Aggregate():
                return measures.aggregate(rule, reading)
            case rules.Drawdown():
                return measures.drawdown(rule, reading)
            case rules.Outperform():
                return measures.outperform(rule, reading, self._read(rule.benchmark))
            case rules.Buckets():
                return measures.buckets(rule, reading)
            case rules.Value():
                return measures.value(rule, reading)
        assert_never(rule)

    def _read(self, source: FactSource) -> Reading:
        source, series = self._series(source)
        timeline = _timeline(series, source.frequency, self.today)
        is_main = any(source.name == main.name for main in self.terms.fact_source.with_seconds())
        sessions = self.sessions if is_main else replace(self.sessions, shares_holidays=False)
        return Reading(source, timeline, self.terms, sessions, self.today)

    def _series(self, source: FactSource) -> tuple[FactSource, Series]:
        found = self.facts(source)
        if isinstance(found, Series):
            return source, found
        if found.cause == "source_failed" and source.fallback:
            return self._series(source.fallback)
        raise UndecidedError(found)


def _attested(source: FactSource, series: Series, today: date) -> Settled:
    prices = {observation.value for observation in series.observations}
    if prices not in ({0}, {1}):
        listed = " and ".join(map(shown, sorted(prices))) or "nothing"
        raise review("unclear_outcome", f"{source.type} resolved to {listed}, not to yes or no")
    day = min(today, *(observation.day for observation in series.observations))
    outcome = prices == {1}
    reason = f"{source.type} resolved {'yes' if outcome else 'no'} on {day}"
    return Settled(outcome, reason, known_on=day, decided_by=(source.name,))


def _combine(rule: rules.Combination, parts: list[Decision]) -> Decision:
    enough = rule.type == "any"  # The outcome of one part that decides the whole.
    settled = [part for part in parts if isinstance(part, Settled)]
    if deciding := [part for part in settled if part.outcome == enough]:
        return min(deciding, key=lambda part: part.known_on)
    if unknown := [part for part in parts if not isinstance(part, Settled)]:
        return next((part for part in unknown if isinstance(part, Review)), unknown[0])
    return Settled(
        not enough,
        "; and ".join(part.reason for part in settled),
        known_on=max(part.known_on for part in settled),
        decided_by=tuple(name for part in settled for name in part.decided_by),
    )
