"""Puts traded prices on one footing: the shares of `as_of`."""

from datetime import date
from decimal import Decimal
from fractions import Fraction
from math import prod

from settlement_rules.decisions import review
from settlement_rules.periods import DAY
from settlement_rules.timeline import Timeline


def shares_held(timeline: Timeline, as_of: date, day: date, *, total_return: bool) -> Fraction:
    """How many shares on `day` stand for one share on `as_of`.

    With `total_return`, each dividend buys more shares at the first price from its ex-date on.
    """
    if total_return and not timeline.series.lists_dividends:
        raise review("price_basis", "the source lists no dividends, so it has no total return")
    shares = Fraction(1)
    for action in timeline.series.actions:
        if not min(as_of, day) < action.day <= max(as_of, day):
            continue
        if action.split is None:
            raise review("price_basis", f"a corporate action on {action.day} has unknown terms")
        same_day = [
            other.split or 1 for other in timeline.series.actions if other.day == action.day
        ]
        shares *= action.split
        if total_return and action.dividend:
            shares *= 1 + _dividend_yield(timeline, action.day, action.dividend) / prod(same_day)
    return shares if day > as_of else 1 / shares


def _dividend_yield(timeline: Timeline, ex_date: date, dividend: Decimal) -> Fraction:
    day = timeline.after(ex_date - DAY)
    price = timeline.value(day, None) if day else 0
    if price <= 0:
        raise review("price_basis", f"no price on {ex_date} at which to reinvest its dividend")
    return Fraction(dividend) / Fraction(price)
