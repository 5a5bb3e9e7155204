"""Reads a request's JSON as a file's is read: numbers as written, and no key twice."""

import json
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from calibration.errors import InputError
from calibration.service.guard import Service
from calibration.service.replies import RefusalError
from fact_sources.tables import TableError, load_json


async def _content(request: Request, service: Service) -> bytes:
    # A web page can post a form or plain text anywhere, but not this type.
    if request.headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":
        raise RefusalError(415, "Content-Type: send application/json")
    limit, content = service.settings.service.max_body_bytes, bytearray()
    too_large = RefusalError(413, f"body: is over the limit of {limit:,} bytes; split it")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > limit:
                raise too_large
    except ClientDisconnect:
        raise RefusalError(400, "body: was cut off; send it again") from None
    return bytes(content)


def _document(content: Annotated[bytes, Depends(_content)]) -> Any:
    try:
        return load_json(content.decode("utf-8-sig"))
    except TableError as error:
        raise InputError(f"body: {error}") from None
    except (UnicodeError, json.JSONDecodeError) as error:
        raise InputError(f"body: is not JSON in UTF-8 ({error}); correct it there") from None


Document = Annotated[Any, Depends(_document)]


def _rows(document: Document) -> list[Any]:
    """Always a list, since the API would take a string for the name of a file on this machine."""
    return document if isinstance(document, list) else [document]


Rows = Annotated[list[Any], Depends(_rows)]


def takes(schema: dict[str, Any]) -> dict[str, Any]:
    """Describes in the OpenAPI document a body that FastAPI does not itself read."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def takes_rows(*examples: dict[str, Any]) -> dict[str, Any]:
    row = {"type": "object", "description": "A row, with the columns that a file would have."}
    return takes({"anyOf": [{"type": "array", "items": row}, row], "examples": [examples]})
