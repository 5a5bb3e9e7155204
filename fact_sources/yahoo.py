"""Daily bars from Yahoo Finance's chart service, put back to the prices that were traded."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from math import prod
from typing import Annotated, NamedTuple
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from fact_sources.base import (
    Access,
    Keys,
    NotPublishedError,
    RefusedError,
    Request,
    UnavailableError,
)
from fact_sources.fields import Number, PriceField, spelt
from fact_sources.web import MIDNIGHT_MARGIN, WebSource, load_json
from settlement_rules.observations import CorporateAction, Observation, Series
from settlement_rules.periods import DAY

_PADDING = 2 * DAY
"""Bars are stamped in the exchange's zone, so the period asked for reaches past both ends."""
_CLOSE_MARGIN = timedelta(hours=1)
"""For the closing auction, and for quotes that are delayed."""
_EARLY_MIDNIGHTS = (time(22), time(23))
_SHARES = ("EQUITY", "ETF")
_FLOAT32_ERROR = Decimal(2) ** -23
_ADJUSTED_ERROR = Decimal("0.0000005")
"""Split-adjusted figures come rounded to six places."""
_TELLING_SPLIT = Fraction(3, 2)
"""From this ratio on, a split that was not applied cannot be taken for a day's trading."""
_DAYS_TRADING = Fraction(1, 5)


class YahooKeys(Keys):
    symbol: Annotated[
        str,
        spelt(r"\^?[A-Z0-9][A-Z0-9.=&_-]{0,31}", like="AAPL, 0700.HK or ^GSPC", case=str.upper),
    ]
    field: PriceField = "close"


class _Meta(BaseModel):
    symbol: str
    currency: str | None = "unstated"
    kind: str | None = Field(None, alias="instrumentType")
    zone: ZoneInfo = Field(alias="exchangeTimezoneName")
    places: int = Field(2, alias="priceHint", ge=0, le=20)
    last_trade: AwareDatetime | None = Field(None, alias="regularMarketTime")
    session_end: AwareDatetime | None = Field(
        None, validation_alias=AliasPath("currentTradingPeriod", "regular", "end")
    )

    def day_of(self, stamp: datetime) -> date:
        local = stamp.astimezone(self.zone)
        # Around a change of clocks, a bar that belongs at midnight is stamped the evening before.
        early = local.time() in _EARLY_MIDNIGHTS and stamp != self.last_trade
        return local.date() + DAY if early else local.date()

    def last_finished_day(self, now: datetime) -> date:
        yesterday = (now - MIDNIGHT_MARGIN).astimezone(self.zone).date() - DAY
        if self.session_end and self.session_end + _CLOSE_MARGIN <= now:
            # A session that ends at midnight belongs to the day before.
            last_second = self.session_end - timedelta(seconds=1)
            return max(yesterday, last_second.astimezone(self.zone).date())
        return yesterday


class _Split(BaseModel):
    date: AwareDatetime
    numerator: Number = Field(gt=0)
    denominator: Number = Field(gt=0)


class _Dividend(BaseModel):
    date: AwareDatetime
    amount: Number


class _Events(BaseModel):
    splits: dict[str, _Split] = {}
    dividends: dict[str, _Dividend] = {}


class _Chart(BaseModel):
    meta: _Meta
    timestamp: list[AwareDatetime] = []
    quote: dict[str, list[Number | None]] = Field(
        {}, validation_alias=AliasPath("indicators", "quote", 0)
    )
    events: _Events = _Events()


class _Bar(NamedTuple):
    day: date
    price: Decimal | None


