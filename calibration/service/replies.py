"""The shapes of what the service answers, and its refusals."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi.responses import JSONResponse
from pydantic import BaseModel

from calibration.service.attention import Kind
from calibration.values import Status


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        # A message may quote half of a surrogate pair, which UTF-8 cannot hold and JSON can.
        return json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")


class RefusalError(Exception):
    """An `InputError` is a 422. This is any other 4xx."""

    def __init__(self, status: int, *faults: str) -> None:
        super().__init__(*faults)
        self.status, self.faults = status, faults


def errors(status: int, *faults: str, headers: Mapping[str, str] | None = None) -> Json:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Json({"errors": faults}, status, headers or challenge)


# The models below describe replies in the OpenAPI document, and the tests hold replies to them.


class Errors(BaseModel):
    errors: list[str]


class Event(BaseModel):
    case_id: str
    event_id: str
    version: int
    round: str | None
    status: Status
    label: str
    outcome: bool | float | str | None
    cause: str | None
    reason: str
    question: str
    kind: str
    as_of: str
    ends_on: str | None
    closes_at: str | None
    matures_at: str | None


class EventDetails(Event):
    timezone: str
    terms: dict[str, Any] | None
    original_terms: dict[str, Any] | None
    in_words: str
    evidence: list[dict[str, Any]]
    versions: list[dict[str, Any]]
    history: list[dict[str, Any]]
    predictions: list[dict[str, Any]]


class Condition(BaseModel):
    kind: Kind
    subject: str
    detail: str


class Survey(BaseModel):
    needs_attention: bool
    last_sweep_at: str | None
    next_due_at: str | None
    predictions: int
    events: dict[Status, int]
    conditions: list[Condition]
