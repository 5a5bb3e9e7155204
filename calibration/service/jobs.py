"""What the service does each time it wakes: sync, sweep, notify, report."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from threading import Event

import structlog

from calibration import clock
from calibration.errors import InputError, LedgerError
from calibration.ledger import Ledger, health
from calibration.service.attention import Surveyor
from calibration.service.files import LibraryFolder, ReportFile
from calibration.service.metrics import Metrics
from calibration.service.notices import notify
from calibration.settings import Settings
from calibration.settlement.sweep import Swept, rebuild_queue, sweep
from fact_sources.http import Http

log = structlog.get_logger(__name__)


class Jobs:
    """One thread calls `run`; HTTP's threads read the rest."""

    def __init__(self, ledger: Ledger, settings: Settings, http: Http) -> None:
        self.ledger, self.settings, self._http = ledger, settings, http
        self.surveyor, self.metrics, self.stop = Surveyor(settings.service), Metrics(), Event()
        self._interval = timedelta(seconds=settings.service.interval)
        self._jobs = self._chosen_jobs()
        self._failing: dict[str, str] = {}
        self._catching_up = True
        self._progressed_at = self._next_sweep_at = clock.now()

    def run(self) -> datetime:
        """Do each job once, and return when to do so again. No failure escapes."""
        for name, job in self._jobs.items():
            if self.stop.is_set():
                break
            self._try(name, job)
        return self._next_sweep_at

    def why_unhealthy(self) -> str | None:
        if "sweep" in self._failing:
            return "the last sweep failed; see the log"
        patience = self._interval + timedelta(seconds=self.settings.service.stalled_after)
        if clock.now() - self._progressed_at > patience:
            return f"sweeps have stood still since {clock.shown(clock.stamp(self._progressed_at))}"
        return None

    def _chosen_jobs(self) -> dict[str, Callable[[], None]]:
        chosen, jobs = self.settings.service, {}
        if chosen.cases:
            jobs["sync"] = LibraryFolder(self.ledger, self.settings, chosen.cases).sync
        jobs["sweep"] = self._sweep
        if chosen.webhook_url:
            url = str(chosen.webhook_url.get_secret_value())
            jobs["webhook"] = partial(notify, self.ledger, self.surveyor, url)
        if chosen.report:
            jobs["report"] = ReportFile(self.ledger, self.settings, chosen.report).write
        return jobs

    def _try(self, name: str, job: Callable[[], None]) -> None:
        """A failure is logged when it begins and when it ends, not at every turn between."""
        try:
            job()
        except Exception as error:
            self.metrics.failures.labels(name).inc()
            if str(error) not in self._failing.values():
                is_a_bug = not isinstance(error, InputError | LedgerError)
                event = "ledger_unusable" if isinstance(error, LedgerError) else "job_failed"
                log.error(event, job=name, error=str(error), exc_info=is_a_bug)
            self._failing[name] = str(error)
        else:
            if self._failing.pop(name, None) is not None:
                log.info("recovered", job=name)

    def _sweep(self) -> None:
        # A sweep that breaks off leaves leases behind, which only an eager one takes over.
        eager, self._catching_up = self._catching_up, True
        began = clock.now()
        try:
            if eager:
                rebuild_queue(self.ledger)
            with self.metrics.sweeps.time():
                swept = sweep(
                    self.ledger,
                    self.settings,
                    self._http,
                    eager=eager,
                    progress=self._note_progress,
                    stop=self.stop,
                )
        finally:
            self._next_sweep_at = clock.now() + self._interval
        self._catching_up = False
        self._note_progress()
        # What was due when the sweep began has had its turn, or is in another worker's hands.
        with self.ledger.read() as view:
            if due := health.next_turn_after(view, began):
                self._next_sweep_at = min(due, self._next_sweep_at)
        if eager or swept != Swept():
            log_line = log.warning if swept.needs_attention else log.info
            log_line("swept", **vars(swept), next_sweep_at=clock.stamp(self._next_sweep_at))

    def _note_progress(self, *_counts: int) -> None:
        self._progressed_at = clock.now()
