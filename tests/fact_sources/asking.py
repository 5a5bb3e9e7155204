"""Asks a source as the sweep does, and spells its answers briefly."""

from datetime import UTC, date, datetime
from pathlib import Path

from fact_sources.base import Access, Request
from fact_sources.http import Http
from fact_sources.registry import find_source

QUICK = {"backoff": "0", "rate": "10000"}
day = date.fromisoformat


def request(start="2025-03-03", now="2025-03-08T12:00", **options):
    moment = datetime.fromisoformat(now).replace(tzinfo=UTC)
    return Request(day(start), moment.date(), moment, **options)


class Asker:
    """Calling it fetches and parses; `evidence` then holds the replies."""

    def __init__(self, http: Http, source_type, keys, settings):
        self.http, self.keys, self.settings = http, keys, settings
        self.source = find_source(source_type)

    def __call__(self, wanted=None, **keys):
        wanted, checked = wanted or request(), self.source.keys.model_validate(self.keys | keys)
        self.evidence = self.source.fetch(checked, wanted, Access(self.http, Path(), self.settings))
        return self.source.parse(checked, wanted, self.evidence)


def values(series):
    return {str(each.day): float(each.value) for each in series.observations}


def releases(series):
    return [(str(d), float(value), on and str(on)) for d, value, on in series.observations]


def missing(series):
    return sorted(map(str, series.missing))


def actions(series):
    return [(str(on), split, float(cash)) for on, split, cash in series.actions]


def chain(error):
    """An error and every one that it was raised from or during, suppressed or not."""
    return [error, *chain(error.__cause__ or error.__context__)] if error else []
