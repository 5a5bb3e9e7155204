"""Consistency resampling: the outcomes that would follow if the forecasts were calibrated.

Source: Bröcker and Smith (2007), "Increasing the reliability of reliability diagrams".
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.sparse import csr_array

from calibration.scoring.arrays import Floats, Integers, as_probabilities, renumber, sums_by
from calibration.scoring.repeats import event_numbers

# Neighbouring forecasts are pooled into at most this many groups, which bounds the cost. The
# isotonic fit of n forecasts has only about ∛n steps, so little is lost.
MAX_GROUPS = 300
# Beyond this many predictions, an event's mean forecast stands for its repeats. That overstates
# chance somewhat, at sizes where chance is tiny.
MAX_SEPARATE_REPEATS = 10_000


@dataclass(frozen=True, eq=False)
class Resamples:
    """Groups of forecasts in order, and a row per resample of the weight that came true in each."""

    forecasts: Floats
    mass: Floats
    yes: Floats

    def isotonic_fits(self) -> Floats:
        frequencies = self.yes / self.mass
        # Lifting each row clear above the one before lets a single regression fit them all.
        lift = (np.ptp(frequencies) + 1) * np.arange(len(frequencies))[:, None]
        weights = np.tile(self.mass, len(frequencies))
        fit = isotonic_regression((frequencies + lift).ravel(), weights=weights)
        fits: Floats = np.clip(fit.x.reshape(frequencies.shape) - lift, 0, 1)
        return fits


def resample(
    forecasts: ArrayLike, events: ArrayLike | None, *, resamples: int, seed: int
) -> Resamples:
    """Draw one outcome y per event from its mean forecast p̄, `resamples` times over.

    Repeats that differ cannot all be calibrated for one such draw, so each repeat p is scored
    against p + (y − p̄): right on average, and sharing its event's whole surprise.
    """
    if resamples < 1:
        raise ValueError("resamples must be at least 1")
    random = np.random.default_rng(seed)
    probabilities = as_probabilities(forecasts)
    event = event_numbers(events, probabilities)
    repeats = np.bincount(event)
    # Rounding keeps ties tied: the mean of 0.1, 0.1 and 0.1 is not exactly 0.1.
    means = (sums_by(event, probabilities) / repeats).round(12)

    if event.size > MAX_SEPARATE_REPEATS or np.allclose(probabilities, means[event]):
        _, grid, mass = _pool(means, np.ones_like(means))
        yes = random.binomial(mass.astype(np.int64), grid, (resamples, grid.size))
        return Resamples(grid, mass, yes.astype(np.float64))

    weights = 1 / repeats[event]
    group, grid, mass = _pool(probabilities, weights)
    surprises = (random.random((resamples, means.size)) < means) - means
    return Resamples(grid, mass, grid * mass + surprises @ csr_array((weights, (event, group))))


def _pool(forecasts: Floats, weights: Floats) -> tuple[Integers, Floats, Floats]:
    """Each forecast's group, and each group's mean forecast and weight. Ties stay together."""
    group = renumber(forecasts)
    counts = np.bincount(group)
    if counts.size > MAX_GROUPS:
        group = renumber((counts.cumsum() - counts) * MAX_GROUPS // forecasts.size)[group]
    mass = sums_by(group, weights)
    return group, sums_by(group, weights * forecasts) / mass, mass
