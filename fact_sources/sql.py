"""A firm's own database, read through queries that the operator wrote and named."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import Field, SecretStr, field_validator
from sqlalchemy import URL, NullPool, TextClause, create_engine, exc, make_url, text

from fact_sources.base import (
    Access,
    Keys,
    RefusedError,
    Request,
    Source,
    SourceError,
    SourceSettings,
    UnavailableError,
)
from fact_sources.deadline import run_within
from fact_sources.fields import read_number, read_settings, spelt
from settlement_rules.observations import Observation, Series
from settlement_rules.sources import IsoDate

_COLUMNS = ("date", "value", "published")
_SET_URL = "set sources.sql.url, and name a query under sources.sql.queries"
_Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63)]


class SqlKeys(Keys):
    query: Annotated[str, spelt(r"[^\s;()]{1,100}", like="fund_nav: a query's name, not its SQL")]
    params: dict[str, str | _Int64 | float | bool | IsoDate] = Field(default_factory=dict)

    @field_validator("params")
    @classmethod
    def _leave_the_period_alone(cls, params: dict[str, Any]) -> dict[str, Any]:
        if params.keys() & {"start", "end"}:
            raise ValueError("start and end are filled in at settlement; use other names")
        return params


class SqlSettings(SourceSettings):
    url: SecretStr | None = None
    queries: dict[str, str] = Field(default_factory=dict)
    timeout: float = Field(60, gt=0, le=3600, description="seconds for one query")
    max_rows: int = Field(100_000, gt=0)


class SqlSource(Source[SqlKeys]):
    keys = SqlKeys
    settings = SqlSettings

    def missing_settings(self, settings: Mapping[str, Any]) -> str | None:
        try:
            checked = read_settings(SqlSettings, settings, source="sql")
        except RefusedError as error:
            return str(error)
        return None if checked.url and checked.queries else _SET_URL

    def fetch(self, keys: SqlKeys, request: Request, access: Access) -> list[bytes]:
        settings = read_settings(SqlSettings, access.settings, source="sql")
        if settings.url is None:
            raise RefusedError(_SET_URL)
        address, statement = settings.url, _statement(keys, request, settings.queries)
        failure: SourceError
        try:
            url = make_url(address.get_secret_value())
            rows = run_within(
                settings.timeout,
                lambda: _select(url, statement, settings.max_rows),
                thread_name="fineval-query",
            )
            return [json.dumps(rows, default=str, ensure_ascii=False).encode()]
        except TimeoutError:
            failure = UnavailableError(f"query {keys.query} took over {settings.timeout:g} s")
        except exc.StatementError as error:
            passing = isinstance(error, exc.OperationalError | exc.InterfaceError)
            kind = UnavailableError if passing else RefusedError
            failure = kind(f"query {keys.query} failed: {_cause(error, url)}")
        except ImportError as error:
            failure = RefusedError(f"install {error.name}, the driver that sources.sql.url names")
        except (exc.SQLAlchemyError, TypeError, ValueError):
            failure = RefusedError("sources.sql.url is not a database URL that SQLAlchemy knows")
        # Raised out here, so that it is not chained to an error that may hold the password.
        raise failure

    def parse(self, keys: SqlKeys, request: Request, replies: Sequence[bytes]) -> Series:
        observations, missing = [], set()
        for number, row in enumerate(json.loads(replies[0]), start=1):
            try:
                day = _day(row["date"])
                published = _day(row["published"]) if row.get("published") else None
                if row["value"] is None:
                    missing.add(day)
                else:
                    value = read_number(row["value"])
                    observations.append(Observation(day, value, published))
            except ValueError as error:
                raise RefusedError(
                    f"row {number} of query {keys.query} needs ISO dates and a number: {row!r:.200}"
                ) from error
        missing -= {observation.day for observation in observations}
        return Series(tuple(observations), label=keys.query, missing=frozenset(missing))


def _statement(keys: SqlKeys, request: Request, queries: Mapping[str, str]) -> TextClause:
    # Names that are set through the environment arrive in lower case.
    sql = {name.lower(): sql for name, sql in queries.items()}.get(keys.query.lower())
    if sql is None:
        raise RefusedError(f"there is no query {keys.query} under sources.sql.queries")
    statement = text(sql)
    wanted = set(statement.compile().params)
    # Up to the present, because only a later row proves that a day has no value.
    period = {"start": request.start, "end": max(request.end, request.now.date())}
    if (expected := wanted - period.keys()) != keys.params.keys():
        raise RefusedError(
            f"query {keys.query} takes the params {sorted(expected)}, not {sorted(keys.params)}"
        )
    values = keys.params | period
    return statement.bindparams(**{name: values[name] for name in wanted})


def _select(url: URL, statement: TextClause, max_rows: int) -> list[dict[str, Any]]:
    if "@" in (url.host or ""):  # Or the driver would quote half the password as a host.
        raise RefusedError("in sources.sql.url, write an @ in the password as %40")
    # Leaving the block rolls back, and without a pool it also hangs up.
    with create_engine(url, poolclass=NullPool, hide_parameters=True).connect() as connection:
        connection.execution_options(stream_results=True, postgresql_readonly=True)
        with connection.execute(statement) as result:
            names = [name.lower() for name in result.keys()] if result.returns_rows else []  # noqa: SIM118
            if not {"date", "value"} <= set(names):
                raise RefusedError(f"the query must give the columns date and value, not {names}")
            rows = result.fetchmany(max_rows + 1)
    if len(rows) > max_rows:
        raise RefusedError(f"the query gives more than sources.sql.max_rows, {max_rows} rows")
    return [
        {name: cell for name, cell in zip(names, row, strict=True) if name in _COLUMNS}
        for row in rows
    ]


def _cause(error: exc.StatementError, url: URL) -> str:
    cause = str(error.orig).partition("\n")[0]
    for password in (url.password, *url.normalized_query.get("password", ())):
        if password:
            cause = cause.replace(password, "[password]")
    return cause


def _day(cell: object) -> date:
    return datetime.fromisoformat(str(cell)).date()
