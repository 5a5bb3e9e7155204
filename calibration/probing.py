"""Asks each source now, to catch a wrong symbol or unit before anyone predicts."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from calibration.library import Library
from calibration.library.checking import machine_terms
from calibration.library.sources import MANUAL
from calibration.settlement.fetching import Fetched, Fetcher
from calibration.settlement.snapshots import Snapshot
from fact_sources.http import Http
from fact_sources.registry import find_source
from settlement_rules import FactSource, Terms, rules
from settlement_rules.decisions import UndecidedError
from settlement_rules.periods import Frequency, period_name
from settlement_rules.reading import shown
from settlement_rules.sources import Vintage
from settlement_rules.timeline import Timeline


class Answer(NamedTuple):
    status: Literal["ok", "waiting", "failed"]
    day: str | None = None
    value: str | None = None
    reason: str | None = None


def probe(
    library: Library, settings: Mapping[str, Mapping[str, Any]], now: datetime
) -> list[dict[str, Any]]:
    """A row for each source of each event, fallbacks, confirmations and benchmarks included."""
    folder, asked = str(library.folder), []
    with Http() as http:
        fetcher = Fetcher(http, settings, now)
        for entry in library.entries:
            if entry.case.is_retired:
                continue
            for event_id, terms in machine_terms(entry, now.date()).items():
                fetcher.plan(terms, folder)
                event = {"case_id": entry.case.id, "event_id": event_id}
                asked += [(event | about, source) for about, source in _uses(terms)]

        def fetch_all(service: str) -> None:
            for _, source in asked:
                if source.type == service:
                    fetcher.fetch(source, folder)

        with ThreadPoolExecutor() as pool:
            list(pool.map(fetch_all, {source.type for _, source in asked}))
        latest = cache(_latest)
        return [
            about
            | latest(
                fetcher.fetch(source, folder), source.frequency, source.vintage, now.date()
            )._asdict()
            for about, source in asked
        ]


def _uses(terms: Terms) -> Iterator[tuple[dict[str, str], FactSource]]:
    for rule, main in rules.leaves(terms.rule, terms.fact_source):
        firsts = [main, rule.benchmark] if isinstance(rule, rules.Outperform) else [main]
        for source in (each for first in firsts for each in first.with_seconds()):
            if source.type != MANUAL:
                name = " ".join([source.type, *map(str, source.own_keys.values())])
                yield {"source": name, "rule": _in_brief(rule)}, source


def _in_brief(rule: rules.SeriesRule | rules.Attested) -> str:
    if isinstance(rule, rules.Buckets):
        return f"buckets at {', '.join(map(shown, rule.edges))}"
    if not isinstance(rule, rules.Comparison):
        return rule.type
    name = rule.of if isinstance(rule, rules.Aggregate) else rule.type
    percent = rule.type == "drawdown" or (rule.type == "change" and rule.unit == "percent")
    return f"{name} {rule.op} {shown(rule.value)}{'%' if percent else ''}"


def _latest(fetched: Fetched, frequency: Frequency, vintage: Vintage, today: date) -> Answer:
    if not isinstance(fetched, Snapshot):
        # A series with no value at all is suspect, unless the vintage asked for is still to come.
        early = fetched.cause == "not_published" and vintage not in ("first", "latest")
        waiting = early or fetched.cause == "awaits_attestation"
        return Answer("waiting" if waiting else "failed", reason=fetched.reason)
    if find_source(fetched.type).attests and fetched.series.observations:
        outcome = fetched.series.observations[0]
        return Answer("ok", str(outcome.day), shown(outcome.value), "already resolved")
    timeline = Timeline(fetched.series, frequency, today)
    if not timeline.days:
        return Answer("failed", reason=f"it has no value since {fetched.request.start}")
    day = timeline.days[-1]
    try:
        return Answer("ok", period_name(day, frequency), shown(timeline.value(day, today)))
    except UndecidedError as doubt:
        return Answer("failed", reason=doubt.decision.reason)
