"""One pass over the events that are due."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby
from threading import Event, Lock

from calibration import clock
from calibration.errors import LedgerError
from calibration.ledger import Ledger, View, blobs, cases, events, queue, state
from calibration.ledger.records import EventRecord
from calibration.settings import Settings
from calibration.settlement.attempt import Attempt, Job, Result
from calibration.settlement.fetching import Fetcher
from calibration.settlement.keeping import Keeper
from calibration.settlement.replaying import Archive
from calibration.settlement.schedule import next_turn
from fact_sources.http import Http
from settlement_rules import Review, Settled, Terms, Wait

LEASE = timedelta(minutes=10)
EVENTS_PER_BATCH = 500

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
"""Told how many events are done, and of how many."""


@dataclass
class Swept:
    settled: int = 0
    waiting: int = 0
    review: int = 0
    fetches: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    """Why sources failed, and for how many events each."""

    @property
    def needs_attention(self) -> bool:
        return bool(self.review or self.failures)


def sweep(
    ledger: Ledger,
    settings: Settings,
    http: Http,
    *,
    eager: bool = True,
    progress: Progress | None = None,
    stop: Event | None = None,
) -> Swept:
    """Settle what can be settled. No failing source or event stops the others.

    An eager sweep ignores back-off and, once all else is done, other workers' leases too: their
    holders may be dead, and doing an event twice is harmless. `stop` ends it after the batches
    in hand.
    """
    with ledger.read() as view:
        queue_is_empty = queue.next_due_at(view) is None
    if eager and queue_is_empty:
        rebuild_queue(ledger)
    with ledger.read() as view:
        jobs = load_jobs(view, events.load(view, keys=queue.due(view, eager=eager)))
    swept = Swept()
    if jobs:
        fetcher = Fetcher(http, settings.sources, view.now)
        worker = _Worker(ledger, fetcher, eager=eager, progress=progress, stop=stop or Event())
        swept = worker.run(jobs)
    with ledger.scratch() as connection:
        state.remember(connection, "sweep", "finished_at", clock.stamp(clock.now()))
    return swept


def last_sweep_at(view: View) -> str | None:
    return state.recall(view.connection, "sweep").get("finished_at")


def rebuild_queue(ledger: Ledger) -> None:
    """Put back every open event that has lost its place in the queue."""
    with ledger.write("queue") as batch:
        queue.enter(batch, queue.forgotten(batch))


def load_jobs(view: View, records: Sequence[EventRecord]) -> list[Job]:
    known = cases.versions(view, {event.case_id for event in records})
    return [
        Job(event, Terms.model_validate_json(terms), known[event.case_id, event.version].folder)
        for event in records
        if (terms := event.frozen.terms)
    ]


class _Worker:
    def __init__(
        self,
        ledger: Ledger,
        fetcher: Fetcher,
        *,
        eager: bool,
        progress: Progress | None,
        stop: Event,
    ) -> None:
        self._ledger, self._fetcher = ledger, fetcher
        self._eager, self._progress, self._stop = eager, progress, stop
        self._keeper, self._archive = Keeper(ledger, fetcher), Archive(self._load_blob)
        self._swept, self._tally_lock = Swept(), Lock()
        self._done = self._total = 0

    def run(self, jobs: list[Job]) -> Swept:
        self._total = len(jobs)
        for job in jobs:
            self._fetcher.plan(job.terms, job.folder)
        jobs.sort(key=lambda job: job.terms.fact_source.name)
        lanes = [list(lane) for _, lane in groupby(jobs, lambda job: job.terms.fact_source.type)]
        with ThreadPoolExecutor(len(lanes)) as pool:
            try:
                list(pool.map(self._run_lane, lanes))
            except KeyboardInterrupt:
                self._stop.set()
                raise
        self._swept.fetches = len(self._fetcher.fetched)
        return self._swept

    def _run_lane(self, jobs: list[Job]) -> None:
        """One service's events, so that a slow service holds up only its own."""
        held_by_others = self._work_through(jobs, take_over=False)
        if self._eager:
            self._work_through(held_by_others, take_over=True)

    def _work_through(self, jobs: list[Job], *, take_over: bool) -> list[Job]:
        unclaimed = []
        for chunk in _chunks(jobs):
            if self._stop.is_set():
                break
            now = clock.now()
            with self._ledger.scratch() as connection:
                claimed = queue.claim(
                    connection,
                    [job.event.key for job in chunk],
                    now=now,
                    until=now + LEASE,
                    eager=self._eager,
                    take_over=take_over,
                )
            unclaimed += [job for job in chunk if job.event.key not in claimed]
            if tried := [(job, self._attempt(job)) for job in chunk if job.event.key in claimed]:
                self._record(tried, claimed)
        return unclaimed

    def _attempt(self, job: Job) -> Result:
        try:
            return Attempt(job, self._keeper, self._archive, self._fetcher.now).run()
        except LedgerError:
            raise
        except Exception as error:
            log.exception("could not decide %s", job.event.name)
            stuck = Review("internal_error", f"could not be decided: {type(error).__name__}")
            ruling = job.event.next_ruling("review", stuck.reason, cause=stuck.cause)
            is_news = job.event.ruling.reason != stuck.reason
            return Result(stuck, ruling if is_news else None, [], stuck.reason)

    def _record(self, tried: list[tuple[Job, Result]], attempts: dict[int, int]) -> None:
        with self._ledger.write("settle") as batch:
            latest = events.sequences(batch, attempts)
            # Where another worker or a person has ruled meanwhile, their word stands.
            ours = [
                pair for pair in tried if latest[pair[0].event.key] == pair[0].event.ruling.sequence
            ]
            queue.release(batch, attempts)
            blobs.store(batch, (blob for _, result in ours for blob in result.blobs))
            events.add_rulings(batch, [result.ruling for _, result in ours if result.ruling])
            turns = [
                next_turn(job, result, attempts[job.event.key], self._fetcher.now)
                for job, result in ours
                if not isinstance(result.decision, Settled)
            ]
            queue.put(batch.connection, turns)
        self._tally([result for _, result in ours], done=len(tried))

    def _tally(self, results: list[Result], *, done: int) -> None:
        kinds = Counter(type(result.decision) for result in results)
        with self._tally_lock:
            self._swept.settled += kinds[Settled]
            self._swept.waiting += kinds[Wait]
            self._swept.review += kinds[Review]
            for failure in filter(None, (result.failure for result in results)):
                self._swept.failures[failure] = self._swept.failures.get(failure, 0) + 1
            self._done += done
            if self._progress:
                self._progress(self._done, self._total)

    def _load_blob(self, digest: str) -> bytes:
        with self._ledger.read() as view:
            return blobs.load(view, digest)


def _chunks(jobs: list[Job]) -> Iterable[list[Job]]:
    """Within one series, so that a lease never has to outlast many slow fetches."""
    for _, same_series in groupby(jobs, lambda job: job.terms.fact_source.name):
        series = list(same_series)
        for start in range(0, len(series), EVENTS_PER_BATCH):
            yield series[start : start + EVENTS_PER_BATCH]
