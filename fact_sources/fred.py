"""FRED's economic series, with the vintages that ALFRED keeps of them."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import SecretStr

from fact_sources import fred_api
from fact_sources.base import (
    Access,
    Keys,
    NotPublishedError,
    RefusedError,
    Request,
)
from fact_sources.fields import read_number, read_settings, spelt
from fact_sources.http import HttpSettings
from fact_sources.web import WebSource, load_csv
from settlement_rules.observations import Observation, Series
from settlement_rules.periods import period_end, period_start
from settlement_rules.sources import Vintage

_ZONE = ZoneInfo("America/Chicago")
_SET_KEY = "set sources.fred.api_key (FINEVAL_SOURCES__FRED__API_KEY)"


class FredKeys(Keys):
    series: Annotated[str, spelt(r"\w{1,64}", like="DGS10", case=str.upper)]


class FredSettings(HttpSettings):
    api_key: SecretStr | None = None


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
        return fred_api.download(self.service(access), query, known_from, today)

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
        return fred_api.read(replies, label=keys.series, vintage=request.vintage)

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
                observations.append(Observation(day, read_number(row[column]), published))
        return Series(tuple(observations), label=keys.series, guesses_published=bool(dated))
