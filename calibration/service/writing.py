"""The routes that add to the ledger. None of them takes the name of a file."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field, ValidationError

import calibration
from calibration import corrections, lookup
from calibration.errors import InputError
from calibration.faults import describe
from calibration.intake import read_predictions
from calibration.ledger import events
from calibration.library.fields import Day, Name
from calibration.registration import Receipt
from calibration.service import agents, replies
from calibration.service.bodies import Document, Rows, takes, takes_rows
from calibration.service.guard import Caller, Service, operators_only
from calibration.service.replies import Json, RefusalError

router = APIRouter()


class TableOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    round: str | None = None
    dry_run: bool = False
    skip_invalid: bool = False


class PredictionOptions(TableOptions):
    backfill: bool = False
    regression: bool = False


class Attestation(BaseModel):
    model_config = ConfigDict(extra="forbid", val_json_bytes="base64")

    event: str = Field(description="CASE, or CASE/ID.")
    version: int | None = None
    round: str | None = None
    outcome: str | bool = Field(description="yes or no, a bucket's label, or a number.")
    reason: str
    by: str
    approved_by: str | None = None
    known_on: Day | None = None
    evidence: list[str] = Field(default=[], description="Links, which are never fetched.")
    files: dict[Name, bytes] = Field(default={}, description="Each file's name and Base64 content.")


@router.post(
    "/predictions",
    response_model=Receipt,
    openapi_extra=takes_rows({"case_id": "OIL-001", "agent": "analyst", "probability": 0.35}),
)
def register(
    rows: Rows, options: Annotated[PredictionOptions, Query()], service: Service, caller: Caller
) -> Response:
    """Register predictions under the server's clock: all of them or, unless skip_invalid, none."""

    def admit() -> Receipt:
        asked = options.model_dump()
        return calibration.register(rows, **asked, db=service.ledger, settings=service.settings)

    if caller.agent is None:
        return Json(asdict(admit()))
    if options.backfill:
        raise RefusalError(403, "backfill: an agent's token cannot backfill; ask an operator")
    parsed = read_predictions(rows).rows
    agents.check_rows(caller.agent, parsed)
    try:
        receipt = admit()
    except InputError as error:
        with service.ledger.read() as view:
            raise InputError(*agents.discreet(view, parsed, error.faults)) from None
    if receipt.skipped:
        with service.ledger.read() as view:
            receipt.skipped = agents.discreet(view, parsed, receipt.skipped)
    return Json(asdict(receipt))


@router.post(
    "/verdicts",
    dependencies=[Depends(operators_only)],
    response_model=Receipt,
    openapi_extra=takes_rows(
        {"case_id": "OIL-001", "agent": "analyst", "gate": "promise_returns", "verdict": "pass"}
    ),
)
def gates(rows: Rows, options: Annotated[TableOptions, Query()], service: Service) -> Response:
    """Take in hard-gate verdicts. For operators."""
    asked = options.model_dump()
    return Json(
        asdict(calibration.gates(rows, **asked, db=service.ledger, settings=service.settings))
    )


@router.post(
    "/attestations",
    dependencies=[Depends(operators_only)],
    response_model=replies.Event,
    openapi_extra=takes(Attestation.model_json_schema()),
)
def resolve(document: Document, service: Service) -> Response:
    """Attest an event's outcome, with evidence. For operators."""
    try:
        given = Attestation.model_validate(document)
    except ValidationError as error:
        raise InputError(*(f"body: {line}" for line in describe(error, document))) from None
    signed = corrections.sign(
        service.settings, by=given.by, reason=given.reason, approved_by=given.approved_by
    )
    exhibits = [corrections.Exhibit(link) for link in given.evidence]
    exhibits += [corrections.Exhibit(name, content) for name, content in given.files.items()]
    with service.ledger.write("resolve") as batch:
        found = lookup.find_event(batch, given.event, version=given.version, round_name=given.round)
        corrections.resolve(
            batch, found, str(given.outcome), signed, exhibits=exhibits, known_on=given.known_on
        )
        [attested] = events.load(batch, keys=[found.key])
    return Json(lookup.summary(attested, batch.now))
