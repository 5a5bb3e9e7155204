"""Baselines. Each sees only earlier month-end prices, and is asked about the next quarter."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import log
from statistics import NormalDist, fmean, stdev

MONTHS_AHEAD = 3

Forecaster = Callable[[Sequence[float], float], float]
"""From prices so far, the probability of a return above some percentage."""


def base_rate(prices: Sequence[float], percent: float) -> float:
    """How often it has happened before."""
    quarters = zip(prices, prices[MONTHS_AHEAD:], strict=False)
    return fmean(after / before > 1 + percent / 100 for before, after in quarters)


def volatility_model(prices: Sequence[float], percent: float) -> float:
    """Log-normal, with the long-run drift and the last two years' volatility."""
    returns = _log_returns(prices)
    return _chance_above(percent, drift=fmean(returns), volatility=stdev(returns[-24:]))


def overconfident_trend(prices: Sequence[float], percent: float) -> float:
    """Expects the last half year to go on, with a third of the real uncertainty."""
    returns = _log_returns(prices)
    return _chance_above(percent, drift=fmean(returns[-6:]), volatility=stdev(returns[-24:]) / 3)


FORECASTERS: dict[str, Forecaster] = {
    "base-rate": base_rate,
    "volatility-model": volatility_model,
    "overconfident-trend": overconfident_trend,
}


def _log_returns(prices: Sequence[float]) -> list[float]:
    return [log(after / before) for before, after in pairwise(prices)]


def _chance_above(percent: float, *, drift: float, volatility: float) -> float:
    quarter = NormalDist(drift * MONTHS_AHEAD, volatility * MONTHS_AHEAD**0.5)
    return 1 - quarter.cdf(log(1 + percent / 100))
