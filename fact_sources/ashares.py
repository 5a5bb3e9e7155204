"""What the two sources of Shanghai, Shenzhen and Beijing prices have in common."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, NamedTuple
from zoneinfo import ZoneInfo

from fact_sources.base import Keys, Request
from fact_sources.fields import Number, PriceField, spelt
from fact_sources.web import each_day
from settlement_rules.observations import CorporateAction, Observation, Series
from settlement_rules.sources import IsoDate

MARKET_INDEX = "sh000001"
"""It has a bar on every day on which the three exchanges trade."""
TICK = Decimal("0.01")
_ZONE = ZoneInfo("Asia/Shanghai")
_FINAL_AT = timedelta(hours=16)
"""Trading ends at 15:00, and at 15:30 on the boards with an after-hours session."""
_SATURDAY = 5
_INDICES = ("sh000", "sz399", "bj899")
_FUNDS = ("sh5", "sz1")
_GROWTH_BOARDS = ("sh68", "sz30")


class AShareKeys(Keys):
    symbol: Annotated[
        str,
        spelt(r"(sh|sz|bj)\d{6}", like="sh000300: sh, sz or bj, then six digits", case=str.lower),
    ]
    field: PriceField = "close"


class Bar(NamedTuple):
    """In the order of both services' rows: the close comes before the high and the low."""

    day: IsoDate
    open: Number
    close: Number
    high: Number
    low: Number
    volume: Number

    @property
    def prices(self) -> tuple[Decimal, ...]:
        return self.open, self.close, self.high, self.low


def is_index(symbol: str) -> bool:
    return symbol.startswith(_INDICES)


def is_share(symbol: str) -> bool:
    return not symbol.startswith(_INDICES + _FUNDS)


def today(now: datetime) -> date:
    return now.astimezone(_ZONE).date()


def may_be_suspended(symbol: str, bars: Iterable[Bar], request: Request) -> bool:
    return not is_index(symbol) and bool(_absent_weekdays(_traded(symbol, bars, request), request))


def build_series(
    keys: AShareKeys,
    request: Request,
    bars: Iterable[Bar],
    *,
    actions: Iterable[CorporateAction],
    market: Iterable[Bar],
    lists_dividends: bool = False,
) -> Series:
    """`market` holds the bars of `MARKET_INDEX`, or none where they could not be had."""
    traded = _traded(keys.symbol, bars, request)
    observations = tuple(Observation(bar.day, getattr(bar, keys.field)) for bar in traded)
    if is_index(keys.symbol):
        return Series(observations, label=keys.field)
    by_day = {action.day: action for action in actions}
    for before, bar in pairwise(traded):
        between = [action for day, action in by_day.items() if before.day < day <= bar.day]
        if _is_unexplained(keys.symbol, before.close, bar.close, between):
            by_day[bar.day] = CorporateAction(bar.day, split=None)
    return Series(
        observations,
        label=keys.field,
        actions=tuple(by_day[day] for day in sorted(by_day)),
        can_split=True,
        lists_dividends=lists_dividends,
        missing=frozenset(_absent_weekdays(traded, request) - _holidays(market, request)),
    )


def last_finished_day(now: datetime) -> date:
    return today(now - _FINAL_AT)


def _traded(symbol: str, bars: Iterable[Bar], request: Request) -> list[Bar]:
    last = last_finished_day(request.now)
    return sorted({bar for bar in bars if bar.day <= last and (bar.volume or is_index(symbol))})


def _absent_weekdays(bars: Iterable[Bar], request: Request) -> set[date]:
    days = each_day(request.start, last_finished_day(request.now))
    return {day for day in days if day.weekday() < _SATURDAY} - {bar.day for bar in bars}


def _holidays(market: Iterable[Bar], request: Request) -> set[date]:
    traded = _traded(MARKET_INDEX, market, request)
    return _absent_weekdays(traded, request) if traded else set()


def _daily_limit(symbol: str) -> Fraction:
    if symbol.startswith("bj"):
        return Fraction(30, 100)
    return Fraction(20 if symbol.startswith(_GROWTH_BOARDS + _FUNDS) else 10, 100)


def _is_unexplained(
    symbol: str, previous: Decimal, close: Decimal, actions: list[CorporateAction]
) -> bool:
    """Whether the price moved further than trading and the listed actions can take it."""
    reference = Fraction(previous)
    for action in actions:
        if action.split is None:
            return False
        reference = (reference - Fraction(action.dividend)) / action.split
    move = Fraction(close) - reference
    # Funds merge their units too, whereas a share's actions only ever lower its price.
    beyond = -move if is_share(symbol) else abs(move)
    return beyond > reference * _daily_limit(symbol) + Fraction(TICK)
