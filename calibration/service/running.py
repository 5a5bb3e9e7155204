"""Starts and stops the service: a scheduler's thread for the jobs, and uvicorn's for HTTP."""

import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor as Threads
from contextlib import ExitStack, contextmanager
from datetime import datetime
from queue import SimpleQueue

import structlog
import uvicorn
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from calibration import clock
from calibration.errors import InputError
from calibration.ledger import Ledger
from calibration.service import tokens
from calibration.service.app import create_app
from calibration.service.files import REPORT_FORMATS
from calibration.service.guard import is_loopback
from calibration.service.jobs import Jobs
from calibration.settings import Settings
from calibration.settings.service import ServiceSettings
from calibration.settlement.fetching import check_source_settings
from fact_sources.http import Http

_SECONDS_FOR_OPEN_REQUESTS = 30

log = structlog.get_logger(__name__)


def serve(settings: Settings, stop: SimpleQueue[object]) -> None:
    """Run until anything is put on `stop`, which a signal handler may safely do."""
    service = settings.service
    check_source_settings(settings.sources)
    _check_files(service)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings)) if service.http else None
        ledger = stack.enter_context(Ledger(settings.db))
        jobs = Jobs(ledger, settings, stack.enter_context(Http()))
        log.info("started", ledger=ledger.name, url=listener and _url(listener))
        stack.enter_context(_scheduled(jobs))
        if listener:
            stack.enter_context(_answering(jobs, listener, stop))
        stop.get()
        jobs.stop.set()
        log.info("stopping")
    log.info("stopped")


def _check_files(service: ServiceSettings) -> None:
    if service.overlay and not service.cases:
        raise InputError("--overlay: it is merged over a library; give that with --cases")
    if service.report and service.report.suffix.lower() not in REPORT_FORMATS:
        raise InputError(f"--report: its name should end in one of {', '.join(REPORT_FORMATS)}")


def _listen(settings: Settings) -> socket.socket:
    host, port = settings.service.host, settings.service.port
    if not is_loopback(host):
        with Ledger(settings.db, create=False) as ledger, ledger.read() as view:
            if not tokens.holders(view):
                raise InputError(
                    f"--host: other machines could reach {host}, and no token is set; "
                    "make one with token create, or listen on 127.0.0.1"
                )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}; "
            "choose another with --host or --port, or give --no-http"
        ) from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _scheduled(jobs: Jobs) -> Iterator[None]:
    """The ledger says what is due. The scheduler only wakes us, however late it is."""
    worker = ThreadPoolExecutor(max_workers=1)
    scheduler = BackgroundScheduler(
        executors={"default": worker}, job_defaults={"misfire_grace_time": None}, timezone="UTC"
    )

    def wake_at(moment: datetime) -> None:
        if not jobs.stop.is_set():
            scheduler.add_job(lambda: wake_at(jobs.run()), "date", run_date=moment)

    wake_at(clock.now())
    scheduler.start()
    try:
        yield
    finally:
        jobs.stop.set()
        # The scheduler's own wait would hold the lock that a running job needs for `add_job`.
        scheduler.shutdown(wait=False)
        worker.shutdown(wait=True)


@contextmanager
def _answering(jobs: Jobs, listener: socket.socket, stop: SimpleQueue[object]) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(jobs),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_FOR_OPEN_REQUESTS,
    )
    server = uvicorn.Server(config)
    with Threads(max_workers=1, thread_name_prefix="fineval-http") as thread:
        answering = thread.submit(server.run, [listener])
        answering.add_done_callback(stop.put)  # Half a service is worse than a restart.
        try:
            yield
        finally:
            server.should_exit = True
    answering.result()
