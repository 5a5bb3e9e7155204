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
    as_probabilities,
    require_aligned,
    sums_by,
)
from calibration.scoring.intervals import ALPHA
from calibration.scoring.repeats import event_means, repeat_weights

RESAMPLES = 400
# Simulations pool neighbouring forecasts into at most this many groups, which bounds their cost.
# The isotonic fit of n forecasts has only about ∛n steps, so little is lost.
MAX_GROUPS = 500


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
    fitted = isotonic_regression(yes / mass, weights=mass).x
    base_rate = yes.sum() / total
    brier = float(_squared_error(values, mass, yes) / total)
    recalibrated = float(_squared_error(fitted, mass, yes) / total)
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
    grid, counts = _groups(forecasts, events)
    _, refitted = _simulate_calibrated(grid, counts, resamples=resamples, seed=seed)
    lower, upper = np.quantile(refitted, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    return CalibrationCurve(
        forecasts=values[corners],
        frequencies=fit.x[corners],
        band_forecasts=grid,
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
    grid, counts = _groups(forecasts, events)
    yes, refitted = _simulate_calibrated(grid, counts, resamples=resamples, seed=seed)
    excess = _squared_error(grid, counts, yes) - _squared_error(refitted, counts, yes)
    mcb = np.maximum(excess / counts.sum(), 0)
    return ChanceMCB(mean=float(mcb.mean()), p95=float(np.quantile(mcb, 0.95)))


def _pool_ties(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    events: ArrayLike | None,
    weights: ArrayLike | None = None,
) -> tuple[Floats, Floats, Floats]:
    """The distinct forecasts in order, the weight on each, and the part of it that came true."""
    probabilities, happened = as_binary(forecasts, outcomes)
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


def _squared_error(forecasts: Floats, mass: Floats, yes: Floats) -> Floats:
    """Σ w (p − y)² over pooled forecasts, along the last axis."""
    total: Floats = (yes * (1 - forecasts) ** 2 + (mass - yes) * forecasts**2).sum(axis=-1)
    return total


def _groups(forecasts: ArrayLike, events: ArrayLike | None) -> tuple[Floats, Floats]:
    """Events grouped by their mean forecast: each group's forecast, and its number of events."""
    means = as_probabilities(forecasts)
    require_aligned(forecasts=means)
    if events is not None:
        # Rounding keeps ties tied: the mean of 0.1, 0.1 and 0.1 is not exactly 0.1.
        means = event_means(means, events).round(12)
    values, counts = np.unique(means, return_counts=True)
    if values.size > MAX_GROUPS:
        group = (counts.cumsum() - counts) * MAX_GROUPS // means.size
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        totals, counts = np.add.reduceat(values * counts, starts), np.add.reduceat(counts, starts)
        values = totals / counts
    return values, counts.astype(np.float64)


def _simulate_calibrated(
    forecasts: Floats, counts: Floats, *, resamples: int, seed: int
) -> tuple[Floats, Floats]:
    """A row per resample: how many events of each group came true, and the isotonic fit."""
    if resamples < 1:
        raise ValueError("resamples must be at least 1")
    random = np.random.default_rng(seed)
    yes = random.binomial(counts.astype(np.int64), forecasts, (resamples, forecasts.size))
    # Lifting each row clear above the one before lets a single regression fit them all.
    lift = 2 * np.arange(resamples)[:, None]
    fit = isotonic_regression((yes / counts + lift).ravel(), weights=np.tile(counts, resamples))
    return yes.astype(np.float64), np.clip(fit.x.reshape(yes.shape) - lift, 0, 1)
