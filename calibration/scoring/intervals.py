"""95% intervals for means. They have closed forms, so they need no seed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from calibration.scoring.dependence import Dependence

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))


class Interval(NamedTuple):
    lower: float
    upper: float


def mean_interval(
    losses: ArrayLike, dependence: Dependence, *, maximum: float = 1.0
) -> Interval | None:
    """A 95% interval for the mean m of one loss per event, each between 0 and `maximum`.

    A sample of rare events may hold no surprise at all, and then its variance V says nothing of
    them. So each candidate mean is judged by the variance it would have if surprises at the edge
    of the range, B away from m, made up the distance d. The interval ends where

        d² = t² V (1 − d/B) + z² d (B − d) / G,

    with G clusters and Student's t on the effective clusters less one. This carries the score
    interval of Wilson (1927) from 0/1 outcomes over to bounded losses.

    For an unbounded loss pass `maximum=math.inf`; the worst loss seen then stands for the edge.
    None if `dependence.shortfall` says why, or if unbounded losses are infinite or all equal.
    """
    values = np.asarray(losses, dtype=np.float64)
    if not ((values >= 0) & (values <= maximum)).all():
        raise ValueError(f"losses must lie between 0 and {maximum}")
    if dependence.shortfall:
        return None
    if math.isinf(maximum):
        maximum = float(values.max())
        if math.isinf(maximum) or maximum == values.min():
            return None
    t = t_quantile(1 - ALPHA / 2, dependence)
    return _score_interval(
        float(values.mean()),
        maximum=maximum,
        seen=t**2 * dependence.variance(values),
        unseen=Z**2 * dependence.shock_variance(np.ones_like(values)),
    )


def wilson_interval(frequency: float, samples: float) -> Interval:
    """The p for which (p − frequency)² ≤ z² p (1 − p) / samples. Source: Wilson (1927)."""
    unseen = Z**2 / samples
    seen = unseen * frequency * (1 - frequency)
    return _score_interval(frequency, maximum=1.0, seen=seen, unseen=unseen)


def t_quantile(level: float, dependence: Dependence) -> float:
    return float(stdtrit(dependence.effective_clusters - 1, level))


def _score_interval(mean: float, *, maximum: float, seen: float, unseen: float) -> Interval:
    def reach(room: float) -> float:
        """The positive root of d² = seen (1 − d/room) + unseen d (room − d)."""
        if room <= 0:
            return 0.0
        slope = unseen * room - seen / room
        return (slope + math.sqrt(slope**2 + 4 * (1 + unseen) * seen)) / (2 * (1 + unseen))

    return Interval(max(mean - reach(mean), 0.0), min(mean + reach(maximum - mean), maximum))
