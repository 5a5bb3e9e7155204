"""Calibration by isotonic regression (CORP), which needs no choice of bins.

Source: Dimitriadis, Gneiting and Jordan (2021), "Stable reliability diagrams for probabilistic
classifiers". With `events`, a prediction weighs 1 / (the repeats of its event).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from calibration.scoring.arrays import (
    Floats,
    as_binary,
    as_finite,
    require_aligned,
    sums_by,
)
from calibration.scoring.consistency import resample
from calibration.scoring.intervals import ALPHA
from calibration.scoring.repeats import repeat_weights

RESAMPLES = 400


@dataclass(frozen=True)
class Decomposition:
    """brier = mcb − dsc + unc: miscalibration, discrimination and uncertainty."""

    brier: float
    mcb: float
    dsc: float
    unc: float


@dataclass(frozen=True)
class ChanceMCB:
    """The MCB that a perfectly calibrated agent would show on the same forecasts."""

    mean: float
    p95: float


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """The curve's corners and its band, each to be joined by straight lines.

    At each of `band_forecasts`, a calibrated agent's curve lies between `band_lower` and
    `band_upper` 95% of the time.
    """

    forecasts: Floats
    frequencies: Floats
    band_forecasts: Floats
    band_lower: Floats
    band_upper: Floats


def decompose(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    *,
    events: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Decomposition:
    """Split the Brier score S(p) by the isotonic fit p̂ and the base rate ȳ.

    MCB = S(p) − S(p̂), DSC = S(ȳ) − S(p̂), UNC = S(ȳ). `weights` multiply those of `events`.
    """
    values, mass, yes = _pool_ties(forecasts, outcomes, events, weights)
    total = mass.sum()
    fit = isotonic_regression(yes / mass, weights=mass)
    steps = fit.x[fit.blocks[:-1]]
    base_rate = yes.sum() / total
    brier = float(_squared_error(values, mass, yes) / total)
    recalibrated = float(np.average(steps * (1 - steps), weights=fit.weights))
    unc = float(base_rate * (1 - base_rate))
    # Neither part can be negative, except by rounding.
    return Decomposition(
        brier=brier, mcb=max(brier - recalibrated, 0.0), dsc=max(unc - recalibrated, 0.0), unc=unc
    )


def calibration_curve(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    *,
    events: ArrayLike | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> CalibrationCurve:
    """The non-decreasing p̂ that minimises Σ w (p̂(p) − y)², with a 95% consistency band.

    The band holds the pointwise 2.5% and 97.5% quantiles of p̂ when each event's outcome is drawn
    once from its mean forecast. Source: Bröcker and Smith (2007).
    """
    values, mass, yes = _pool_ties(forecasts, outcomes, events)
    fit = isotonic_regression(yes / mass, weights=mass)
    corners = np.union1d(fit.blocks[:-1], fit.blocks[1:] - 1)
    drawn = resample(forecasts, events, resamples=resamples, seed=seed)
    lower, upper = np.quantile(drawn.isotonic_fits(), [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    return CalibrationCurve(
        forecasts=values[corners],
        frequencies=fit.x[corners],
        band_forecasts=drawn.forecasts,
        band_lower=lower,
        band_upper=upper,
    )


def chance_mcb(
    forecasts: ArrayLike,
    *,
    events: ArrayLike | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> ChanceMCB:
    """The mean and 95th percentile of MCB when each event's outcome is Bernoulli(mean forecast).

    Source: the consistency resampling of Bröcker and Smith (2007), applied to MCB.
    """
    drawn = resample(forecasts, events, resamples=resamples, seed=seed)
    stated = _squared_error(drawn.forecasts, drawn.mass, drawn.yes)
    recalibrated = _squared_error(drawn.isotonic_fits(), drawn.mass, drawn.yes)
    mcb = np.maximum(stated - recalibrated, 0) / drawn.mass.sum()
    return ChanceMCB(mean=float(mcb.mean()), p95=float(np.quantile(mcb, 0.95)))


def _pool_ties(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    events: ArrayLike | None,
    weights: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """The distinct forecasts in order, the weight on each, and the part of it that came true."""
    probabilities, happened = as_binary(forecasts, outcomes)
    if events is None and weights is None:
        return _count_ties(probabilities, happened)
    weight = np.ones_like(probabilities) if weights is None else as_finite(weights, "weights")
    require_aligned(forecasts=probabilities, weights=weight)
    if (weight <= 0).any():
        raise ValueError("weights must be positive")
    if events is not None:
        shares = repeat_weights(events)
        require_aligned(forecasts=probabilities, events=shares)
        weight = weight * shares
    values, ties = np.unique(probabilities, return_inverse=True)
    return values, sums_by(ties, weight), sums_by(ties, weight * happened)


def _count_ties(forecasts: Floats, outcomes: Floats) -> tuple[Floats, Floats, Floats]:
    """Pool unweighted forecasts with one plain sort, which is several times faster than `argsort`.

    Floats from 0 to 1 sort as their bits do, and need no sign bit. Shifting that out makes room for
    the outcome to ride along.
    """
    packed = forecasts.view(np.uint64) << 1
    packed |= outcomes == 1
    packed.sort()
    ordered, came_true = (packed >> 1).view(np.float64), (packed & 1).astype(np.float64)
    changes = ordered[1:] != ordered[:-1]
    if changes.all():
        return ordered, np.ones_like(ordered), came_true
    starts = np.flatnonzero(np.r_[True, changes])
    counts = np.diff(starts, append=ordered.size)
    return ordered[starts], counts.astype(np.float64), np.add.reduceat(came_true, starts)


def _squared_error(forecasts: Floats, mass: Floats, yes: Floats) -> Floats:
    """Σ w (p − y)² over pooled forecasts, along the last axis."""
    total: Floats = (yes * (1 - forecasts) ** 2 + (mass - yes) * forecasts**2).sum(axis=-1)
    return total
