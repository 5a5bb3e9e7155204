"""The routes that read the ledger, and those that a monitor polls."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict

import calibration
from calibration import lookup
from calibration.errors import InputError
from calibration.library.fields import Moment
from calibration.reporting import Language
from calibration.service import agents, replies
from calibration.service.files import rendered_report
from calibration.service.guard import Caller, Service, operators_only
from calibration.service.replies import Json, RefusalError, errors
from calibration.values import Status

router = APIRouter()

_MEDIA_TYPES = {"json": "application/json", "html": "text/html"}


class InRound(BaseModel):
    model_config = ConfigDict(extra="forbid")

    round: str | None = None


class ListOptions(InRound):
    status: Status | None = None


class ShowOptions(InRound):
    version: int | None = None


class ReportOptions(InRound):
    format: Literal["json", "html"] = "json"
    lang: Language | None = None
    as_of: Moment | None = None
    by: list[str] = []
    reference: str | None = None
    public: bool = False


@router.get("/events", response_model=list[replies.Event])
def list_events(
    options: Annotated[ListOptions, Query()], service: Service, caller: Caller
) -> Response:
    """Events, with their status and its reason. An agent is shown no held-out case."""
    rows = calibration.events(**options.model_dump(), db=service.ledger, settings=service.settings)
    if caller.agent is not None:
        with service.ledger.read() as view:
            hidden = agents.held_out(view, {row["case_id"] for row in rows})
        rows = [row for row in rows if row["case_id"] not in hidden]
    return Json(rows)


@router.get("/events/{name:path}", response_model=replies.EventDetails)
def show(
    name: str, options: Annotated[ShowOptions, Query()], service: Service, caller: Caller
) -> Response:
    """One event, named CASE or CASE/ID. An agent is shown only its own predictions."""
    with service.ledger.read() as view:
        if caller.agent is not None and agents.held_out(view, {name, name.rpartition("/")[0]}):
            raise RefusalError(403, f"{name}: the case is held out; ask an operator")
        try:
            found = lookup.find_event(
                view, name, version=options.version, round_name=options.round, latest=True
            )
        except InputError as error:
            raise RefusalError(404, *error.faults) from None
        details = lookup.details(view, found)
    return Json(details if caller.agent is None else agents.own_part(caller.agent, details))


@router.get(
    "/report",
    dependencies=[Depends(operators_only)],
    responses={200: {"content": {"text/html": {}}}},
)
def report(options: Annotated[ReportOptions, Query()], service: Service) -> Response:
    """The report, as JSON or as a page. For operators."""
    content = rendered_report(
        options.format,
        options.lang or service.settings.service.lang,
        **{name: value for name, value in options if name not in ("format", "lang")},
        db=service.ledger,
        settings=service.settings,
    )
    return Response(content, media_type=_MEDIA_TYPES[options.format])


@router.get("/status", dependencies=[Depends(operators_only)], response_model=replies.Survey)
def status(service: Service) -> Response:
    """The last sweep's time, and what needs attention. For operators."""
    with service.ledger.read() as view:
        return Json(service.surveyor.survey(view).as_json())


@router.get("/healthz")
async def healthz(service: Service) -> Response:
    """200 while the ledger answers and this process's sweeps make progress; else 503."""
    trouble = service.why_unhealthy()
    return errors(503, trouble) if trouble else Json({"ok": True})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Service) -> Response:
    """Counts and times, for Prometheus."""
    with service.ledger.read() as view:
        survey = service.surveyor.survey(view)
    return Response(service.metrics.exposition(survey), media_type=CONTENT_TYPE_LATEST)
