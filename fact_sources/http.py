"""The one HTTP client that all sources share: patient, polite, bounded and discreet."""

import gzip
import io
import logging
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Self
from urllib.parse import quote_plus

import httpx
import tenacity
from pydantic import Field, HttpUrl, SecretStr

from fact_sources.base import SourceSettings, UnavailableError
from fact_sources.deadline import run_within

MAX_REPLY_BYTES = 32 * 2**20
LONGEST_SLEEP = 10
"""Seconds. A service that asks for a longer pause is left alone instead of waited for."""
LONGEST_PAUSE = 24 * 3600
DEFAULT_PAUSE = 60
FAILURES_BEFORE_PAUSE = 3
_PASSING_FAULTS = {httpx.codes.REQUEST_TIMEOUT, httpx.codes.LOCKED, httpx.codes.TOO_MANY_REQUESTS}
_KEYED_THREAD = "fineval-keyed-request"

# These log URLs and reply headers, so they stay silent for a request that carries a key.
for _logger in ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy"):
    logging.getLogger(_logger).addFilter(lambda record: record.threadName != _KEYED_THREAD)


class HttpSettings(SourceSettings):
    base_url: HttpUrl | None = Field(None, description="replaces the service's scheme and host")
    timeout: float = Field(20, gt=0, le=3600, description="seconds for one whole reply")
    attempts: int = Field(3, ge=1, le=10, description="tries of one request")
    backoff: float = Field(0.5, ge=0, description="seconds before the first retry; it doubles")
    rate: float | None = Field(None, gt=0, description="requests a second")
    user_agent: str = Field("fineval-calibrate", pattern=r"^[!-~]([ -~]*[!-~])?$")


class Reply(NamedTuple):
    status: int
    body: bytes


class _PassingError(Exception):
    """One attempt failed in a way that the next may not."""

    def __init__(self, reason: str, *, whole_service: bool) -> None:
        super().__init__(reason)
        self.whole_service = whole_service


class _Gate:
    """Spaces out the requests to one service, and remembers how it has been faring."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._last_request = self._paused_until = float("-inf")
        self._pause_reason = ""
        self._outages = 0
        self.failing = False

    def wait_for_turn(self, interval: float) -> None:
        # One bounded sleep, never a loop on the clock, which may be frozen or set back.
        with self._turn:
            now, paused_until = time.monotonic(), self._paused_until
            pause = paused_until - now
            if pause > LONGEST_SLEEP:
                raise UnavailableError(f"{self._pause_reason}; not asking again for {pause:.0f} s")
            time.sleep(max(0, pause, min(interval, self._last_request + interval - now)))
            self._last_request = time.monotonic()
            if self._paused_until == paused_until:
                self._paused_until = float("-inf")

    def pause(self, seconds: float, reason: str) -> None:
        self._pause_reason = reason
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def succeeded(self) -> None:
        self.failing, self._outages = False, 0

    def failed(self, error: _PassingError) -> None:
        self.failing = True
        # An HTTP 500 may concern one series only, and must not shut out the others.
        self._outages = self._outages + 1 if error.whole_service else 0
        if self._outages >= FAILURES_BEFORE_PAUSE:
            self.pause(DEFAULT_PAUSE, str(error))


class Http:
    """Safe to share between threads. It remembers each service's pauses for as long as it lives."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._gates: defaultdict[tuple[str, str], _Gate] = defaultdict(_Gate)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None

    def service(self, name: str, settings: HttpSettings, *, origin: str, rate: float) -> "Service":
        """The way to one service. The operator's settings override its `origin` and `rate`."""
        origin = str(settings.base_url or origin).rstrip("/")
        with self._lock:
            self._client = self._client or httpx.Client(headers={"Accept-Encoding": "gzip"})
            gate = self._gates[name, origin]
            return Service(name, origin, 1 / (settings.rate or rate), settings, self._client, gate)


