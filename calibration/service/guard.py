"""Stands before every route: says who is calling, before any of the body is read, and logs it."""

from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

import structlog
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware.base import RequestResponseEndpoint

from calibration.errors import LedgerError
from calibration.service import tokens
from calibration.service.jobs import Jobs
from calibration.service.replies import RefusalError, errors
from calibration.service.tokens import Holder

_LOCAL_OPERATOR = Holder("loopback")
_POLLED = ("/healthz", "/metrics")

log = structlog.get_logger(__name__)


def is_loopback(host: str) -> bool:
    """No name is looked up: whoever owns one can point it here today and elsewhere tomorrow."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


async def guard(request: Request, call_route: RequestResponseEndpoint) -> Response:
    jobs, line = await _jobs(request), log.bind(method=request.method)
    try:
        request.state.caller = await run_in_threadpool(_identify, jobs, request.headers)
        line = line.bind(caller=request.state.caller.name)
        response = await call_route(request)
    except RefusalError as refusal:
        response = errors(refusal.status, *refusal.faults)
    except LedgerError as error:
        line = line.bind(error=str(error))  # It names the database, so only the log gets it.
        message = "the ledger cannot be used just now; send this again later"
        response = errors(503, message, headers={"Retry-After": "10"})
    # The route's pattern, since a path or a query can hold anything, a token included.
    route, status = getattr(request.scope.get("route"), "path_format", ""), response.status_code
    jobs.metrics.requests.labels(route, status).inc()
    if not (route in _POLLED and status == 200):
        (line.error if status >= 500 else line.info)("request", route=route, status=status)
    response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
    return response


def _identify(jobs: Jobs, headers: Headers) -> Holder:
    with jobs.ledger.read() as view:
        holders = tokens.holders(view)
    if not holders and "authorization" not in headers and is_loopback(jobs.settings.service.host):
        _refuse_web_pages(headers)
        return _LOCAL_OPERATOR
    scheme, _, token = headers.get("authorization", "").partition(" ")
    holder = holders.get(tokens.digest_of(token.strip()))
    if holder is None or scheme.lower() != "bearer":
        raise RefusalError(401, "the token is missing or wrong; send Authorization: Bearer TOKEN")
    return holder


def _refuse_web_pages(headers: Headers) -> None:
    """Any site that the operator has open can make the browser call loopback."""
    host = headers.get("host", "")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise RefusalError(403, "Host: without tokens, call the service as 127.0.0.1 or localhost")
    if headers.get("origin") not in (None, f"http://{host}"):
        raise RefusalError(403, "Origin: without tokens, no other site's page may call the service")


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


async def _caller(request: Request) -> Holder:
    caller: Holder = request.state.caller
    return caller


Service = Annotated[Jobs, Depends(_jobs)]
Caller = Annotated[Holder, Depends(_caller)]


async def operators_only(caller: Caller) -> None:
    if caller.agent is not None:
        raise RefusalError(403, "an agent's token cannot do this; ask an operator")
