"""Assembles the HTTP application. Every error has one shape: {"errors": ["…"]}."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from calibration.errors import InputError
from calibration.faults import describe
from calibration.service import reading, writing
from calibration.service.guard import guard
from calibration.service.jobs import Jobs
from calibration.service.replies import Errors, errors

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Errors, "description": "Refused, and nothing was written."},
    503: {"model": Errors, "description": "Try again later."},
}


def create_app(jobs: Jobs) -> FastAPI:
    app = FastAPI(
        title="fineval calibrate",
        version=version("fineval-calibrate"),
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # It documents what `guard` checks.
        responses=_ERRORS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            InputError: _refused_input,
            RequestValidationError: _refused_query,
            HTTPException: _no_route,
        },
        # These pages would run a third party's scripts beside the ledger.
        docs_url=None,
        redoc_url=None,
    )
    app.state.jobs = jobs
    app.middleware("http")(guard)
    app.include_router(writing.router)
    app.include_router(reading.router)
    return app


async def _refused_input(_request: Request, error: InputError) -> Response:
    return errors(422, *error.faults)


async def _refused_query(_request: Request, error: RequestValidationError) -> Response:
    return errors(422, *describe(error))  # type: ignore[arg-type]  # It needs only `errors()`.


async def _no_route(_request: Request, error: HTTPException) -> Response:
    message = f"{error.detail}; see the routes in /openapi.json"
    return errors(error.status_code, message, headers=error.headers)