@dataclass(frozen=True)
class Service:
    """One data service, as `Http.service` hands it out."""

    name: str
    _origin: str
    _interval: float
    _settings: HttpSettings
    _client: httpx.Client
    _gate: _Gate

    def get(
        self,
        path: str,
        params: Mapping[str, object] | None = None,
        *,
        accept: Collection[int] = (),
    ) -> Reply:
        """Return a reply whose status is 200 or in `accept`, or raise `UnavailableError`.

        A parameter given as a `SecretStr` is kept out of logs, errors and the reply.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(1 if self._gate.failing else self._settings.attempts),
            wait=tenacity.wait_exponential(self._settings.backoff, max=LONGEST_SLEEP),
            reraise=True,
        )
        try:
            reply = retrying(self._attempt, path, params or {})
        except _PassingError as error:
            self._gate.failed(error)
            raise UnavailableError(str(error)) from None
        self._gate.succeeded()
        if reply.status != httpx.codes.OK and reply.status not in accept:
            raise UnavailableError(f"{self.name} answered HTTP {reply.status}")
        return reply

    def _attempt(self, path: str, params: Mapping[str, object]) -> Reply:
        self._gate.wait_for_turn(self._interval)
        keys = [value for value in params.values() if isinstance(value, SecretStr)]
        given_up = threading.Event()
        try:
            status, headers, body = run_within(
                self._settings.timeout,
                lambda: self._exchange(path, params, given_up),
                thread_name=_KEYED_THREAD if keys else "fineval-request",
            )
        except (TimeoutError, httpx.TimeoutException):
            fault = f"did not answer within {self._settings.timeout:g} s"
        except httpx.ConnectError as error:
            fault = f"could not be reached ({error})"
        except (httpx.HTTPError, httpx.InvalidURL, EOFError, gzip.BadGzipFile, zlib.error) as error:
            fault = f"sent a broken or cut-off reply ({type(error).__name__})"
        else:
            self._raise_if_passing(status, headers)
            return Reply(status, _without(keys, body))
        finally:
            given_up.set()
        # Raised out here, so that it is not chained to an httpx error, which holds the URL.
        raise _PassingError(f"{self.name} {fault}", whole_service=True)

    def _exchange(
        self, path: str, params: Mapping[str, object], given_up: threading.Event
    ) -> tuple[int, httpx.Headers, bytes]:
        with self._client.stream(
            "GET",
            self._origin + path,
            params={
                name: value.get_secret_value() if isinstance(value, SecretStr) else str(value)
                for name, value in params.items()
            },
            headers={"User-Agent": self._settings.user_agent},
            timeout=self._settings.timeout,
        ) as response:
            received = io.BytesIO()
            for chunk in response.iter_raw():
                if given_up.is_set():
                    raise TimeoutError
                received.write(chunk)
                self._check_size(received.tell())
        body = received.getvalue()
        # Unpacked here because httpx would do so without a bound, and overlook a missing end.
        if response.headers.get("Content-Encoding", "").lower() == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REPLY_BYTES + 1)
            self._check_size(len(body))
        return response.status_code, response.headers, body

    def _check_size(self, size: int) -> None:
        if size > MAX_REPLY_BYTES:
            raise UnavailableError(f"{self.name} sent more than {MAX_REPLY_BYTES // 2**20} MiB")

    def _raise_if_passing(self, status: int, headers: httpx.Headers) -> None:
        if status in _PASSING_FAULTS or httpx.codes.is_server_error(status):
            reason = f"{self.name} answered HTTP {status}"
            if "Retry-After" in headers:
                self._gate.pause(min(_retry_after(headers), LONGEST_PAUSE), reason)
            raise _PassingError(reason, whole_service=status == httpx.codes.TOO_MANY_REQUESTS)


def _retry_after(headers: httpx.Headers) -> float:
    """Seconds to wait. A moment is measured against the server's own clock."""
    asked = headers["Retry-After"]
    try:
        if asked.replace(".", "", 1).isdecimal():
            return float(asked)
        wait = parsedate_to_datetime(asked) - parsedate_to_datetime(headers["Date"])
    except (KeyError, OverflowError, TypeError, ValueError):
        return DEFAULT_PAUSE
    return wait.total_seconds()


def _without(keys: list[SecretStr], body: bytes) -> bytes:
    for key in keys:
        for spelling in (key.get_secret_value(), quote_plus(key.get_secret_value())):
            body = body.replace(spelling.encode(), b"[key]")
    return body
