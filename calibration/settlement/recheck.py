"""Finds settled events whose facts have since been revised. It changes nothing."""

import json
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from calibration import clock
from calibration.ledger import Ledger, blobs, events
from calibration.settings import Settings
from calibration.settlement.attempt import Job, outcome_json
from calibration.settlement.evidence import Evidence
from calibration.settlement.fetching import Fetcher
from calibration.settlement.replaying import Archive
from calibration.settlement.snapshots import Snapshot
from calibration.settlement.sweep import load_jobs
from fact_sources.http import Http
from settlement_rules import Decision, FactSource, Review, Series, Settled, Terms, Wait, decide


@dataclass
class Rechecked:
    checked: int = 0
    revised: list[dict[str, Any]] = field(default_factory=list)
    unchecked: list[dict[str, Any]] = field(default_factory=list)
    """Events whose source no longer gives enough to compare."""


def recheck(ledger: Ledger, settings: Settings) -> Rechecked:
    with ledger.read() as view:
        archive = Archive(partial(blobs.load, view))
        settled = [one for one in events.load(view) if one.ruling.outcome and not one.ruling.author]
        replayed = []
        for job in load_jobs(view, settled):
            evidence = Evidence.model_validate_json(job.event.ruling.evidence or "")
            then = archive.replay(job.terms, evidence)
            replayed.append(
                (job._replace(terms=_at_latest(job.terms)), then, archive.sessions(evidence))
            )
    result = Rechecked()
    with Http() as http:
        fetcher = Fetcher(http, settings.sources, view.now)
        for job, _, _ in replayed:
            fetcher.plan(job.terms, job.folder)
        for job, then, sessions in replayed:
            today = clock.day_in(view.now, job.event.frozen.timezone)
            facts = partial(_fresh, fetcher, job.folder)
            _compare(job, then, decide(job.terms, facts, today=today, sessions=sessions), result)
    return result


def _at_latest(terms: Terms) -> Terms:
    def latest(fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"vintage": "latest"} if "vintage" in fields else fields

    return Terms.model_validate(json.loads(terms.model_dump_json(), object_hook=latest))


def _fresh(fetcher: Fetcher, folder: str, source: FactSource) -> Series | Wait | Review:
    found = fetcher.fetch(source, folder)
    return found.series if isinstance(found, Snapshot) else found


def _compare(job: Job, then: Decision, now: Decision, result: Rechecked) -> None:
    event = job.event
    row = event.names() | {"outcome": event.outcome, "then": then.reason, "now": now.reason}
    if not isinstance(now, Settled):
        result.unchecked.append(row)
        return
    result.checked += 1
    if now.reason != then.reason:
        outcome_now = json.loads(outcome_json(now.outcome))
        flips = outcome_now != event.outcome
        result.revised.append(row | {"outcome_now": outcome_now, "outcome_differs": flips})
