"""FRED's economic series, with the vintages that ALFRED keeps of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, SecretStr, TypeAdapter

from fact_sources.base import (
    Access,
    Keys,
    NotPublishedError,
    RefusedError,
    Request,
    UnavailableError,
)
from fact_sources.fields import Number, read_settings, spelt
from fact_sources.http import HttpSettings, Service
from fact_sources.web import WebSource, load_csv, load_json, spans
from settlement_rules.observations import Observation, Series
from settlement_rules.periods import period_end, period_start
from settlement_rules.sources import Vintage

MAX_VINTAGES = 2000
"""The most that one request may span. A series has at most one vintage a day."""
MAX_PAGES = 50
_ZONE = ZoneInfo("America/Chicago")
_NOT_ARCHIVED = b"does not exist in ALFRED"
_NO_VINTAGE_IN_SPAN = b"No vintage dates exist"
_SET_KEY = "set sources.fred.api_key (FINEVAL_SOURCES__FRED__API_KEY)"
_NUMBER = TypeAdapter(Number)


class FredKeys(Keys):
    series: Annotated[str, spelt(r"\w{1,64}", like="DGS10", case=str.upper)]


class FredSettings(HttpSettings):
    api_key: SecretStr | None = None


class _Row(BaseModel):
    day: date = Field(alias="date")
    value: Literal["."] | Number
    realtime_start: date


class _Page(BaseModel):
    count: int
    offset: int
    observations: list[_Row]


class FredSource(WebSource[FredKeys]):
    keys = FredKeys
    settings = FredSettings
    varies_with = ("frequency", "vintage")
    name = "fred"
    origin = "https://api.stlouisfed.org"
    rate = 1.8

    def missing_settings(self, settings: Mapping[str, Any]) -> str | None:
        if settings.get("api_key"):
            return super().missing_settings(settings)
        return f"{_SET_KEY}; without it only a latest or dated vintage can be had"

    def download(self, keys: FredKeys, request: Request, access: Access) -> list[bytes]:
        key = read_settings(FredSettings, access.settings, source=self.name).api_key
        # FRED refuses a date after its own today, which is behind UTC's.
        today = request.now.astimezone(_ZONE).date()
        if isinstance(request.vintage, date) and request.vintage >= today:
            raise NotPublishedError(f"the vintage of {request.vintage} is not complete yet")
        start = period_start(request.start, request.frequency)
        if key is None:
            return [self._download_csv(keys, start, request.vintage, access)]
        query = {
            "series_id": keys.series,
            "api_key": key,
            "file_type": "json",
            "observation_start": start,
        }
        known_from = min(start, request.vintage) if isinstance(request.vintage, date) else start
        return _download_vintages(self.service(access), query, known_from, today)

    def _download_csv(self, keys: FredKeys, start: date, vintage: Vintage, access: Access) -> bytes:
        if vintage == "first":
            raise RefusedError(f"fred gives first releases only with a key: {_SET_KEY}")
        site, dated = ("fred", {}) if vintage == "latest" else ("alfred", {"vintage_date": vintage})
        status, body = self.service(access, origin=f"https://{site}.stlouisfed.org").get(
            f"/graph/{site}graph.csv", {"id": keys.series, "cosd": start, **dated}, accept=(404,)
        )
        if status != 200:
            raise RefusedError(f"fred does not know the series {keys.series} at vintage {vintage}")
        return body

    def read(self, keys: FredKeys, request: Request, replies: Sequence[bytes]) -> Series:
        if not replies[0].lstrip().startswith(b"{"):
            return self._read_csv(keys, request, replies[0])
        if _NOT_ARCHIVED not in replies[0]:
            return _read_vintages(_rows(replies), keys.series, request.vintage)
        # These rows' real-time dates only repeat the day of the request.
        current = (Observation(r.day, r.value) for r in _rows(replies[1:]) if r.value != ".")
        return Series(tuple(current), label=f"{keys.series} (no vintages kept)")

    def _read_csv(self, keys: FredKeys, request: Request, body: bytes) -> Series:
        (day_column, column), rows = load_csv(body)
        if day_column not in ("observation_date", "DATE"):
            raise ValueError("not the service's table")
        dated = request.vintage if isinstance(request.vintage, date) else None
        asked = f"{keys.series}_{dated:%Y%m%d}" if dated else keys.series
        self.check_subject(asked=asked, served=column)
        observations = []
        for row in rows:
            if row[column] not in ("", "."):
                day = date.fromisoformat(row[day_column])
                # The file has no release days. The earliest likely one lets no late forecast in.
                published = min(period_end(day, request.frequency), dated) if dated else None
                observations.append(
                    Observation(day, _NUMBER.validate_python(row[column]), published)
                )
        return Series(tuple(observations), label=keys.series)


def _download_vintages(
    service: Service, query: Mapping[str, object], known_from: date, today: date
) -> list[bytes]:
    replies = []
    for first, last in spans(known_from, today, days=MAX_VINTAGES):
        span = {"realtime_start": first, "realtime_end": date.max if last == today else last}
        try:
            replies += _download_pages(service, {**query, **span})
        except _NoVintageError as error:
            if last == today and _NOT_ARCHIVED in error.body:
                # The refusal is kept as the evidence that this series has no vintages.
                return [error.body, *_download_pages(service, query)]
    if not replies:
        raise NotPublishedError(f"fred has published nothing of this series since {known_from}")
    return replies


class _NoVintageError(RefusedError):
    def __init__(self, message: str, body: bytes) -> None:
        super().__init__(message)
        self.body = body


def _download_pages(service: Service, query: Mapping[str, object]) -> list[bytes]:
    replies: list[bytes] = []
    offset, counts = 0, set()
    while len(replies) < MAX_PAGES:
        status, body = service.get(
            "/fred/series/observations", {**query, "offset": offset}, accept=(400, 404)
        )
        if status != 200:
            message = (
                f"fred refused {query['series_id']}: {load_json(body)['error_message']!r:.300}"
            )
            if not replies and (_NOT_ARCHIVED in body or _NO_VINTAGE_IN_SPAN in body):
                raise _NoVintageError(message, body)
            raise RefusedError(message)
        page = _Page.model_validate(load_json(body))
        counts.add(page.count)
        if page.offset != offset or len(counts) > 1 or (page.count and not page.observations):
            break
        replies.append(body)
        offset += len(page.observations)
        if offset >= page.count:
            return replies
    raise UnavailableError("fred sent pages that do not add up to the whole series")


def _rows(replies: Iterable[bytes]) -> list[_Row]:
    return [row for body in replies for row in _Page.model_validate(load_json(body)).observations]


def _read_vintages(rows: list[_Row], label: str, vintage: Vintage) -> Series:
    histories: defaultdict[date, list[_Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.day, row.realtime_start)):
        history = histories[row.day]
        # A value that spans two requests comes back in both, and that is no revision.
        if row.value != (history[-1].value if history else "."):
            history.append(row)
    withdrawn = {day for day, history in histories.items() if _is_withdrawn(history, vintage)}
    observations = tuple(
        Observation(day, row.value, row.realtime_start)
        for day, history in histories.items()
        for row in history
        if row.value != "." and day not in withdrawn
    )
    return Series(observations, label=label, missing=frozenset(withdrawn))


def _is_withdrawn(history: list[_Row], vintage: Vintage) -> bool:
    """Whether the vintage shows no value where an earlier one did."""
    if vintage == "first":
        return False
    known = [row for row in history if vintage == "latest" or row.realtime_start <= vintage]
    return bool(known) and known[-1].value == "."