class YahooSource(WebSource[YahooKeys]):
    keys = YahooKeys
    name = "yahoo"
    origin = "https://query2.finance.yahoo.com"
    rate = 2

    def download(self, keys: YahooKeys, request: Request, access: Access) -> list[bytes]:
        status, body = self.service(access).get(
            f"/v8/finance/chart/{quote(keys.symbol, safe='=')}",
            {
                "period1": int(datetime.combine(request.start - _PADDING, time(), UTC).timestamp()),
                # Prices reflect every split to date, but only those in the period are listed.
                "period2": int((request.now + _PADDING).timestamp()),
                "interval": "1d",
                "includePrePost": "false",
                "events": "div,splits",
            },
            accept=(400, 404),
        )
        if status == 200:
            return [body]
        reason = load_json(body)["chart"]["error"]["description"]
        if "Timestamp data missing" in reason:
            raise _no_bars(keys, request)
        raise RefusedError(f"yahoo refused {keys.symbol}: {reason!r:.200}")

    def read(self, keys: YahooKeys, request: Request, replies: Sequence[bytes]) -> Series:
        (body,) = replies
        (result,) = load_json(body)["chart"]["result"]
        chart = _Chart.model_validate(result)
        meta = chart.meta
        self.check_subject(asked=keys.symbol, served=meta.symbol.upper())
        if not chart.timestamp and meta.currency is None:
            raise RefusedError(f"yahoo has only an empty entry for {keys.symbol}: check the symbol")
        if not chart.timestamp:
            raise _no_bars(keys, request)

        bars, last_finished = _bars(chart, keys.field), meta.last_finished_day(request.now)
        splits = {
            meta.day_of(split.date): Fraction(split.numerator) / Fraction(split.denominator)
            for split in chart.events.splits.values()
        }
        for day, ratio in splits.items():
            if not _is_applied(day, ratio, bars, last_finished):
                raise UnavailableError(
                    f"yahoo lists a split of {keys.symbol} on {day} that its prices do not show yet"
                )

        def as_traded(served: Decimal, day: date) -> Decimal:
            later = (ratio for split_day, ratio in splits.items() if split_day > day)
            return _restore(served, prod(later, start=Fraction(1)), places=meta.places)

        dividends: defaultdict[date, Decimal] = defaultdict(Decimal)
        for dividend in chart.events.dividends.values():
            day = meta.day_of(dividend.date)
            dividends[day] += as_traded(dividend.amount, day - DAY)  # Per share held on the eve.
        actions = tuple(
            CorporateAction(day, splits.get(day, Fraction(1)), dividends[day])
            for day in sorted(splits.keys() | dividends.keys())
        )
        finished = [bar for bar in bars if bar.day <= last_finished]
        observations = tuple(
            Observation(day, as_traded(price, day)) for day, price in finished if price is not None
        )
        return Series(
            observations,
            label=keys.field,
            actions=actions,
            can_split=meta.kind in _SHARES,
            lists_dividends=meta.kind in _SHARES,
            missing=frozenset(bar.day for bar in finished) - {each.day for each in observations},
        )


def _no_bars(keys: YahooKeys, request: Request) -> NotPublishedError:
    return NotPublishedError(f"yahoo has no bar of {keys.symbol} since {request.start}")


def _bars(chart: _Chart, field: PriceField) -> list[_Bar]:
    bars = []
    for stamp, *values in zip(chart.timestamp, *chart.quote.values(), strict=True):
        row = dict(zip(chart.quote, values, strict=True))
        # A suspended share's last price is repeated as a bar in which nothing traded.
        idle = row.get("volume") == 0 and row.get("high") == row.get("low")
        filler = idle and chart.meta.kind in _SHARES
        bars.append(_Bar(chart.meta.day_of(stamp), None if filler else row[field]))
    if len(bars) > 1 and bars[-2].day == bars[-1].day:  # The newest day can come twice.
        del bars[-1 if bars[-1].price is None else -2]
    return bars


def _is_applied(split_day: date, ratio: Fraction, bars: list[_Bar], last_finished: date) -> bool:
    """Whether the earlier prices are divided by a split, as undoing it takes for granted."""
    before = [price for day, price in bars if price and day < split_day]
    after = [price for day, price in bars if price and day >= split_day]
    if not after:
        return split_day <= last_finished
    if not before or max(ratio, 1 / ratio) < _TELLING_SPLIT:
        return True
    return abs(Fraction(before[-1] / after[0]) / ratio - 1) > _DAYS_TRADING


def _restore(served: Decimal, ratio: Fraction, *, places: int) -> Decimal:
    """Undo splits, and keep the fewest decimals that the service's rounding can explain."""
    factor = Decimal(ratio.numerator) / ratio.denominator
    value = served * factor
    noise = abs(value) * _FLOAT32_ERROR + (_ADJUSTED_ERROR * factor if ratio != 1 else 0)
    while abs(round(value, places) - value) > noise:
        places += 1
    return round(value, places)
