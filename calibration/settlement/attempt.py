"""One try at one event: gather its facts, decide, and word the ruling."""

import json
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from calibration import clock
from calibration.ledger.hashing import digest_of
from calibration.ledger.records import EventRecord, Ruling
from calibration.settlement.evidence import (
    Basis,
    Cited,
    Evidence,
    cited_as,
    combined,
    dump_sessions,
    finished,
)
from calibration.settlement.keeping import Keeper
from calibration.settlement.replaying import Archive
from calibration.settlement.snapshots import Snapshot
from calibration.values import Status
from fact_sources.calendars import load_sessions
from settlement_rules import (
    RULES_VERSION,
    Decision,
    FactSource,
    Outcome,
    Review,
    Series,
    Sessions,
    Settled,
    Terms,
    Wait,
    decide,
)
from settlement_rules.periods import period_end
from settlement_rules.rules import plain
from settlement_rules.sessions import NO_SESSIONS

# A fetch that is at fault itself has to give way to the one that mends it.
_FAULTS_OF_A_FETCH = ("conflicting_values", "unusable_baseline")


class Job(NamedTuple):
    event: EventRecord
    terms: Terms
    folder: str


class Result(NamedTuple):
    decision: Decision
    ruling: Ruling | None
    """None where the ledger already says as much."""
    blobs: list[bytes]
    failure: str | None
    """Why a source failed, even where a fallback then served."""


def outcome_json(outcome: Outcome) -> str:
    return (
        plain(outcome) if isinstance(outcome, Decimal) else json.dumps(outcome, ensure_ascii=False)
    )


class Attempt:
    def __init__(self, job: Job, keeper: Keeper, archive: Archive, now: datetime) -> None:
        self._event, self._terms, self._folder = job
        self._keeper = keeper
        self._today = clock.day_in(now, self._event.frozen.timezone)
        self._matured = self._event.has_matured(now)
        self._bases: dict[str, Basis] = {}
        self._troubles: list[Wait | Review] = []
        self._cited_firsts = _cited_firsts(self._event.ruling)
        self._firsts = {name: archive.snapshot(one) for name, one in self._cited_firsts.items()}

    def run(self) -> Result:
        terms, sessions = self._terms, NO_SESSIONS
        if terms.calendar and self._matured:
            first_year = min(terms.as_of, terms.start).year - 1
            sessions = load_sessions(terms.calendar, first_year, terms.end.year + 1)
        decision = decide(terms, self._facts, today=self._today, sessions=sessions)
        if isinstance(decision, Wait) and not self._matured:
            decision = self._watch() or decision
        evidence, blobs = self._evidence(decision, sessions)
        ruling = self._ruling(decision, evidence)
        failure = next((_printable(trouble.reason) for trouble in self._troubles), None)
        if not self._is_news(ruling):
            return Result(decision, None, [], failure)
        return Result(decision, ruling, blobs, failure)

    def _evidence(self, decision: Decision, sessions: Sessions) -> tuple[Evidence, list[bytes]]:
        """What the ruling cites, and the bytes to store with it."""
        # A wait rests on nothing; like a review, it carries forward the fetches whose values stand.
        bases = {} if isinstance(decision, Wait) else self._bases
        cited = {name: basis.cite() for name, basis in bases.items()}
        snapshots = [one for basis in bases.values() for one in basis.snapshots()]
        if not isinstance(decision, Settled):
            for name, first in self._firsts.items():
                stands = None if decision.cause in _FAULTS_OF_A_FETCH else first.digest
                cited[name] = cited.get(name, Cited()).model_copy(update={"first": stands})
                snapshots.append(first)
        evidence = Evidence(rules_version=RULES_VERSION, today=self._today, sources=cited)
        blobs = [blob for one in snapshots for blob in (one.manifest, *one.replies)]
        if bases and sessions is not NO_SESSIONS:
            calendar = dump_sessions(sessions)
            evidence.calendar = _digest(calendar)
            blobs.append(calendar)
        return evidence, blobs

    def _facts(self, source: FactSource) -> Series | Wait | Review:
        basis = self._keeper.basis(source, self._folder)
        if not isinstance(basis, Basis):
            if basis.cause in ("source_failed", "source_refused"):
                self._troubles.append(basis)
            return basis
        name = cited_as(source)
        if self._matured and source.vintage == "first" and _keeps_no_vintages(basis.fresh):
            first, end = self._firsts.get(name), period_end(self._terms.end, source.frequency)
            if first and _last_day(first, end) == _last_day(basis.fresh, end):
                basis = replace(basis, first=first)
            else:
                self._firsts[name] = basis.fresh
        self._bases[name] = basis
        return combined(basis)

    def _watch(self) -> Review | None:
        """Fetch while the window is open: that keeps the baseline, and finds a dead symbol."""
        for first in self._terms.sources():
            for source in filter(None, (first, first.confirm)):
                found = self._facts(source)
                if isinstance(found, Wait) and found.cause == "source_failed" and source.fallback:
                    found = self._facts(source.fallback)
                if isinstance(found, Review):
                    return found
        return None

    def _ruling(self, decision: Decision, evidence: Evidence) -> Ruling:
        reason, cited = _printable(decision.reason), evidence.model_dump_json(exclude_defaults=True)
        if isinstance(decision, Settled):
            return self._event.next_ruling(
                "settled",
                reason,
                outcome=outcome_json(decision.outcome),
                known_at=self._late_from(decision.known_on),
                decided_by=json.dumps(decision.decided_by, ensure_ascii=False),
                evidence=cited,
            )
        status: Status = "review" if isinstance(decision, Review) else "pending"
        return self._event.next_ruling(status, reason, cause=decision.cause, evidence=cited)

    def _late_from(self, known_on: date) -> str:
        """A market's day is UTC's. Amended terms can put the deadline before a prediction."""
        frozen = self._event.frozen
        zones = (frozen.timezone, "UTC") if self._terms.is_attested else (frozen.timezone,)
        starts = [clock.stamp(clock.day_start(known_on, zone)) for zone in zones]
        return min(filter(None, [*starts, frozen.closes_at]))

    def _is_news(self, ruling: Ruling) -> bool:
        last = self._event.ruling
        if last.status == "review" and ruling.status == "pending":
            return not self._troubles  # An outage says nothing about the matter under review.
        if ruling.status == "pending" and not self._matured:
            return False
        said_before = (ruling.status, ruling.reason) == (last.status, last.reason)
        return not said_before or _cited_firsts(ruling) != self._cited_firsts


def _cited_firsts(ruling: Ruling) -> dict[str, str]:
    cited = Evidence.model_validate_json(ruling.evidence).sources if ruling.evidence else {}
    return {name: one.first for name, one in cited.items() if one.first}


_digest = lru_cache(maxsize=64)(digest_of)


@lru_cache(maxsize=64)
def _keeps_no_vintages(snapshot: Snapshot) -> bool:
    return not any(observation.published for observation in snapshot.series.observations)


@lru_cache(maxsize=4096)
def _last_day(snapshot: Snapshot, end: date) -> date | None:
    return max((one.day for one in finished(snapshot) if one.day <= end), default=None)


def _printable(text: str) -> str:
    """A reason may quote a source's reply, which no database or terminal should have to trust."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
